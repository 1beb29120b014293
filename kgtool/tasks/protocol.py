"""The task protocol. Its defaults serve any run of statements about a vocabulary's concepts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.forms import Form
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change, Kind
from kgtool.store.decisions import Action
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Statements, Term, as_stored, parsed, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import synonym_ends, verbatim_key
from kgtool.vocabulary.labels import holds, labels_of
from kgtool.vocabulary.links import canonical
from kgtool.vocabulary.references import find_concept

Words = tuple[str, str, str]

# In words, since "broader" means opposite things in SKOS and in pair lists.
_RELATIONS = {
    SKOS.broader: "has parent",
    SKOS.narrower: "has child",
    SKOS.related: "is related to",
    KG.synonym: "is a synonym of",
    KG.noRelation: "is not linked to",
    RDF.type: "is a",
}


class Task:
    #: What a stored source must hold to be gold data for a run; nothing, if runs cannot be scored.
    gold = ""
    #: Whether its proposals are about concepts in a tree, and whether they cannot be judged without evidence.
    has_tree = True
    needs_evidence = False
    #: The command that writes a table of a run.
    table_command = "review sheet"
    #: Whether its proposals repair findings.
    mends = False
    #: Whether a reviewer can add what nobody proposed, with `also`.
    adds = False
    #: What a table for people calls the ends of its statements.
    ends = ("subject", "object")
    #: What a page offers: the jobs that make its runs, and the files besides RDF and the review sheet.
    jobs: tuple[Form, ...] = ()
    downloads: tuple[Form, ...] = ()

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """What a prediction means, with concepts in place of the terms that denote them."""
        stated = (Operation(prediction.triple, prediction.removes), *prediction.companions)
        if written := prediction.detail(KG.asWritten):
            spelt = {as_stored(each): each for each in parsed(written.value.split("\n"))}
            stated = tuple(Operation(spelt.get(triple, triple), removes) for triple, removes in stated)
        kind, wording = prediction.detail(KG.kind), prediction.detail(KG.wording)
        change = Change(
            stated,
            cast(Kind, kind.value) if kind else "state",
            words=tuple(wording.value.split("\t")) if wording else (),
        )
        if change.kind == "verbatim" or prediction.detail(KG.restores):
            change = replace(change, key=verbatim_key(run.entry, number))
        if change.kind == "verbatim":
            return change
        ends = [
            end for triple, _ in stated for end in (triple.subject, triple.object) if isinstance(end, Node)
        ]
        concepts = {end: to for end in ends if isinstance(to := run.value(end, KG.denotes), Node)}
        new_terms = {
            node: label
            for end in ends
            if type(node := concepts.get(end, end)) is NamedNode
            and type(label := run.value(node, KG.newLabel)) is Literal
        }
        change = replace(change.substituted(concepts), new_terms=new_terms)
        if change.lead.predicate != KG.synonym or new_terms:
            return change
        texts = [run.value(end, KG.text) for end in (prediction.triple.subject, prediction.triple.object)]
        return _as_label(change, texts, graph)

    def words(self, change: Change, name: Callable[[Term], str]) -> Words:
        """A change as a sentence: its subject, relation and object."""
        subject, predicate, value = change.lead
        if (predicate, value, change.removes) == (RDF.type, SKOS.Concept, False):
            return name(subject), "is a", "concept"
        relation, said = self.relation(predicate), name(value)
        replaced = [
            each for each, removes in change.operations[1:] if removes and each.predicate == predicate
        ]
        if replaced and not change.removes:
            said += f" (in place of {', '.join(name(each.object) for each in replaced)})"
        return name(subject), f"no longer {relation}" if change.removes else relation, said

    def language(self, run: RunReader) -> str | None:
        """That in which a reviewer is shown concepts."""
        return run.language

    def overruled(self, change: Change, graph: CuratedGraph) -> str:
        """Why earlier decisions leave a pending proposal to be accepted only by number, if they do."""
        return ""

    def is_stated(self, triple: Triple, run: RunReader, graph: Statements) -> bool:
        return holds(graph, triple)

    def relation(self, predicate: NamedNode) -> str:
        return _RELATIONS.get(predicate) or "has " + re.split("[/#:]", predicate.value)[-1]

    def exhibits(
        self, change: Change, run: RunReader, graph: CuratedGraph, name: Callable[[Node], str]
    ) -> dict[str, Any]:
        """What a card shows beside the statement, by the names of its fields.

        `name` gives an answer's label, or "".
        """
        return {}

    def answers(self, run: RunReader, graph: CuratedGraph) -> CuratedGraph | None:
        """The curated graph of its `vocabulary`."""
        name = self.vocabulary(run)
        if name == run.entry.target:
            return graph
        return next((each for each in graph.others() if each.name == name), None) if name else None

    def remarks(self, run: RunReader) -> list[str]:
        """What a reviewer should know of a run, and no proposal says."""
        return []

    def vocabulary(self, run: RunReader) -> str | None:
        """The source that its parents, subjects or matches are taken from, if the store has that."""
        return run.entry.target if self.has_tree else None

    def owns(self, source: Entry) -> bool:
        """Whether a source is of the task's own kind, which its `downloads` also write."""
        return False

    def instead(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        """The same proposal with another parent or match."""
        lead = change.lead if change.lead.predicate == KG.synonym else canonical(change.lead)
        if change.kind not in ("state", "place") or type(lead.object) is Literal:
            raise KgtoolError(
                "That proposal has no parent or match to replace. Reject it, and use `kgtool edit`."
            )
        other, others = find_concept(graph, answer, run.language), change.operations[1:]
        if lead.predicate == KG.synonym:
            # The term stays. Of two concepts the first stays, whose synonym the second was to be.
            term = synonym_ends(change)[1] if change.new_terms else lead.subject
            lead = (
                Triple(other, KG.synonym, term)
                if change.new_terms
                else Triple(lead.subject, KG.synonym, other)
            )
        else:
            others = change.operations if change.removes else others
            about_parent = lead.predicate in (RDF.type, KG.noRelation)
            lead = Triple(lead.subject, SKOS.broader if about_parent else lead.predicate, other)
        change = replace(change, operations=(Operation(lead), *others), words=())
        return replace(
            change,
            new_terms={
                node: label for node, label in change.new_terms.items() if node in change.ends() - {other}
            },
        )

    def entailed(self, correction: Change, run: RunReader) -> dict[int, Action]:
        """By number, what accepting a change from `instead` decides of other proposals."""
        return {}

    def dependants(self, change: Change, run: RunReader, graph: CuratedGraph) -> list[int]:
        """The numbers of the proposals that cannot stay accepted once this one is rejected."""
        return []

    def also(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        """What a reviewer found beside a proposal."""
        raise KgtoolError("Only a mention can be added beside a proposal. For a concept, use `kgtool edit`.")

    def adopted(self, predictions: Sequence[Prediction], path: Path) -> list[Prediction] | None:
        """What `propose` found in a file, as this task's own predictions, if the file is of its kind."""
        return None

    def evaluate(self, runs: Sequence[RunReader], gold: Any, folder: StoreFolder) -> list[Any]:
        """The figures of each run."""
        raise KgtoolError(
            f"The run {runs[0].name!r} holds {runs[0].entry.content}, which cannot be evaluated."
        )

    def exporter(self, opened: OpenGraph, path: Path) -> Callable[[], None] | None:
        """What writes a run of this task, or a source of its kind, in a format of the task's own."""
        return None


def _as_label(change: Change, texts: Sequence[Term | None], graph: CuratedGraph) -> Change:
    """Sharing another concept's alternative label, such as an acronym, is no reason to merge the two."""
    ends = change.lead.subject, change.lead.object
    for concept, other, text in zip(ends, reversed(ends), texts, strict=True):
        preferred, lesser = (
            [
                label
                for label in labels_of(graph, concept, role)
                if text and folded(label.value) == folded(text_of(text))
            ]
            for role in (SKOS.prefLabel, SKOS.altLabel)
        )
        if lesser and not preferred and all(texts) and isinstance(other, Node):
            return Change((Operation(Triple(other, SKOS.altLabel, min(lesser, key=str))),))
    return change
