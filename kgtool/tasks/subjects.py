"""Subjects of library records."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.gnd import gnd_node
from kgtool.formats.records.class_numbers import in_field
from kgtool.formats.records.marc_headings import from_marc_key
from kgtool.formats.records.record import Record, records_from, subject_key
from kgtool.forms import LANGUAGE, RUN_NAME, VOCABULARY, Field, Form
from kgtool.namespaces import DCTERMS, KG, RDFS, SKOS
from kgtool.store.changes import Change
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Statements, Term, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.protocol import Task
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.references import find_concept, iri_from

_LABELS_SAMPLED = 200
_RECORDS = Field("records", "Records", "files", required=True, content="records")


class Subjects(Task):
    gold = "records"
    has_tree = False
    table_command = "subjects export"
    ends = ("record", "subject")
    jobs = (
        Form(
            "subjects",
            "Suggest subjects",
            "kgtool:subjects.suggest",
            (
                _RECORDS,
                Field("model", "Trained model", "model", content="subjects"),
                replace(VOCABULARY, required=False, hint="Needed if there is no trained model."),
                Field("limit", "Subjects for each record", "count", hint="By default, 20."),
                LANGUAGE,
                RUN_NAME,
            ),
            purpose="For catalogue records in MARC, a table or JSON.",
            asks_llm=True,
        ),
        Form(
            "train-subjects",
            "Train a subject model",
            "kgtool:subjects.train",
            (
                replace(_RECORDS, name="corpus", label="Records that have subjects"),
                VOCABULARY,
                Field("model", "Name of the model", "name", required=True),
                LANGUAGE,
            ),
            purpose="Learns from indexed records, and from the subjects that you have accepted.",
            fixed={"profile": "fast"},
        ),
    )
    downloads = (
        Form(
            "marc",
            "MARC with the accepted subjects",
            "kgtool:subjects.export",
            (
                Field("marc", "The MARC file that the records came from", "file", required=True),
                Field("source_code", "Code of the vocabulary", "text", hint="For $2, unless it is the GND."),
            ),
            purpose="The accepted subjects are added to a copy of your file, and nothing else changes.",
            saves="{name}-indexed{suffix}",
        ),
        Form(
            "accepted",
            "Table of the accepted subjects",
            "kgtool:subjects.export",
            saves="{name}-accepted.xlsx",
            fixed={"accepted": True},
        ),
        *(
            Form(extension, "Suggestions", "kgtool:subjects.export", saves=f"{{name}}.{extension}")
            for extension in ("xlsx", "csv", "jsonl")
        ),
    )

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """Records cite a subject by its IRI, and only the run has its label."""
        change = super().change(number, prediction, run, graph)
        label = run.value(prediction.triple.object, SKOS.prefLabel)
        return replace(change, names={text_of(change.lead.object): text_of(label)}) if label else change

    def language(self, run: RunReader) -> str | None:
        """That in which the run names most of its subjects."""
        labels = (each.object for each in islice(run.graph.match(None, SKOS.prefLabel), _LABELS_SAMPLED))
        tags = Counter(each.language for each in labels if isinstance(each, Literal))
        return next((tag for tag, _ in tags.most_common() if tag != "und"), None)

    def is_stated(self, triple: Triple, run: RunReader, graph: Statements) -> bool:
        """A record states a class by its number, with the classification's code or alone."""
        key = run.value(triple.object, KG.marcHeading)
        form = from_marc_key(text_of(key)) if key else None
        numbers = [*coded, *form.all("a")] if form and (coded := in_field(form)) else []
        return super().is_stated(triple, run, graph) or any(
            Triple(triple.subject, KG.classNumber, Literal(number)) in graph for number in numbers
        )

    def exhibits(
        self, change: Change, run: RunReader, graph: CuratedGraph, name: Callable[[Node], str]
    ) -> dict[str, Any]:
        node = change.lead.subject
        record = next(records_from(graph.match(node)), Record(iri=text_of(node)))
        subjects = (
            (isinstance(each, Node) and name(each)) or label_in_run(run, each)
            for each in graph.objects(node, DCTERMS.subject)
        )
        return {"record": replace(record, subjects=tuple(sorted(subjects)))}

    def vocabulary(self, run: RunReader) -> str | None:
        """The model's stored vocabulary, or else the latest that has one of the run's subjects."""
        provenance, entries = run.entry.provenance, run.snapshot.catalogue.entries
        model = entries.get(provenance.get("retriever_model") or provenance.get("model", ""))
        sample = [each.subject for each in islice(run.graph.match(None, SKOS.prefLabel), 1)]
        sample += [NamedNode(subject_key(text_of(each))) for each in sample]
        holding = (
            name
            for name, entry in reversed(entries.items())
            if entry.content == "graph" and any(map(run.snapshot.graph(entry).has, sample))
        )
        own = model.provenance.get("vocabulary", "") if model else ""
        return own if own in entries else next(holding, None)

    def instead(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        if vocabulary := self.answers(run, graph):
            concept = vocabulary.survivor(find_concept(vocabulary, answer, run.language))
            subject, label = concept.value, vocabulary.label(concept, _language_of(change, vocabulary))
        else:
            subject, label = _find_in_run(answer, run)
        node = NamedNode(subject_key(subject))
        return Change(
            (Operation(Triple(change.lead.subject, DCTERMS.subject, node)),), names={node.value: label}
        )

    def evaluate(self, runs: Sequence[RunReader], gold: Any, folder: StoreFolder) -> list[Any]:
        from kgtool.evaluation.subjects import evaluate_subjects

        return evaluate_subjects(runs, gold, folder)


def label_in_run(run: RunReader, subject: Term) -> str:
    """The run names a subject as its vocabulary spells the IRI."""
    node = gnd_node(text_of(subject)) or subject
    labels = (run.value(each, SKOS.prefLabel) for each in (node, *run.graph.subjects(KG.denotes, node)))
    return text_of(next(filter(None, labels), run.value(node, RDFS.label) or subject))


def _language_of(change: Change, vocabulary: CuratedGraph) -> str | None:
    """That in which the run named the subject that is replaced."""
    return vocabulary.language_of(list(change.names.values()))


def _find_in_run(answer: str, run: RunReader) -> tuple[str, str]:
    """The IRI and label of one of the run's own subjects."""
    node = iri_from(subject_key(answer), {})
    found = {
        text_of(subject): text_of(label)
        for subject, _, label in run.graph.match(None, SKOS.prefLabel)
        if folded(text_of(label)) == folded(answer)
        or (node and subject_key(text_of(subject)) == subject_key(node.value))
    }
    if len(found) != 1:
        raise KgtoolError(
            f"{answer!r} is not one subject of this run, and the store lacks its vocabulary. Load that first."
        )
    return found.popitem()
