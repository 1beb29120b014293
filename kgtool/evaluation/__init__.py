"""Scoring runs against gold graphs, with the queries in `sparql/evaluation/`."""

from collections.abc import Callable, Sequence
from typing import cast

from pyoxigraph import Store

from kgtool.errors import KgtoolError
from kgtool.evaluation.mentions import MentionEvaluation, evaluate_mentions
from kgtool.evaluation.pairs import PairEvaluation, evaluate_pairs
from kgtool.evaluation.steps import GOLD, RUN, Steps, fill
from kgtool.evaluation.subjects import SubjectEvaluation, evaluate_subjects
from kgtool.evaluation.taxonomies import TaxonomyEvaluation, evaluate_taxonomy
from kgtool.graphs.documents import DocumentsInput, open_documents
from kgtool.graphs.inputs import GraphInput, as_stated, one_or_more
from kgtool.graphs.opening import open_graph
from kgtool.graphs.records import RecordsInput
from kgtool.store.folder import StoreFolder, StorePath

Evaluation = PairEvaluation | TaxonomyEvaluation | SubjectEvaluation | MentionEvaluation

_BY_CONTENT: dict[str, Callable[[str, Steps], Evaluation]] = {
    "relations": evaluate_pairs,
    "taxonomy": evaluate_taxonomy,
    "extension": evaluate_taxonomy,
}


def evaluate(
    runs: str | Sequence[str],
    *,
    gold: "GraphInput | RecordsInput",
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> list[Evaluation]:
    """Score each finished run against a stored source or a file. A missing prediction counts as wrong."""
    gold = as_stated(gold, from_format, encoding)
    database = Store()
    evaluations = []
    with StoreFolder(store).read() as snapshot:
        entries = [snapshot.catalogue.whole_run(run) for run in one_or_more(runs)]
        contents = {entry.content for entry in entries}
        if len(contents) > 1 and (apart := contents & {"subjects", "mentions"}):
            raise KgtoolError(f"Runs of {max(apart)} can only be compared with each other.")
        if "mentions" in contents:
            with open_documents(cast(DocumentsInput, gold), StoreFolder(store)) as annotated:
                documents = list(annotated)
            return [evaluate_mentions(entry, snapshot.graph(entry), documents) for entry in entries]
        if "subjects" in contents:
            return [*evaluate_subjects(entries, cast(RecordsInput, gold), snapshot, StoreFolder(store))]
        with open_graph(cast(GraphInput, gold), store=store) as opened:
            fill(database, GOLD, opened.written())
        for entry in entries:
            if entry.content not in _BY_CONTENT:
                raise KgtoolError(f"The run {entry.name!r} holds {entry.content}, which cannot be evaluated.")
            fill(database, RUN, snapshot.graph(entry).match())
            evaluations.append(_BY_CONTENT[entry.content](entry.name, Steps(database)))
    return evaluations
