"""Doubtful links, missing links and duplicates in a vocabulary, as a stored run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Triple

from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.models.encoders import open_encoder
from kgtool.models.large_model import LargeModel
from kgtool.models.spec import open_llm
from kgtool.namespaces import KG, SKOS
from kgtool.relations.judge import PAIR_FORM
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.hierarchy_audit import find_doubts
from kgtool.relations.taxonomy.inputs import digest_of, open_hierarchy
from kgtool.relations.taxonomy.questions import LINK, llm_parameters
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.relations.taxonomy.suspected_faults import Kind
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StorePath
from kgtool.store.graph import Term
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.store.runs import Job, record_run

COLUMNS = ["number", "kind", "concept", "label", "other", "other_label", "score", "evidence"]
COLUMNS += ["new_parent", "new_parent_label"]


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
    #: Where accepting a doubtful link moves the concept. Empty if it only takes the link out.
    new_parent: str = ""
    new_parent_label: str = ""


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
    llm: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Audit:
    """Propose to move concepts away from doubtful parents, to add missing links and to merge duplicates.

    No link is judged by a ranker that was trained on it. `model` serves for duplicates, and for a
    vocabulary that is too small to learn from. `llm` is a large model, which judges the likeliest faults.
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
    judge = LargeModel(open_llm(llm)) if llm else None
    settings |= llm_parameters(judge.provenance(LINK, PAIR_FORM)) if judge else {}
    job = Job(
        task="audit",
        target=source.entry.name,
        inputs={source.entry.name: source.entry.digest},
        parameters=rankers.provenance | embedder.provenance | settings,
    )

    def predict(_: Sequence[Hierarchy]) -> Iterator[Prediction]:
        nodes = [concept.iri for concept in hierarchy.concepts]
        for rank, doubt in enumerate(find_doubts(hierarchy, embedder, rankers, judge), 1):
            relation = KG.synonym if doubt.kind == "duplicate" else SKOS.broader
            triple = Triple(nodes[doubt.concept], relation, nodes[doubt.other])
            if doubt.instead is None:
                yield Prediction(
                    triple, doubt.score, doubt.evidence, rank, removes=doubt.kind == "doubtful-link"
                )
            else:
                new = Triple(triple.subject, SKOS.broader, nodes[doubt.instead])
                yield Prediction(
                    new, doubt.score, doubt.evidence, rank, companions=(Operation(triple, removes=True),)
                )

    entry = record_run(folder, job, [hierarchy], predict, name=run, target=source)
    with folder.read() as snapshot:
        predictions = dict(RunReader(snapshot, entry.name).predictions())
    labels: dict[Term, tuple[str, str]] = {
        concept.iri: (concept.iri.value, concept.label) for concept in hierarchy.concepts
    }
    suspicions = []
    for number, each in predictions.items():
        doubted = each.companions[0].triple if each.companions else each.triple
        link: Kind = "doubtful-link" if each.removes or each.companions else "missing-link"
        kind: Kind = "duplicate" if doubted.predicate == KG.synonym else link
        ends = *labels[doubted.subject], *labels[doubted.object]
        new_parent = labels[each.triple.object] if each.companions else ("", "")
        suspicions.append(Suspicion(number, kind, *ends, each.score or 0.0, each.evidence, *new_parent))
    if output:
        write_table(Path(output), COLUMNS, ([getattr(each, name) for name in COLUMNS] for each in suspicions))
    return Audit(entry, suspicions)
