"""Repairs of findings."""

from dataclasses import replace

from kgtool.forms import RUN_NAME, VOCABULARY, Form
from kgtool.store.changes import Change
from kgtool.store.predictions import Prediction
from kgtool.store.run_reader import RunReader
from kgtool.tasks.protocol import Task
from kgtool.vocabulary.curated_graph import CuratedGraph

#: The checks whose repair takes out a statement only because of other statements.
_REDUNDANCIES = ("redundant-broader", "related-clash", "label-clash")


class Repairs(Task):
    mends = True
    jobs = (
        Form(
            "repairs",
            "Propose repairs",
            "kgtool:check",
            (replace(VOCABULARY, name="graph"), RUN_NAME),
            purpose="Checks a vocabulary, and proposes a change for each fault that has one.",
            fixed={"propose": True},
        ),
    )

    def change(self, number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Change:
        change = super().change(number, prediction, run, graph)
        check = prediction.evidence.partition(":")[0]
        return replace(change, kind="prune") if check in _REDUNDANCIES else change
