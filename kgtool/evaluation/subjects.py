"""How well runs rank the subjects of gold records."""

import json
import logging
import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any, NamedTuple
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Store

from kgtool.errors import KgtoolError
from kgtool.evaluation.steps import GOLD, RUN, STEP, Steps
from kgtool.evaluation.subjects_by_record import Answer, BestCut, ByHierarchy, best_cut, by_hierarchy
from kgtool.formats.records.class_numbers import Classification, classification_of
from kgtool.formats.records.record import Record, subject_key, subject_term
from kgtool.formats.term_columns import is_iri
from kgtool.graphs.records import RecordsInput, open_records
from kgtool.namespaces import DCTERMS, KG, PROV, RDF, SKOS
from kgtool.parallel import in_batches
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph, Term, text_of
from kgtool.store.models import open_model
from kgtool.store.run_reader import RunReader
from kgtool.terms import folded, term_node

_DEEPEST_RANK = 50
_BANDS = {0: "0", 1: "1 to 4", 5: "5 to 19", 20: "20 to 99", 100: "100 or more"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AtK:
    k: int
    precision: float
    recall: float
    f1: float
    ndcg: float


@dataclass(frozen=True, kw_only=True)
class Means:
    type: str = ""
    language: str = ""
    records: int
    ndcg_at_5: float
    ndcg_at_20: float
    f1_at_5: float
    #: Of recall at k = 5, 10 ... 50.
    mean_recall: float


@dataclass(frozen=True)
class ByFrequency:
    #: How many records have each of these subjects.
    records: str
    assignments: int
    recall_at_5: float
    recall_at_20: float


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    suggestions: int
    per_record: float
    mean_score: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, kw_only=True)
class SubjectEvaluation:
    """The headline measures, and those at k, are means over the gold records that have subjects."""

    run: str
    records: int
    #: Gold records for which the run suggests nothing. They score 0.
    missing: int
    #: The longest list of the run. Measures at a larger k cannot gain any more.
    most_suggested: int
    ndcg_at_5: float
    ndcg_at_20: float
    f1_at_5: float
    mean_recall: float
    at_k: list[AtK]
    #: The unweighted means of `cells`, which is what the shared task reports.
    over_cells: Means
    cells: list[Means]
    languages: list[Means]
    types: list[Means]
    #: `training` where one of the runs' models is still there to tell, and else `gold`.
    frequencies_from: str
    frequencies: list[ByFrequency]
    thresholds: list[AtThreshold]
    #: Empty unless one of the runs' models is there, and its vocabulary has a hierarchy.
    by_hierarchy: list[ByHierarchy]
    best_cut: BestCut


class _Suggestions(NamedTuple):
    """Only what the measures need, which is a third of a run. Each column is by the prediction's number."""

    records: dict[int, Term]
    subjects: dict[int, Term]
    ranks: dict[int, Term]
    scores: dict[int, Term]

    def of(self, records: set[NamedNode]) -> Iterator[str]:
        """As pieces of N-Triples. Each rank has a property for its subject and one for its score.

        Loading takes most of an evaluation's time, and reified statements would take twice the triples.
        """
        keys = {each: str(NamedNode(subject_key(text_of(each)))) for each in set(self.subjects.values())}
        places = {}
        for rank in set(self.ranks.values()):
            place, scoring = STEP[f"subject-{text_of(rank)}"], STEP[f"score-{text_of(rank)}"]
            places[rank] = str(place), str(scoring)
            yield f"{place} {KG.rank} {rank} .\n{place} {STEP.scoredBy} {scoring} .\n"
        described = (
            f"{record} {place} {keys[self.subjects[number]]} .\n{record} {scoring} {self.scores[number]} .\n"
            for number, record in self.records.items()
            if record in records
            for place, scoring in [places[self.ranks[number]]]
        )
        yield from map("".join, in_batches(described, 20_000))

    def answers(self, gold: Mapping[str, set[str]], run: Graph) -> list[Answer]:
        expected = {
            text_of(each.subject): float(text_of(each.object)) for each in run.match(None, KG.expectedF1)
        }
        lists = defaultdict(list)
        for number in sorted(self.records, key=lambda number: int(text_of(self.ranks[number]))):
            subject, score = text_of(self.subjects[number]), text_of(self.scores[number])
            lists[text_of(self.records[number])].append((subject_key(subject), float(score)))
        return [Answer(keys, lists[iri], expected.get(iri)) for iri, keys in gold.items()]


