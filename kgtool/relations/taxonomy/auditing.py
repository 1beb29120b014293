"""Doubtful links, missing links and duplicates in a vocabulary, as a stored run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Triple

from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.loading import vocabulary_source
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.models.encoders import open_encoder
from kgtool.namespaces import KG, SKOS
from kgtool.relations.taxonomy.doubting import Kind, find_doubts
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.inputs import digest_of, open_hierarchy
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.store.catalogue import Entry
from kgtool.store.columns import read_predictions
from kgtool.store.folder import StorePath
from kgtool.store.graph import Term
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run

COLUMNS = ["number", "kind", "concept", "label", "other", "other_label", "score", "evidence"]


@dataclass(frozen=True)
class Suspicion:
    #: The proposal's number in the run, which is also its rank.
    number: int
    kind: Kind
    concept: str
    label: str
    #: The parent or, of two duplicates, the one that accepting would deprecate.
    other: str
    other_label: str
    score: float
    evidence: str


@dataclass(frozen=True)
class Audit:
    run: Entry
    #: Likeliest first.
    suspicions: list[Suspicion]


def audit(
    vocab: GraphInput,
    *,
    model: str | None = None,
    encoder: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Audit:
    """Propose to take out doubtful links, to add missing ones and to merge duplicates.

    No link is judged by a ranker that was trained on it. `model` serves for duplicates, and for a
    vocabulary that is too small to learn from.
    """
    vocab = as_stated(vocab, from_format, encoding)
    folder = store_for_run(store, run)
    if output:
        check_output(output, TABLE_EXTENSIONS, inputs=[vocab])
    rankers = open_rankers(model, folder)
    source = vocabulary_source(vocab, folder, language=language)
    hierarchy = open_hierarchy(source, folder, language)
    embedder = open_encoder(encoder, language=hierarchy.language)
    settings = {"language": hierarchy.language, "curated_view": digest_of(hierarchy)}
    job = Job(
        task="audit",
        target=source.entry.name,
        inputs={source.entry.name: source.entry.digest},
        parameters=rankers.provenance | embedder.provenance | settings,
    )

    def predict(_: Sequence[Hierarchy]) -> Iterator[Prediction]:
        for rank, doubt in enumerate(find_doubts(hierarchy, embedder, rankers), 1):
            one, other = hierarchy.concepts[doubt.concept].node, hierarchy.concepts[doubt.other].node
            triple = Triple(one, KG.synonym if doubt.kind == "duplicate" else SKOS.broader, other)
            yield Prediction(triple, doubt.score, doubt.evidence, rank, removes=doubt.kind == "doubtful-link")

    entry = record_run(folder, job, [hierarchy], predict, name=run, target=source)
    with folder.read() as snapshot:
        predictions = read_predictions(snapshot.graph(entry))
    labels = {concept.node: concept.label for concept in hierarchy.concepts}
    suspicions = []
    for number, each in predictions.items():
        one: Term = each.triple.subject
        other: Term = each.triple.object
        link: Kind = "doubtful-link" if each.removes else "missing-link"
        kind: Kind = "duplicate" if each.triple.predicate == KG.synonym else link
        ends = one.value, labels[one], other.value, labels[other]
        suspicions.append(Suspicion(number, kind, *ends, each.score or 0.0, each.evidence))
    if output:
        write_table(Path(output), COLUMNS, ([getattr(each, name) for name in COLUMNS] for each in suspicions))
    return Audit(entry, suspicions)
