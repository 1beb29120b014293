"""Relations between topics: classified pairs, built taxonomies and new terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pyoxigraph import Literal, Store

from kgtool.evaluation.pairs import evaluate_pairs
from kgtool.evaluation.steps import GOLD, RUN, Steps, fill
from kgtool.evaluation.taxonomies import evaluate_taxonomy
from kgtool.forms import LANGUAGE, RUN_NAME, VOCABULARY, Field, Form
from kgtool.graphs.open_graph import open_graph
from kgtool.namespaces import KG
from kgtool.store.changes import Change
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import text_of
from kgtool.store.predictions import Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.protocol import Task
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import parents

_TERMS = Field("terms", "Terms, one a line", "lines", required=True)
_NAMES_SHOWN = 30


class Pairs(Task):
    gold = "pairs"
    jobs = (
        Form(
            "classify",
            "Classify pairs",
            "kgtool:relations.classify",
            (
                Field(
                    "pairs", "Pairs", "file", required=True, content="pairs", hint="Columns: subject, object."
                ),
                replace(VOCABULARY, required=False),
                Field("model", "Trained model", "model", content="relations"),
                LANGUAGE,
                RUN_NAME,
            ),
            purpose="Says whether one term of each pair is broader, narrower, the same or unrelated.",
            asks_llm=True,
        ),
    )

    def evaluate(self, runs: Sequence[RunReader], gold: Any, folder: StoreFolder) -> list[Any]:
        database = Store()
        with open_graph(gold, store=folder.path) as opened:
            fill(database, GOLD, opened.written())
        evaluations = []
        for run in runs:
            fill(database, RUN, run.graph.match())
            evaluations.append(self._score(run.name, Steps(database)))
        return evaluations

    def _score(self, run: str, steps: Steps) -> Any:
        return evaluate_pairs(run, steps)


class Taxonomy(Pairs):
    gold = "graph"
    jobs = (
        Form(
            "build",
            "Build a taxonomy",
            "kgtool:taxonomy.build",
            (_TERMS, LANGUAGE, RUN_NAME),
            purpose="Arranges a list of terms as a new vocabulary.",
            asks_llm=True,
        ),
    )

    def _score(self, run: str, steps: Steps) -> Any:
        return evaluate_taxonomy(run, steps)


class Extension(Taxonomy):
    jobs = (
        Form(
            "extend",
            "Place new terms",
            "kgtool:taxonomy.extend",
            (VOCABULARY, _TERMS, LANGUAGE, RUN_NAME),
            purpose="Proposes parents in a vocabulary for each term, or finds that it is a synonym.",
            asks_llm=True,
        ),
    )

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """A term under another new term must not bring that one in as a top concept."""
        return replace(super().change(number, prediction, run, graph), kind="place")

    def overruled(self, change: Change, graph: CuratedGraph) -> str:
        """A term's candidates exclude each other. A translation is proposed as the label itself."""
        term = change.new_label(change.lead.subject) or change.lead.object
        holders = graph.labels(folded(term.value)) if isinstance(term, Literal) else []
        is_placed = any(not each.preferred or parents(graph, each.concept) for each in holders)
        return "its term has been placed already" if is_placed else ""

    def remarks(self, run: RunReader) -> list[str]:
        known = run.graph.subjects(KG.verdict, Literal("known"))
        texts = sorted(text_of(run.value(term, KG.text) or term) for term in known)
        more = f", and {len(texts) - _NAMES_SHOWN:,} more" * (len(texts) > _NAMES_SHOWN)
        return [f"Already there: {'; '.join(texts[:_NAMES_SHOWN])}{more}"] if texts else []


class Audit(Task):
    jobs = (
        Form(
            "audit",
            "Audit a hierarchy",
            "kgtool:taxonomy.audit",
            (VOCABULARY, LANGUAGE, RUN_NAME),
            purpose="Finds doubtful links, missing links and duplicates.",
            asks_llm=True,
        ),
    )