def evaluate_subjects(
    readers: Sequence[RunReader], gold: RecordsInput, folder: StoreFolder
) -> list[SubjectEvaluation]:
    """The gold records count as they were loaded: accepting a suggestion does not make it right."""
    with open_records(gold, folder) as opened:
        records = [
            replace(each, title="", abstract="")
            for each in opened.records
            if each.subjects or each.class_numbers
        ]
    if opened.skipped:
        raise KgtoolError(f"The gold data cannot be read whole. {next(iter(opened.skipped))}")
    runs, graphs = [each.entry for each in readers], [each.graph for each in readers]
    scheme = _from_model(runs, folder, "scheme.json")
    classification = Classification(**scheme["classification"]) if scheme else _classification_in(graphs)
    if not (records := _classified(records, classification)):
        raise KgtoolError(f"No record of {opened.name} has a subject, so there is nothing to compare with.")
    read = [_Suggestions(*each.by_number(RDF.subject, RDF.object, KG.rank, KG.score)) for each in readers]
    records = _fair(_real(records, opened.name), graphs, {s for each in read for s in each.subjects.values()})
    trained = {
        subject_key(iri): count for iri, count in _from_model(runs, folder, "frequencies.json").items()
    }
    counts = trained or Counter(key for each in records for key in set(map(subject_key, each.subjects)))
    nodes = {NamedNode(record.iri) for record in records}
    evaluations = []
    for entry, run, suggestions in zip(runs, graphs, read, strict=True):
        database = Store()
        steps = Steps(database)
        keys = _gold_keys(records, run)
        database.bulk_extend(_gold(records, keys, counts))
        for text in suggestions.of(nodes):
            database.bulk_load(text, RdfFormat.N_TRIPLES, to_graph=RUN, lenient=True)
        database.extend(_discounts())
        longest = max((int(text_of(rank)) for rank in set(suggestions.ranks.values())), default=0)
        answers, parents = suggestions.answers(keys, run), scheme.get("parents", {})
        counted_in = "training" if trained else "gold"
        evaluations.append(_evaluation(entry.name, longest, counted_in, steps, answers, parents))
    return evaluations


def _classification_in(runs: Sequence[Graph]) -> Classification:
    stated = (each for run in runs for each in run.match(None, SKOS.notation))
    notations = {text_of(each.subject): text_of(each.object) for each in stated}
    return Classification(classification_of(min(notations, default="")), notations, is_whole=False)


def _classified(records: list[Record], classification: Classification) -> list[Record]:
    """Those with subjects. Where the gold has class numbers, its keywords are none."""
    numbers = [list(classification.own(record.class_numbers)) for record in records]
    is_classed = any(numbers) and (classification.code or not any(record.subjects for record in records))
    for at, record in enumerate(records) if is_classed else ():
        classes = (classification.find(each) or f"urn:kgtool:class:{quote(each)}" for each in numbers[at])
        records[at] = replace(record, subjects=(*filter(is_iri, record.subjects), *classes))
    return [record for record in records if record.subjects]


def _real(records: list[Record], name: str) -> list[Record]:
    real = [record for record in records if not record.is_synthetic]
    if not real:
        raise KgtoolError(f"The records of {name} are synthetic, and those can never be gold.")
    if len(real) < len(records):
        log.warning("Gold records left out, as they are synthetic: %s", len(records) - len(real))
    return real


def _fair(records: list[Record], runs: Sequence[Graph], suggested: set[Term]) -> list[Record]:
    """Without records that a run's model may have learnt in review, or subjects of other vocabularies."""
    learnt = {each.object for run in runs for each in run.match(None, PROV.wasDerivedFrom)}
    unseen = [record for record in records if NamedNode(record.iri) not in learnt]
    if len(unseen) < len(records):
        log.warning("Gold records left out, as their review joined training: %s", len(records) - len(unseen))
    hosts = {"", *(_host(subject.value) for subject in suggested if isinstance(subject, NamedNode))}
    foreign = {
        each for record in unseen for each in record.subjects if suggested and _host(each) not in hosts
    }
    by_id = sum(any(_host(each) in hosts - {""} for each in record.subjects) for record in unseen)
    if 2 * by_id >= len(unseen):
        # Where the gold cites the vocabulary by id, its headings without one are keywords or another's.
        foreign |= {each for record in unseen for each in record.subjects if not is_iri(each)}
    if foreign:
        log.warning("Gold subjects of other vocabularies, left out: %s (%s)", len(foreign), min(foreign))
    kept = [replace(each, subjects=tuple(s for s in each.subjects if s not in foreign)) for each in unseen]
    if not any(record.subjects for record in kept):
        raise KgtoolError(
            "No gold record is left that the models have not learnt and that uses their vocabulary."
        )
    return [record for record in kept if record.subjects]


