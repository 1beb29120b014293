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
from kgtool.formats.documents.labels import RELATION_NAMES
from kgtool.formats.documents.nif import Anchored, NifReader, corpus_triples
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, RESULT_EXTENSIONS, compacted, write_results
from kgtool.formats.documents.runs import TASK, run_documents
from kgtool.formats.documents.statements import anchors_of, is_about_mention, mention_in_words
from kgtool.formats.files import extension
from kgtool.forms import RUN_NAME, Field, Form, download
from kgtool.graphs.documents import open_documents
from kgtool.graphs.open_graph import OpenGraph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import DCTERMS, ITS, NIF, PROV, RDF
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change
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
            raise KgtoolError("Only a mention can be corrected. Accept or reject that proposal.")
        old, stated = subject_of(change.lead), [triple for triple, _ in change.operations]
        document = stated_mention(stated, old)
        document = replace(document, mentions=(corrected_mention(document, answer, run.graph),))
        anchored = Anchored(document)
        new, claims = anchored.mentions[0], anchored.mention_triples(0)
        added = [*claims, *corpus_triples(document)]
        if new != old:
            added += [Triple(new, PROV.wasRevisionOf, old), *_moved_relations(run, graph, old, new)]
        # An earlier answer goes. If that had the proposal's own type, rejecting the proposal withdraws it.
        is_withdrawn = claims[0] != change.lead and graph.has(*change.lead)
        phrases = [] if is_withdrawn else [old, *graph.subjects(PROV.wasRevisionOf, old)]
        replaced = (each for phrase in phrases for each in graph.match(phrase) if each.predicate in _CLAIMS)
        removed = (Operation(each, True) for each in sorted(replaced, key=str) if each not in added)
        return Change((*map(Operation, dict.fromkeys(added)), *removed))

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
            documents = _as_reviewed(opened) if is_run else NifReader(opened.queryable()).documents()
            if extension(path) in FOLDER_EXTENSIONS:
                documents = map(compacted, documents)
            else:
                check_output(path, inputs=[opened.name] * (opened.entry is None))
            write_results(path, documents)

        return write


def _moved_relations(run: RunReader, graph: CuratedGraph, old: Node, new: Node) -> Iterator[Triple]:
    """Those that the run proposes of a phrase and nobody has rejected, with the text of their other ends."""

    def latest(phrase: Node) -> Node:
        return (
            new if phrase == old else min(graph.subjects(PROV.wasRevisionOf, phrase), key=str, default=phrase)
        )

    def facts(node: Term) -> list[Triple]:
        decided = (each for each in graph.match(node) if not is_about_mention(each))
        return run.facts(node) or [each for each in decided if each.predicate != PROV.wasRevisionOf]

    for statement in (each for end in (RDF.subject, RDF.object) for each in run.graph.subjects(end, old)):
        subject, predicate, value = (
            run.value(statement, each) for each in (RDF.subject, RDF.predicate, RDF.object)
        )
        if type(subject) is NamedNode and type(predicate) is NamedNode and type(value) is NamedNode:
            ruling = graph.rulings.get(triple_key(Triple(subject, predicate, value)))
            if predicate in RELATION_NAMES and status_of(ruling) != "rejected":
                yield (moved := Triple(latest(subject), predicate, latest(value)))
                yield from anchors_of(facts, [moved])


def _claims(change: Change) -> set[Triple]:
    return {triple for triple, removes in change.operations if triple.predicate in _CLAIMS and not removes}


def _mention_of(change: Change) -> Document:
    return stated_mention((each for each, removes in change.operations if not removes), change.lead.subject)


def _as_reviewed(opened: OpenGraph) -> Iterator[Document]:
    """A run's documents without what was rejected, with corrections in place, and with what was added."""
    run = opened.run(opened.name)
    rejected: set[int] = set()
    corrected: dict[int, Mention] = {}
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
            elif each.status == "rejected":
                rejected.add(each.number)
    for document in run_documents(opened.source, without=rejected):
        mentions = tuple(corrected.get(each.number, each) for each in document.mentions)
        yield replace(document, mentions=(*mentions, *added[document.iri])).keeping(lambda _: True)
