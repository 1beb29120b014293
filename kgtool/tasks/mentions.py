"""Software mentions in articles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Triple

from kgtool.formats.documents.labels import RELATION_NAMES
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, RESULT_EXTENSIONS, compacted, write_results
from kgtool.formats.documents.runs import TASK, graph_documents
from kgtool.formats.documents.statements import anchors_of, is_about_mention, mention_in_words
from kgtool.formats.files import extension
from kgtool.forms import RUN_NAME, Field, Form, download
from kgtool.graphs.documents import open_documents
from kgtool.graphs.open_graph import OpenGraph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import DCTERMS, ITS, NIF, RDF
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Term, in_memory, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.mention_corrections import (
    addition_beside,
    correction_of,
    entailed_by,
    is_no_mention,
    proposed_relations,
)
from kgtool.tasks.protocol import Task, Words
from kgtool.tasks.reviewed_documents import reviewed_documents
from kgtool.vocabulary.curated_graph import CuratedGraph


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

    def overruled(self, change: Change, graph: CuratedGraph) -> str:
        subject, predicate, value = change.lead
        ends = (subject, value) if predicate in RELATION_NAMES and not change.removes else ()
        return "one of its mentions was rejected" if any(is_no_mention(end, graph) for end in ends) else ""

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
        return correction_of(change, answer, run, graph)

    def entailed(self, correction: Change, run: RunReader) -> dict[int, Action]:
        return entailed_by(correction, run)

    def dependants(self, change: Change, run: RunReader, graph: CuratedGraph) -> list[int]:
        phrase, predicate, _ = change.lead
        is_mention = predicate == ITS.taClassRef and not change.removes
        return proposed_relations(run, phrase) if is_mention and graph.has(phrase) else []

    def also(self, change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
        return addition_beside(change, answer, run, graph)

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
            documents = reviewed_documents(opened) if is_run else graph_documents(opened.queryable())
            if extension(path) in FOLDER_EXTENSIONS:
                documents = map(compacted, documents)
            else:
                check_output(path, inputs=[opened.name] * (opened.entry is None))
            write_results(path, documents)

        return write
