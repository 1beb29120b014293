"""Reading a whole run one property at a time, which is several times as fast as statement by statement."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pyoxigraph import NamedNode, Triple

from kgtool.namespaces import KG, RDF
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change, Prediction


def statement_columns(run: Graph, *properties: NamedNode) -> list[dict[int, Term]]:
    """For each property, its values by the numbers of their predictions. Companions are left out."""
    # Oxigraph lets other threads run while it joins.
    with ThreadPoolExecutor(2) as readers:
        return list(readers.map(partial(_column, run), properties))


def read_predictions(run: Graph) -> dict[int, Prediction]:
    """A run's predictions by their numbers, in order, without details and context."""
    companions: dict[int, list[Change]] = defaultdict(list)
    for row in run.select("store/companions"):
        companions[int(row["lead"].value.rpartition("#")[2])].append(Change.from_row(row))
    subjects, predicates, objects, ranks, scores, evidence, removes = statement_columns(
        run, RDF.subject, RDF.predicate, RDF.object, KG.rank, KG.score, KG.evidence, KG.removes
    )
    return {
        number: Prediction(
            Triple(subjects[number], predicates[number], objects[number]),
            score=float(scores[number].value) if number in scores else None,
            evidence=evidence[number].value if number in evidence else "",
            rank=int(ranks[number].value),
            removes=number in removes,
            companions=tuple(companions.get(number, ())),
        )
        for number in sorted(subjects)
    }


def _column(run: Graph, predicate: NamedNode) -> dict[int, Term]:
    rows = run.select("store/statements", property=predicate.value) if run.has(None, predicate) else ()
    return {int(number): value for value, numbers in rows for number in numbers.value.split()}
