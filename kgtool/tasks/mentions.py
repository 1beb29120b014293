"""Software mentions in articles."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.documents.corrected_mentions import added_mention, corrected_mention, stated_mention
from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.labels import ATTRIBUTES, RELATION_NAMES, RELATION_PROPERTIES, TYPE_NAMES
from kgtool.formats.documents.nif import Anchored, NifReader, corpus_triples
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, RESULT_EXTENSIONS, compacted, write_results
from kgtool.formats.documents.runs import TASK, graph_documents, run_documents
from kgtool.formats.documents.statements import anchors_of, is_about_mention, mention_in_words
from kgtool.formats.files import extension
from kgtool.forms import RUN_NAME, Field, Form, download
from kgtool.graphs.documents import open_documents
from kgtool.graphs.open_graph import OpenGraph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import DCTERMS, ITS, KG, NIF, PROV, RDF
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Term, in_memory, subject_of, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.proposals import read_proposals
from kgtool.tasks.protocol import Task, Words
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import status_of, triple_key

_CLAIMS = (ITS.taClassRef, ITS.taIdentRef, PROV.wasRevisionOf)


@dataclass(frozen=True)
class Passage:
    document: str
    #: The sentence in pieces, each marked as the statement's `subject`, its `object`, or neither.
    pieces: list[tuple[str, str]]


class Mentions(Task):
    gold = "graph"
    has_tree = False
    needs_evidence = adds = True
    table_command = "export"
    jobs = (
        Form(
            "mentions",
            "Find software mentions",
            "kgtool:mentions.extract",
            (
                Field("documents", "Articles", "files", required=True),
                Field("model", "Trained model", "model", content="mentions"),
                RUN_NAME,
            ),
            purpose="In articles as PDF, JATS, TEI or plain text.",
            asks_llm=True,
        ),
    )
    downloads = (
        download("xlsx", "Table of mentions"),
        download("csv", "Table of mentions"),
        download("jsonl", "JSON Lines"),
        download("brat", "brat, zipped"),
        download("somd", "SOMD, zipped"),
    )

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """With the text that it is about, so that a decision holds that, and an export has it."""
        stated = (Operation(prediction.triple, prediction.removes), *prediction.companions)
        return Change((*stated, *map(Operation, anchors_of(run.facts, (triple for triple, _ in stated)))))

    def words(self, change: Change, name: Callable[[Term], str]) -> Words:
        if not is_about_mention(change.lead):
            return super().words(change, name)
        subject, relation, value = mention_in_words(
            triple for triple, removes in change.operations if removes == change.removes
        )
        return subject, f"no longer {relation}" if change.removes else relation, value

    def relation(self, predicate: NamedNode) -> str:
        stated = Triple(predicate, predicate, predicate)
        return mention_in_words([stated])[1] if is_about_mention(stated) else super().relation(predicate)

    def exhibits(
        self, change: Change, run: RunReader, graph: CuratedGraph, name: Callable[[Node], str]
    ) -> dict[str, Any]:
        """The sentence of each phrase that the statement names."""
        said = in_memory(triple for triple, _ in change.operations)
        spans: dict[Term, list[tuple[int, int, str]]] = {}
        for role, phrase in (("subject", change.lead.subject), ("object", change.lead.object)):
            for sentence in said.objects(phrase, NIF.referenceContext):
                start, end = (
                    int(said.literals(phrase, each)[0].value) for each in (NIF.beginIndex, NIF.endIndex)
                )
                spans.setdefault(sentence, []).append((start, end, role))
        passages = []
        for sentence, marked in spans.items():
            text = said.literals(sentence, NIF.isString)[0].value
            cuts = sorted({0, len(text), *(index for start, end, _ in marked for index in (start, end))})
            pieces = [
                (text[left:right], next((role for start, end, role in marked if start <= left < end), ""))
                for left, right in pairwise(cuts)
            ]
            names = (
                text_of(name)
                for naming in (DCTERMS.title, DCTERMS.identifier)
                for document in said.objects(sentence, NIF.broaderContext)
                for name in said.objects(document, naming)
            )
            passages.append(Passage(next(names, ""), pieces))
        return {"passages": passages}

    def owns(self, source: Entry) -> bool:
        return source.format in ("NIF", "annotated documents")

    def instead(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        """With other words, another label or another link."""
        if change.lead.predicate != ITS.taClassRef or change.removes:
            ends = (
                number for number, each in _proposed(run, change.lead.object) if each.object in TYPE_NAMES
            )
            number = min(ends, default=0) if change.lead.predicate in RELATION_NAMES else 0
            raise KgtoolError(
                f"A relation follows its mentions. Correct proposal {number}, or accept or reject this one."
                if number
                else "Only a mention can be corrected. Accept or reject that proposal."
            )
        old, stated = subject_of(change.lead), [triple for triple, _ in change.operations]
        document = stated_mention(stated, old)
        makers = [
            text_of(name)
            for _, each in _proposed(run, old)
            if each.predicate == RELATION_PROPERTIES["Developer_of"]
            for name in run.graph.objects(each.object, NIF.anchorOf)
        ]
        mention = corrected_mention(document, answer, run.graph, makers)
        anchored = Anchored(document := replace(document, mentions=(mention,)))
        new, claims = anchored.mentions[0], anchored.mention_triples(0)
        added = [*claims, *corpus_triples(document)]
        added += [Triple(new, PROV.wasRevisionOf, old)] * (new != old)
        is_moved = new != old or not mention.is_software
        relations = _moved_relations(run, graph, old, new, document) if is_moved else ()
        # An earlier answer goes. If that had the proposal's own type, rejecting the proposal withdraws it.
        is_withdrawn = claims[0] != change.lead and graph.has(*change.lead)
        phrases = [] if is_withdrawn else [old, *graph.subjects(PROV.wasRevisionOf, old)]
        replaced = (each for phrase in phrases for each in graph.match(phrase) if each.predicate in _CLAIMS)
        removed = (Operation(each, True) for each in sorted(replaced, key=str) if each not in added)
        return Change(tuple(dict.fromkeys((*map(Operation, added), *relations, *removed))))

    def entailed(self, correction: Change, run: RunReader) -> dict[int, Action]:
        """Its relations' other ends are accepted. What it covers, or relates by a former type, is not."""
        new, kind = correction.lead.subject, TYPE_NAMES[correction.lead.object]
        stated = [each for each, removes in correction.operations if not removes]
        old = next((each.object for each in stated if each.predicate == PROV.wasRevisionOf), new)
        related = {
            end for each in stated if each.predicate in RELATION_NAMES for end in (each.subject, each.object)
        }
        actions: dict[int, Action] = {
            number: "accept"
            for end in related - {new}
            for number, each in _proposed(run, end)
            if each.object in TYPE_NAMES
        }
        for number, each in _proposed(run, old):
            if each.object == old and each.predicate != _relation_for(kind, each.predicate):
                actions[number] = "reject"
        for phrase in _covered(run, old, _mention_of(correction)):
            actions |= {number: "reject" for number, _ in _proposed(run, phrase)}
        return actions

    def also(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        """Software in the same sentence."""
        if change.lead.predicate != ITS.taClassRef or change.removes:
            raise KgtoolError("Software is added beside a mention. Choose one of the same sentence.")
        phrase, stated = subject_of(change.lead), [triple for triple, _ in change.operations]
        document = stated_mention(stated, phrase)
        [sentence] = run.graph.objects(phrase, NIF.referenceContext)
        parts = sentence, *graph.subjects(NIF.referenceContext, sentence)
        decided = in_memory(triple for each in parts for triple in graph.match(each))
        accepted = NifReader(decided).document(phrase, [sentence])
        taken = replace(document, mentions=document.mentions + accepted.mentions)
        document = replace(document, mentions=(added_mention(taken, answer, run.graph),))
        added = [*Anchored(document).mention_triples(0), *corpus_triples(document)]
        return Change(tuple(map(Operation, dict.fromkeys(added))))

    def evaluate(self, runs: Sequence[RunReader], gold: Any, folder: StoreFolder) -> list[Any]:
        from kgtool.evaluation.mentions import evaluate_mentions

        with open_documents(gold, folder) as annotated:
            documents = list(annotated)
        return [evaluate_mentions(run.entry, run.graph, documents) for run in runs]

    def exporter(self, opened: OpenGraph, path: Path) -> Callable[[], None] | None:
        """As JSON Lines, a table, brat or the SOMD files. A run comes without its rejected proposals."""
        is_run = opened.entry is not None and (opened.entry.kind, opened.entry.content) == ("run", TASK)
        if extension(path) not in RESULT_EXTENSIONS or not (
            is_run
            or any(opened.curated.has(None, RDF.type, each) for each in (NIF.Context, NIF.ContextCollection))
        ):
            return None

        def write() -> None:
            documents = _as_reviewed(opened) if is_run else graph_documents(opened.queryable())
            if extension(path) in FOLDER_EXTENSIONS:
                documents = map(compacted, documents)
            else:
                check_output(path, inputs=[opened.name] * (opened.entry is None))
            write_results(path, documents)

        return write


def _proposed(run: RunReader, phrase: Term) -> Iterator[tuple[int, Triple]]:
    """The proposals of a phrase's type and of its relations, with their numbers."""
    for statement in (each for end in (RDF.subject, RDF.object) for each in run.graph.subjects(end, phrase)):
        subject, predicate, value, number = (
            run.value(statement, each) for each in (RDF.subject, RDF.predicate, RDF.object, KG.number)
        )
        is_lead = predicate in RELATION_NAMES or value in TYPE_NAMES
        if (
            is_lead
            and number
            and type(subject) is NamedNode
            and type(predicate) is NamedNode
            and type(value) is NamedNode
        ):
            yield int(text_of(number)), Triple(subject, predicate, value)


def _covered(run: RunReader, old: Term, corrected: Document) -> Iterator[Term]:
    """The run's other phrases that a correction overlaps, as "GraphPad Prism" does its developer."""
    [mention], [(offset, _)] = corrected.mentions, corrected.sentences
    [sentence] = run.graph.objects(old, NIF.referenceContext)
    for phrase in run.graph.subjects(NIF.referenceContext, sentence):
        start, end = (
            offset + int(run.graph.literals(phrase, at)[0].value) for at in (NIF.beginIndex, NIF.endIndex)
        )
        if phrase != old and start < mention.end and mention.start < end:
            yield phrase


def _relation_for(kind: str, otherwise: NamedNode) -> NamedNode:
    """An attribute's type names its relation."""
    return RELATION_PROPERTIES[f"{kind}_of"] if kind in ATTRIBUTES else otherwise


def _moved_relations(
    run: RunReader, graph: CuratedGraph, old: Node, new: Node, corrected: Document
) -> Iterator[Operation]:
    """A phrase's relations as its correction makes them, with the text of their other ends.

    They are those that were accepted, and those proposed that nobody has rejected, nor their other ends.
    """
    kind, covered = corrected.mentions[0].type, set(_covered(run, old, corrected))

    def latest(phrase: Node) -> Node:
        return (
            new if phrase == old else min(graph.subjects(PROV.wasRevisionOf, phrase), key=str, default=phrase)
        )

    def facts(node: Term) -> list[Triple]:
        decided = (each for each in graph.match(node) if not is_about_mention(each))
        return run.facts(node) or [each for each in decided if each.predicate != PROV.wasRevisionOf]

    def is_rejected(triple: Triple) -> bool:
        return status_of(graph.rulings.get(triple_key(triple))) == "rejected"

    def is_gone(phrase: Node) -> bool:
        if phrase in covered:
            return True
        types = (each for _, each in _proposed(run, phrase) if each.predicate == ITS.taClassRef)
        return (
            phrase != old and not graph.has(latest(phrase), ITS.taClassRef) and any(map(is_rejected, types))
        )

    accepted = [each for end in {old, new} for each in graph.match(None, None, end)]
    proposed = [each for _, each in _proposed(run, old) if not is_rejected(each)]
    for each in sorted({*accepted, *proposed}, key=str):
        subject, predicate, value = subject_of(each), each.predicate, each.object
        if (
            predicate in RELATION_NAMES
            and type(value) is NamedNode
            and not any(map(is_gone, (subject, value)))
        ):
            renamed = _relation_for(kind, predicate) if value in (old, new) else predicate
            moved = Triple(latest(subject), renamed, latest(value))
            yield from map(Operation, (moved, *anchors_of(facts, [moved])))
            # Rejecting a proposal of the run withdraws it.
            if renamed != predicate and each not in proposed:
                yield Operation(each, True)


def _claims(change: Change) -> set[Triple]:
    return {triple for triple, removes in change.operations if triple.predicate in _CLAIMS and not removes}


def _mention_of(change: Change) -> Document:
    return stated_mention((each for each, removes in change.operations if not removes), change.lead.subject)


def _renamed(relation: Triple, correction: Change | None, graph: CuratedGraph) -> str:
    """The name under which a proposed relation was accepted, which its attribute's correction may change."""
    subjects = relation.subject, *graph.subjects(PROV.wasRevisionOf, relation.subject)
    kind = TYPE_NAMES.get(correction.lead.object, "") if correction else ""
    predicate = _relation_for(kind, relation.predicate)
    if correction and any(graph.has(each, predicate, correction.lead.subject) for each in subjects):
        return RELATION_NAMES[predicate]
    return ""


def _as_reviewed(opened: OpenGraph) -> Iterator[Document]:
    """A run's documents without what was rejected, with corrections in place, and with what was added."""
    run = opened.run(opened.name)
    rejected: set[int] = set()
    corrected: dict[int, Mention] = {}
    renamed: dict[int, str] = {}
    added: dict[str, list[Mention]] = defaultdict(list)
    if run.entry.target in run.snapshot.catalogue.entries:
        target = OpenGraph(run.entry.target, run.snapshot)
        corrections: dict[Term, Change | None] = {}
        for decision, is_for in target.verdicts():
            if (change := decision.change).lead.predicate == ITS.taClassRef:
                revised = [
                    each.object for each, _ in change.operations if each.predicate == PROV.wasRevisionOf
                ]
                if is_for and decision.run == run.name and not (revised or run.facts(change.lead.subject)):
                    document = _mention_of(change)
                    added[document.iri] += document.mentions
                corrections |= dict.fromkeys([change.lead.subject, *revised], change if is_for else None)
        for each in read_proposals(run, target.curated) if target.curated.rulings else ():
            lead = each.change.lead
            correction = corrections.get(lead.subject) if lead.predicate == ITS.taClassRef else None
            if correction and _claims(correction) != _claims(each.change):
                [corrected[each.number]] = _mention_of(correction).mentions
            elif lead.predicate in RELATION_NAMES and (
                name := _renamed(lead, corrections.get(lead.object), target.curated)
            ):
                renamed[each.number] = name
            elif each.status == "rejected":
                rejected.add(each.number)
    for document in run_documents(opened.source, without=rejected):
        mentions = tuple(corrected.get(each.number, each) for each in document.mentions)
        relations = tuple(
            replace(each, type=renamed.get(each.number, each.type)) for each in document.relations
        )
        mentions += tuple(added[document.iri])
        yield replace(document, mentions=mentions, relations=relations).keeping(lambda _: True)
