"""Mappings from a vocabulary's concepts to those of another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.errors import KgtoolError
from kgtool.evaluation.mappings import evaluate_mappings
from kgtool.evaluation.steps import GOLD, RUN, Steps, fill
from kgtool.formats.known_formats import format_of
from kgtool.forms import RUN_NAME, VOCABULARY, Form
from kgtool.graphs.open_graph import OpenGraph, open_graph, open_target
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import KG, MATCHES, OWL, RDF, RDFS, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change
from kgtool.store.decisions import Decision
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Term, subject_of, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.store.runs import statement_node
from kgtool.tasks.proposals import read_proposals
from kgtool.tasks.protocol import Task
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import both_directions, canonical
from kgtool.vocabulary.rebase import other_vocabularies
from kgtool.vocabulary.references import find_concept, iri_from

if TYPE_CHECKING:
    from kgtool.formats.sssom import Mapping

TASK = "alignment"
#: What references use for an exact match.
_SAME = (OWL.equivalentClass, OWL.sameAs, NamedNode("http://www.geneontology.org/formats/oboInOwl#hasDbXref"))
_WORDS = dict(zip(MATCHES, ("exact", "close", "broader", "narrower", "related"), strict=True))


class Mappings(Task):
    gold = "graph"
    jobs = (
        Form(
            "mappings",
            "Map to another vocabulary",
            "kgtool:mappings.match",
            (
                replace(VOCABULARY, name="source", hint="What you accept goes into this one."),
                replace(VOCABULARY, name="target", label="Other vocabulary"),
                RUN_NAME,
            ),
            purpose="Proposes exact, close, broader, narrower and related matches for each concept.",
            asks_llm=True,
        ),
    )
    downloads = (Form("sssom", "SSSOM, with the decisions", "kgtool:export", saves="{name}.sssom.tsv"),)

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """The vocabulary has no label for the other end, and an OWL class may have none at all."""
        ends = prediction.triple.subject, prediction.triple.object
        names = {text_of(end): text_of(name) for end in ends if (name := run.value(end, SKOS.prefLabel))}
        if graph.has(ends[0], SKOS.prefLabel):
            names.pop(text_of(ends[0]), None)
        change = Change((Operation(prediction.triple),), names=names)
        return change.substituted({subject_of(change.lead): graph.survivor(subject_of(change.lead))})

    def relation(self, predicate: NamedNode) -> str:
        return f"has the {_WORDS[predicate]} match" if predicate in _WORDS else super().relation(predicate)

    def vocabulary(self, run: RunReader) -> str | None:
        """A file of mappings names none, so that is the one which has its first object."""
        snapshot, first = run.snapshot, run.value(statement_node(run.name, 1), RDF.object)
        if (name := run.entry.provenance.get("vocabulary_name")) in snapshot.catalogue.entries:
            return name
        others = other_vocabularies(snapshot.catalogue, run.entry.target) if first else []
        return next(
            (each for each in others if snapshot.graph(snapshot.catalogue.entry(each)).has(first, RDF.type)),
            None,
        )

    def instead(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        lead, other = change.lead, graph.home_of(change.lead.object)
        concept: Node | None = iri_from(answer, graph.prefixes)
        if other:
            classes = {
                each
                for tag in (None, "en")
                for each in other.subjects(RDFS.label, Literal(answer, language=tag))
            }
            concept = classes.pop() if len(classes) == 1 else find_concept(other, answer, run.language)
        if concept is None:
            raise KgtoolError(f"The store lacks the other vocabulary, so give an IRI in place of {answer!r}.")
        names = {**change.names, **({concept.value: other.label(concept, run.language)} if other else {})}
        return Change((Operation(Triple(lead.subject, lead.predicate, concept)),), names=names)

    def adopted(self, predictions: Sequence[Prediction], path: Path) -> list[Prediction] | None:
        from kgtool.formats.alignments import alignment_rows
        from kgtool.formats.schemes import Conversion
        from kgtool.formats.sssom import sssom_rows

        read = {"sssom": sssom_rows, "alignment": alignment_rows}.get(getattr(format_of(path), "name", ""))
        if read is None or any(each.companions for each in predictions):
            return None
        scores = {canonical(triple): score for triple, score in read(path, Conversion(None, None, None))}
        scored = (replace(each, score=scores.get(canonical(each.triple))) for each in predictions)
        runner_up = ((KG.alternative, Literal(True)),)
        return [
            replace(each, details=runner_up * (each.score is not None and each.score < 0.5))
            for each in scored
        ]

    def evaluate(self, runs: Sequence[RunReader], gold: Any, folder: StoreFolder) -> list[Any]:
        with open_graph(gold, store=folder.path) as opened:
            links = [
                Triple(subject, SKOS.exactMatch if predicate in _SAME else predicate, value)
                for subject, predicate, value in opened.curated_as_written()
                if predicate in (*MATCHES, *_SAME) and type(value) is NamedNode
            ]
        if not links:
            raise KgtoolError("The gold data has no mappings. Give SSSOM, an OAEI alignment, or SKOS.")
        database, evaluations = Store(), []
        for run in runs:
            own, others = (
                {each.object for each in run.graph.match(None, end)} for end in (RDF.subject, RDF.object)
            )
            is_turned = (
                sum(
                    (each.object in own or each.subject in others)
                    - (each.subject in own or each.object in others)
                    for each in links
                )
                > 0
            )
            fill(database, GOLD, (both_directions(each)[is_turned] for each in links))
            fill(database, RUN, run.graph.match())
            evaluations.append(evaluate_mappings(run.name, Steps(database)))
        return evaluations

    def exporter(self, opened: OpenGraph, path: Path) -> Callable[[], None] | None:
        """A run's proposals with the decisions about them, or all the mappings that a vocabulary has."""
        is_run = opened.entry is not None and opened.entry.kind == "run"
        name = path.name.lower().removesuffix(".gz")
        if not name.endswith(".tsv" if is_run else ".sssom.tsv") or (
            is_run and opened.entry and opened.entry.content != TASK
        ):
            return None

        def write() -> None:
            from kgtool.formats.sssom import write_sssom

            check_output(path, inputs=[opened.name] * (opened.entry is None))
            mappings, prefixes = run_mappings(opened) if is_run else _stated_mappings(opened)
            write_sssom(path, mappings, Path(opened.name).name, prefixes)

        return write


