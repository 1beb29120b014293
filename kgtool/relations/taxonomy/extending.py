"""Placing new terms in a vocabulary, as a stored run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.loading import vocabulary_source
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.targets import link_terms
from kgtool.models.encoders import open_encoder
from kgtool.namespaces import KG, SKOS
from kgtool.relations.taxonomy.inputs import TermsInput, digest_of, has_links, open_hierarchy, open_terms
from kgtool.relations.taxonomy.placing import Placer, Verdict
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.relations.taxonomy.synonyms import Guess
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.terms import describe_term, term_node


@dataclass(frozen=True)
class Candidate:
    concept: str
    label: str
    rank: int
    score: float
    evidence: str


@dataclass(frozen=True)
class Placement:
    term: str
    verdict: Verdict
    #: Up to five, best first, whatever the verdict.
    parents: list[Candidate]
    #: The concept that the term may be another name for; with the verdict `known`, already is.
    synonym: Candidate | None


@dataclass(frozen=True)
class Extension:
    run: Entry
    #: One for each distinct term, in input order.
    placements: list[Placement]


def extend(
    vocab: GraphInput,
    terms: TermsInput,
    *,
    model: str | None = None,
    encoder: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    base: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Extension:
    """Rank parents for each term with a ranker learnt from `vocab`, and store them as a run.

    Only a term's verdict is accepted for its score; the other candidates are alternatives, for a reviewer
    to choose. `model` serves for synonyms, and for a vocabulary that is too small to learn from.
    """
    terms = as_stated(terms, from_format, encoding)
    folder = store_for_run(store, run)
    if output:
        check_output(output, TABLE_EXTENSIONS, inputs=[vocab, terms])
    label, texts = open_terms(terms, folder, implied=False)
    rankers = open_rankers(model, folder)
    source = vocabulary_source(vocab, folder, language=language, base=base)
    name = source.entry.name
    hierarchy = open_hierarchy(source, folder, language, texts)
    if not hierarchy.links and has_links(terms, folder):
        raise KgtoolError(
            f"{name} has no hierarchy, and {label} has one. Give the vocabulary first, then the new terms."
        )
    target = link_terms(
        texts, source, default_name=name, language=hierarchy.language, base=base, folder=folder
    )
    embedder = open_encoder(encoder, language=target.language)
    settings = {"language": target.language, "base": target.base, "curated_view": digest_of(hierarchy)}
    job = Job(
        task="extension",
        target=name,
        inputs={f"{label} (list)" if label == name else label: digest_of(texts), name: target.digest},
        parameters=rankers.provenance | embedder.provenance | settings,
    )
    placer = cache(lambda: Placer(hierarchy, embedder, rankers))

    def state(term: str, relation: NamedNode, guess: Guess, rank: int, chosen: bool) -> Prediction:
        concept = hierarchy.concepts[guess.concept]
        return Prediction(
            Triple(term_node(term), relation, concept.node),
            guess.score,
            guess.evidence,
            rank,
            details=(
                (KG.first, term_node(term)),
                (KG.second, term_node(concept.label)),
                *([] if chosen else [(KG.alternative, Literal(True))]),
            ),
            context=(*target.terms[term], *describe_term(concept.label), verdicts[term]),
        )

    def predict(batch: Sequence[str]) -> Iterator[Prediction]:
        for term, (verdict, parents, synonym) in zip(batch, placer().place(batch), strict=True):
            verdicts[term] = Triple(term_node(term), KG.verdict, Literal(verdict))
            if synonym:
                yield state(term, KG.synonym, synonym, 1, verdict == "synonym")
            for rank, parent in enumerate(parents, 1):
                yield state(term, SKOS.broader, parent, rank, (verdict, rank) == ("parent", 1))

    verdicts: dict[str, Triple] = {}
    entry = record_run(folder, job, texts, predict, name=run, target=source)
    placements = _stored_placements(entry, texts, folder)
    if output:
        rows = (
            (each.term, parent.concept, parent.label, parent.rank, parent.score)
            for each in placements
            for parent in each.parents
        )
        write_table(Path(output), ["term", "parent", "parent_label", "rank", "score"], rows)
    return Extension(entry, placements)


def _stored_placements(run: Entry, terms: list[str], folder: StoreFolder) -> list[Placement]:
    """Read back from the store, which also has what an earlier, stopped attempt predicted."""
    verdicts: dict[str, Verdict] = {}
    found: dict[tuple[str, NamedNode], list[Candidate]] = defaultdict(list)
    with folder.read() as snapshot:
        for row in snapshot.graph(run).select("taxonomy/placements"):
            term, verdict, relation, concept, label, rank, score, evidence = row
            verdicts[term.value] = verdict.value
            found[term.value, relation].append(
                Candidate(concept.value, label.value, int(rank.value), float(score.value), evidence.value)
            )
    return [
        Placement(term, verdicts[term], found[term, SKOS.broader], next(iter(found[term, KG.synonym]), None))
        for term in terms
    ]
