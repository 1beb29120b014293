"""Placing new terms in a vocabulary, as a stored run."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Literal, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.graphs.targets import Target, link_terms
from kgtool.models.encoders import open_encoder
from kgtool.models.large_model import LargeModel
from kgtool.models.spec import open_llm
from kgtool.namespaces import KG, SKOS
from kgtool.relations.taxonomy.hierarchy import Concept
from kgtool.relations.taxonomy.inputs import Row, TermsInput, digest_of, has_links, open_hierarchy, open_terms
from kgtool.relations.taxonomy.parent_search import Placer
from kgtool.relations.taxonomy.placements import Placing, Verdict
from kgtool.relations.taxonomy.questions import PLACEMENT, llm_parameters
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.relations.taxonomy.synonyms import Guess
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.runs import Job, record_run
from kgtool.terms import describe_term, folded, term_node

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    #: For another of the new terms, the IRI that it would get.
    concept: str
    label: str
    rank: int
    score: float
    evidence: str
    #: Its number in review.
    number: int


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
    llm: str | None = None,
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
    `llm` is a large model, which chooses among the candidates. A parent may be another of the terms.
    """
    terms = as_stated(terms, from_format, encoding)
    folder = store_for_run(store, run)
    if output:
        check_output(output, TABLE_EXTENSIONS, inputs=[vocab, terms])
    label, rows, stated = open_terms(terms, folder, implied=False, language=language)
    texts, language = list(rows), language or stated
    rankers = open_rankers(model, folder)
    source = vocabulary_source(vocab, folder, language=language, base=base)
    name = source.entry.name
    hierarchy = open_hierarchy(
        source, folder, language, [*texts, *(row.concept("").definition for row in rows.values())]
    )
    if not language and hierarchy.language:
        log.info(
            "The terms are taken to be in the language %r. If they are not, give --language.",
            hierarchy.language,
        )
    if not hierarchy.links and has_links(terms, folder):
        raise KgtoolError(
            f"{name} has no hierarchy, and {label} has one. Give the vocabulary first, then the new terms."
        )
    target = link_terms(
        texts, source, default_name=name, language=hierarchy.language, base=base, folder=folder
    )
    embedder = open_encoder(encoder, language=target.language)
    settings = {"language": target.language, "base": target.base, "curated_view": digest_of(hierarchy)}
    judge = LargeModel(open_llm(llm)) if llm else None
    settings |= llm_parameters(judge.provenance(PLACEMENT)) if judge else {}
    job = Job(
        task="extension",
        target=name,
        inputs={f"{label} (list)" if label == name else label: digest_of(rows), name: target.digest},
        parameters=rankers.provenance | embedder.provenance | settings,
    )

    def predict(_: Sequence[list[str]]) -> Iterator[Prediction]:
        new = [row.concept(text) for text, row in rows.items()]
        placer = Placer(
            hierarchy, embedder, rankers, defined=2 * sum(bool(each.definition) for each in new) >= len(new)
        )
        placings = placer.place(new, [row.parents for row in rows.values()], judge)
        concepts = [*hierarchy.concepts, *new]
        for (term, row), placing in zip(rows.items(), placings, strict=True):
            yield from _predictions(term, row, placing, concepts, target)

    entry = record_run(folder, job, [texts], predict, name=run, target=source)
    placements = _stored_placements(entry, texts, folder)
    if output:
        table = (
            (each.term, parent.concept, parent.label, parent.rank, parent.score)
            for each in placements
            for parent in each.parents
        )
        write_table(Path(output), ["term", "parent", "parent_label", "rank", "score"], table)
    return Extension(entry, placements)


def _predictions(
    term: str, row: Row, placing: Placing, concepts: list[Concept], target: Target
) -> Iterator[Prediction]:
    node, (verdict, parents, synonym) = term_node(term), placing
    context = (*target.terms[term], Triple(node, KG.verdict, Literal(verdict)))
    # A new concept comes with all that its row says.
    described = tuple(
        Operation(
            Triple(node, role, text if text.language else Literal(text.value, language=target.language))
        )
        for role, text in row.texts
    )

    def state(triple: Triple, guess: Guess, rank: int, chosen: bool) -> Prediction:
        other = concepts[guess.concept]
        return Prediction(
            triple,
            guess.score,
            guess.evidence,
            rank,
            companions=described if triple.predicate == SKOS.broader and verdict != "known" else (),
            details=(
                (KG.first, node),
                (KG.second, term_node(other.label or other.name)),
                *([(KG.droppedBecause, Literal("it is already there"))] if verdict == "known" else []),
                *([] if chosen else [(KG.alternative, Literal(True))]),
            ),
            context=(*context, *(describe_term(other.label) if other.node else target.terms[other.name])),
        )

    if synonym:
        same = concepts[synonym.concept]
        triple = Triple(node, KG.synonym, same.iri)
        if not same.translated and verdict != "known":
            triple = Triple(same.iri, SKOS.prefLabel, Literal(term, language=target.language))
        yield state(triple, synonym, 1, verdict == "synonym")
    for rank, parent in enumerate(parents, 1):
        above = concepts[parent.concept]
        triple = Triple(node, SKOS.broader, above.iri)
        yield state(triple, parent, rank, (verdict, rank) == ("parent", 1))
    if synonym and verdict in ("known", "synonym"):
        # The rest of the row is offered for the concept that the term names.
        same = concepts[synonym.concept]
        had = set(map(folded, (same.label, same.definition, *same.synonyms, *same.translations)))
        for (_, role, text), _ in described:
            if folded(text_of(text)) not in had:
                offered = Triple(same.iri, role, text)
                yield Prediction(
                    offered, None, f"From the row of {term!r}", details=((KG.alternative, Literal(True)),)
                )


def _stored_placements(run: Entry, terms: list[str], folder: StoreFolder) -> list[Placement]:
    """Read back from the store, which also has what an earlier, stopped attempt predicted."""
    verdicts: dict[str, Verdict] = {}
    found: dict[tuple[str, bool], list[Candidate]] = defaultdict(list)
    with folder.read() as snapshot:
        for row in snapshot.graph(run).select("taxonomy/placements"):
            term, verdict, relation, concept, label, rank, score, evidence, number = row
            verdicts[term.value] = verdict.value
            found[term.value, relation == SKOS.broader].append(
                Candidate(
                    concept.value,
                    label.value,
                    int(rank.value),
                    float(score.value),
                    evidence.value,
                    int(number.value),
                )
            )
    return [
        Placement(term, verdicts[term], found[term, True], next(iter(found[term, False]), None))
        for term in terms
    ]