def run_mappings(opened: OpenGraph) -> tuple[list["Mapping"], dict[str, str]]:
    """With the prefixes of the two vocabularies."""
    run = opened.run(opened.name)
    target = open_target(run.snapshot, run.name)
    decided = {canonical(decision.change.lead): decision for decision, _ in target.verdicts()}
    mappings = []
    for each in read_proposals(run, target.curated):
        decision, is_rejected = decided.get(canonical(each.change.lead)), each.status == "rejected"
        mapping = _mapping(each.change, target.curated, run.entry, decision)
        # A runner-up that was accepted belongs to the alignment.
        confidence = each.score if not decision else None if is_rejected else 1.0
        evidence = mapping.evidence or each.evidence
        mappings.append(replace(mapping, confidence=confidence, evidence=evidence, rejected=is_rejected))
    other = run.snapshot.catalogue.entries.get(run.entry.provenance.get("vocabulary_name", ""))
    return mappings, (other.prefixes if other else {}) | target.prefixes


def _stated_mappings(opened: OpenGraph) -> tuple[list["Mapping"], dict[str, str]]:
    graph, runs = opened.curated, opened.snapshot.catalogue.entries if opened.snapshot else {}
    decided = {canonical(decision.change.lead): decision for decision, is_for in opened.verdicts() if is_for}
    stated = (each for kind in MATCHES for each in graph.match(None, kind))
    links = {canonical(each): each for each in stated if type(each.subject) is type(each.object) is NamedNode}
    mappings = []
    for key, link in sorted(links.items(), key=lambda each: str(each[1])):
        decision = decided.get(key)
        change = Change((Operation(link),), names=decision.change.names if decision else {})
        mappings.append(_mapping(change, graph, runs.get(decision.run) if decision else None, decision))
    return mappings, {
        prefix: iri for each in (*graph.others(), graph) for prefix, iri in each.prefixes.items()
    }


def _mapping(change: Change, graph: CuratedGraph, run: Entry | None, decision: Decision | None) -> "Mapping":
    from kgtool.formats.sssom import Mapping

    made = run.provenance if run else {}

    def label(node: Term) -> str:
        text = change.names.get(text_of(node)) or (graph.home_of(node) or graph).label(
            node, made.get("language")
        )
        return "" if text == text_of(node) else text

    subject, predicate, value = change.lead
    return Mapping(
        text_of(subject),
        predicate.value,
        text_of(value),
        label(subject),
        label(value),
        evidence=decision.why if decision else "",
        version=made["kgtool"] if "model" in made else "",
        reviewer=decision.who if decision else "",
        date=decision.when[:10] if decision else "",
    )
