"""Relations between topics: classified pairs, built taxonomies and new terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pyoxigraph import Store

from kgtool.evaluation.pairs import evaluate_pairs
from kgtool.evaluation.steps import GOLD, RUN, Steps, fill
from kgtool.evaluation.taxonomies import evaluate_taxonomy
from kgtool.graphs.opening import open_graph
from kgtool.store.changes import Change
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.protocol import Task
from kgtool.vocabulary.curated_graph import CuratedGraph


class Pairs(Task):
    gold = "pairs"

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

    def _score(self, run: str, steps: Steps) -> Any:
        return evaluate_taxonomy(run, steps)


class Extension(Taxonomy):
    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        """A term under another new term must not bring that one in as a top concept."""
        return replace(super().change(number, prediction, run, graph), kind="place")
