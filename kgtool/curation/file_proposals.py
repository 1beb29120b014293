"""The `propose` verb: anybody's statements as a run, to be checked and reviewed like a model's."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.curation.comparison import Comparison, Version
from kgtool.curation.diffs import described
from kgtool.curation.edited_exports import find_sheet, propose_cells
from kgtool.curation.proposer import Proposer, prediction_of
from kgtool.errors import InputError
from kgtool.formats.iris import CONCEPT_BASE
from kgtool.formats.known_formats import format_of
from kgtool.formats.language_tags import checked_tag
from kgtool.formats.pairs import read_pairs, read_scores
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, paths_of, read_input
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import store_for_run
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.graphs.targets import TermLinker
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change
from kgtool.store.folder import StorePath
from kgtool.store.graph import Node, Term, subject_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.runs import Job, record_run
from kgtool.tasks import TASKS, task_named
from kgtool.terms import Relation, relation_triple
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import PLAIN, XL, best_label, holds, label_of, labels_of
from kgtool.vocabulary.links import INVERSES, both_directions, reach
from kgtool.vocabulary.verbatim import has_blank

_OF_SCHEMES = (SKOS.inScheme, SKOS.topConceptOf, SKOS.hasTopConcept)
_ACTS = {
    "added": "is added",
    "revived": "is in use again",
    "gone": "is removed",
    "deprecated": "is deprecated",
    "merged": "is",
    "moved": "is moved",
    "relabelled": "is renamed",
    "translated": "is translated",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposed:
    #: None if there was nothing to propose.
    run: Entry | None
    proposals: int
    #: How many statements the vocabulary has already.
    known: int


def propose(
    file: GraphInput,
    *,
    vocab: GraphInput,
    run: str | None = None,
    whole: bool = False,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Proposed:
    """Store what a pair list, a table, an outline, RDF, SSSOM or an edited export says, as a run.

    What the vocabulary has already is left out. With `whole`, the file is a full new version: what it lacks
    is proposed for removal, and accepting all gives exactly its triples.
    """
    file, folder = as_stated(file, from_format, encoding), store_for_run(store, run)
    target, paths = vocabulary_source(vocab, folder), paths_of(file)
    name = paths[0].name if paths else "graph"
    is_rdf = not paths or bool((found := format_of(paths[0])) and found.serves("rdf"))
    with open_graph(target, store=store) as opened:
        graph = opened.curated
        tag = checked_tag(language) if language else next(filter(None, graph.conventions.languages), "en")
        linker = TermLinker(graph, opened.name, tag, base, strictly=bool(language) or is_rdf)
        proposer = Proposer(graph, linker)
        if not whole and paths and (sheet := find_sheet(paths[0], graph)):
            propose_cells(sheet, opened, proposer)
            predictions = list(proposer.predictions())
        else:
            reading = read_input(
                file, language=language if whole else tag, base=base if whole else None, context=context
            )
            version = Version(reading.triples)
            # A pair list is read again, with its scores, and reports for itself.
            for repair in reading.repairs if reading.content != "pairs" else ():
                log.warning("%s: %s", name, repair)
            if reading.content == "pairs" and not whole:
                predictions = list(_pairs(paths[0], graph, linker))
                proposer.known = sum(not each.is_proposal for each in predictions)
            elif reading.content != "graph":
                raise InputError(name, f"it holds {reading.content}, and no vocabulary")
            elif whole:
                predictions = list(_acts(Comparison(Version(opened.curated_text()), version), name))
            else:
                _statements(version, proposer, tag, name, is_converted=not is_rdf)
                predictions = list(proposer.predictions())
        task = "statements"
        for each in TASKS if paths and not whole else ():
            if adopted := task_named(each).adopted(predictions, paths[0]):
                task, predictions = each, adopted
        # The same file proposes something else to a vocabulary that has changed.
        state = repr(
            [(each.triple, each.removes, each.companions, each.details, each.score) for each in predictions]
        )
    if not (count := sum(each.is_proposal for each in predictions)):
        return Proposed(None, 0, proposer.known)
    inputs = {name: hashlib.sha256(state.encode()).hexdigest(), target.entry.name: target.entry.digest}
    job = Job(task=task, target=target.entry.name, inputs=inputs, parameters={"language": tag})
    return Proposed(
        record_run(folder, job, predictions, list, name=run, target=target), count, proposer.known
    )


def _pairs(path: Path, graph: CuratedGraph, linker: TermLinker) -> Iterator[Prediction]:
    """One for each row, so that they are numbered alike. What the vocabulary has is kept as given up."""
    pairs = read_pairs(path)
    for row, (pair, score) in enumerate(zip(pairs, read_scores(path) or [None] * len(pairs), strict=True), 1):
        if pair.relation is None:
            remedy = (
                f"Give each pair one of {', '.join(Relation)}, or let `kgtool relations classify` label them."
            )
            raise InputError(
                path, f"pair {row} ({pair.subject}, {pair.object}) has no relation", remedy=remedy
            )
        first, second = (
            linker.describe(Literal(text, language=linker.language)) for text in (pair.subject, pair.object)
        )
        terms = [cast(NamedNode, each[0].subject) for each in (first, second)]
        details: list[tuple[NamedNode, NamedNode | Literal]] = [
            (KG.first, terms[0]),
            (KG.second, terms[1]),
            (KG.relation, Literal(pair.relation.value)),
        ]
        concepts = [
            each.object
            for each in (*first, *second)
            if each.predicate == KG.denotes and type(each.object) is NamedNode
        ]
        if len(concepts) == 2 and pair.relation != Relation.OTHER:
            is_one = (
                pair.relation == Relation.SAME_AS
                and concepts[0] == concepts[1]
                and graph.describes(concepts[0])
            )
            if is_one or holds(graph, relation_triple(concepts[0], concepts[1], pair.relation)):
                details.append((KG.droppedBecause, Literal("the vocabulary has it already")))
        triple = relation_triple(terms[0], terms[1], pair.relation)
        yield Prediction(
            triple, score, f"Pair {row} of {path.name}", details=tuple(details), context=(*first, *second)
        )


def _acts(comparison: Comparison, name: str) -> Iterator[Prediction]:
    for act, told in described(comparison):
        # The statement that a card shows comes first: a new parent, or else one about the concept itself.
        operations = sorted(
            act.operations,
            key=lambda each: (
                each.triple.subject != act.concept,
                each.removes,
                each.triple.predicate != SKOS.broader,
                has_blank(each.triple),
                str(each),
            ),
        )
        words = told.label, _ACTS.get(act.kind, f"{act.kind}:"), told.sentence()
        yield prediction_of(operations, f"As in {name}", "verbatim", words)


def _statements(said: Version, proposer: Proposer, language: str, name: str, *, is_converted: bool) -> None:
    """Concepts are known by their IRIs, or else by their labels. A file's own schemes are left out."""
    graph, evidence = proposer.graph, f"Stated in {name}"
    subjects = sorted(
        {subject_of(each) for each in said.match()}, key=lambda node: (label_of(said, node), str(node))
    )
    schemes = {
        each
        for each in subjects
        if said.has(each, RDF.type, SKOS.ConceptScheme) and (is_converted or not graph.has(each))
    }
    nodes: dict[Node, Node] = {}
    matched: set[Triple] = set()
    for node in (each for each in subjects if each not in schemes):
        labels = labels_of(said, node, SKOS.prefLabel)
        is_own = type(node) is NamedNode and not node.value.startswith(CONCEPT_BASE)
        if (
            labels
            and not (is_own and graph.describes(node))
            and not said.has(node, RDF.type, SKOS.Collection)
        ):
            known = [each for each in labels if graph.named(each.value, each.language, strictly=True)]
            label = best_label(known or labels, language)
            keeps = is_own and node.value.startswith(graph.conventions.namespace or " ")
            nodes[node] = proposer.term(label, evidence, cast(NamedNode, node) if keeps else None)
            # A label that only served to find a concept does not rename it.
            named = {
                each.language for each in labels_of(graph, proposer.concept(nodes[node]), SKOS.prefLabel)
            }
            matched |= {
                Triple(node, SKOS.prefLabel, each)
                for each in labels
                if each.language in named or each == label
            }

    def parts_of(value: Term) -> list[Triple]:
        def inner(node: Term) -> list[Term]:
            return [
                each.object
                for each in said.match(node)
                if said.is_part(each.object) and each.object not in nodes
            ]

        starts = [value] if said.is_part(value) and value not in nodes else []
        return sorted((triple for node in reach(starts, inner) for triple in said.match(node)), key=str)

    for node in (
        each for each in subjects if each not in schemes and (each in nodes or not said.is_part(each))
    ):
        plain = [Triple(node, role, label) for role in XL for label in labels_of(said, node, role)]
        others = sorted((each for each in said.match(node) if each.predicate not in PLAIN), key=str)
        stated = [
            each
            for each in (*plain, *others)
            if each not in matched
            and each.object not in schemes
            and each.object != SKOS.Concept
            and not (each.predicate in _OF_SCHEMES and not graph.has(each.object))
        ]
        changes = [
            Change(tuple(map(Operation, (each, *parts_of(each.object))))).substituted(nodes)
            for each in stated
        ]
        if node in nodes or graph.describes(node):
            for change in changes:
                proposer.state(change.lead, evidence, [triple for triple, _ in change.operations[1:]])
        elif all(each.predicate in INVERSES for each in stated):
            # Another vocabulary's concept, whose mappings are stated from this one's end.
            for change in changes:
                proposer.state(both_directions(change.lead)[-1], evidence)
        else:
            proposer.propose([each for change in changes for each in change.operations], evidence)