def _host(subject: str) -> str:
    """Empty for a subject that is given by its label."""
    _, is_address, rest = subject_key(subject).partition("://")
    return rest.partition("/")[0] if is_address else ""


def _evaluation(
    run: str,
    longest: int,
    frequencies_from: str,
    steps: Steps,
    answers: Sequence[Answer],
    parents: Mapping[str, list[str]],
) -> SubjectEvaluation:
    counted = steps.run("subject-records")
    missing = sum(cell["missing"] for cell in counted)
    if longest and missing == sum(cell["records"] for cell in counted):
        raise KgtoolError(
            f"The run {run!r} has none of the gold records. They are matched by id, or else by text."
        )
    steps.run("subject-hits")
    steps.run("subject-sums")
    groups: dict[str, list[Means]] = {}
    for row in steps.run("subject-groups"):
        groups.setdefault(row.pop("by"), []).append(Means(**row))
    overall = groups["all"][0]
    return SubjectEvaluation(
        run=run,
        records=overall.records,
        missing=missing,
        most_suggested=longest,
        ndcg_at_5=overall.ndcg_at_5,
        ndcg_at_20=overall.ndcg_at_20,
        f1_at_5=overall.f1_at_5,
        mean_recall=overall.mean_recall,
        at_k=[AtK(**row) for row in steps.run("subject-at-k")],
        over_cells=Means(**steps.run("subject-over-cells")[0]),
        cells=groups["cells"],
        languages=groups["languages"],
        types=groups["types"],
        frequencies_from=frequencies_from,
        frequencies=[ByFrequency(_BANDS[row.pop("band")], **row) for row in steps.run("subject-frequencies")],
        thresholds=[AtThreshold(**row) for row in steps.run("subject-thresholds")],
        by_hierarchy=by_hierarchy(answers, parents),
        best_cut=best_cut(answers),
    )


def _from_model(runs: Sequence[Entry], folder: StoreFolder, name: str) -> dict[str, Any]:
    """A file of the first model that has it. It serves for all runs, so that their rows compare."""
    for run in runs:
        # Beside a language model, the trained one is the retriever.
        made = {name.removeprefix("retriever_"): value for name, value in run.provenance.items()}
        if made.get("profile") in ("best", "fast"):
            with suppress(KgtoolError), open_model(folder, made["model"], "subjects") as model:
                if model.digest == made["revision"] and (model.path / name).exists():
                    return dict(json.loads((model.path / name).read_bytes()))
    return {}


def _gold_keys(records: Sequence[Record], run: Graph) -> dict[str, set[str]]:
    """With one spelling for each subject. One that is given by its label is known by the run's labels."""
    labelled = chain(run.match(None, SKOS.notation), run.match(None, SKOS.prefLabel))
    by_label = {folded(text_of(each.object)): text_of(each.subject) for each in labelled}
    return {
        record.iri: {subject_key(by_label.get(folded(each), each)) for each in record.subjects}
        for record in records
    }


def _gold(
    records: Sequence[Record], gold: Mapping[str, set[str]], counts: Mapping[str, int]
) -> Iterator[Quad]:
    bands = list(_BANDS)
    for record in records:
        node = NamedNode(record.iri)
        keys = gold[record.iri]
        yield Quad(node, DCTERMS.type, Literal(record.type or "unknown"), GOLD)
        yield Quad(node, DCTERMS.language, Literal(record.language or "unknown"), GOLD)
        yield Quad(node, STEP.size, Literal(len(keys)), GOLD)
        for key in keys:
            subject = term if isinstance(term := subject_term(key), NamedNode) else term_node(key)
            yield Quad(node, DCTERMS.subject, subject, GOLD)
            yield Quad(subject, STEP.band, Literal(bands[bisect_right(bands, counts.get(key, 0)) - 1]), GOLD)


def _discounts() -> Iterator[Quad]:
    discounts = [1 / math.log2(rank + 1) for rank in range(1, _DEEPEST_RANK + 1)]
    for rank, (discount, ideal) in enumerate(zip(discounts, accumulate(discounts), strict=True), 1):
        row = BlankNode()
        yield Quad(row, STEP.place, Literal(rank))
        yield Quad(row, STEP.discount, Literal(discount))
        yield Quad(row, STEP.ideal, Literal(ideal))
