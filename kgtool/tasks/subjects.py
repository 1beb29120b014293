"""Subjects of library records."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pyoxigraph import NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record, records_from, subject_key
from kgtool.graphs.opening import OpenGraph
from kgtool.namespaces import DCTERMS, KG, SKOS
from kgtool.store.changes import Change
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Term, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.protocol import Task
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.references import find_concept, iri_from


class Subjects(Task):
    gold = "records"
    has_tree = False
    table_command = "subjects export"

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """Records cite a subject by its IRI, and only the run has its label."""
        change = super().change(number, prediction, run, graph)
        label = run.value(prediction.triple.object, SKOS.prefLabel)
        return replace(change, names={text_of(change.lead.object): text_of(label)}) if label else change

    def exhibits(self, change: Change, run: RunReader, graph: CuratedGraph) -> dict[str, Any]:
        node = change.lead.subject
        record = next(records_from(graph.match(node)), Record(iri=text_of(node)))
        subjects = (label_in_run(run, each) for each in graph.objects(node, DCTERMS.subject))
        return {"record": replace(record, subjects=tuple(sorted(subjects)))}

    def answers(self, run: RunReader, graph: CuratedGraph) -> CuratedGraph | None:
        provenance, entries = run.entry.provenance, run.snapshot.catalogue.entries
        model = entries.get(provenance.get("retriever_model") or provenance.get("model", ""))
        name = provenance.get("vocabulary_name") or (model.provenance.get("vocabulary", "") if model else "")
        return OpenGraph(name, run.snapshot).curated if name in entries else None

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
    labels = (run.value(each, SKOS.prefLabel) for each in (subject, *run.graph.subjects(KG.denotes, subject)))
    return text_of(next(filter(None, labels), subject))


def _language_of(change: Change, vocabulary: CuratedGraph) -> str | None:
    """That in which the run named the subject that is replaced."""
    return vocabulary.language_of(list(change.names.values()))


def _find_in_run(answer: str, run: RunReader) -> tuple[str, str]:
    """The IRI and label of one of the run's own subjects."""
    node = iri_from(answer, {})
    found = {
        text_of(subject): text_of(label)
        for subject, _, label in run.graph.match(None, SKOS.prefLabel)
        if folded(text_of(label)) == folded(answer)
        or (node and subject_key(text_of(subject)) == subject_key(node.value))
    }
    if len(found) != 1:
        raise KgtoolError(
            f"{answer!r} is not one subject of this run, and the store lacks its vocabulary. "
            "Load that, and train and suggest with its stored name."
        )
    return found.popitem()
