"""Learning the general rankers from vocabularies, by taking parts of them as lists and small hierarchies."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike as AnyPath
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, as_stated, one_or_more
from kgtool.models.encoders import Encoder, Vectors, open_encoder
from kgtool.relations.taxonomy.boosted_trees import Ranker, TreeClassifier, Truth
from kgtool.relations.taxonomy.features import FeatureExtractor
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy
from kgtool.relations.taxonomy.hierarchy_audit import fit_link_classifier, link_samples
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.inputs import open_hierarchy
from kgtool.relations.taxonomy.rankers import ENOUGH_TO_LEARN, TASK, Rankers
from kgtool.relations.taxonomy.synonyms import SYNONYM_SHARE, close_labels, match_rows
from kgtool.relations.taxonomy.term_vectors import unit
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model
from kgtool.terms import folded

_FIELD_SIZE = 550
#: Of each vocabulary in each language, about so many concepts are learnt from.
_MOST_CONCEPTS = 6000
_SMALL_PARTS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingReport:
    """What the vocabularies held, counted once for each language that they were read in."""

    model: str
    languages: list[str]
    concepts: int
    links: int
    synonyms: int


def train(
    vocabs: "GraphInput | Sequence[GraphInput]",
    *,
    model: str,
    languages: str | Sequence[str] = (),
    encoder: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> TrainingReport:
    """Save rankers for `build`, for synonyms and for small vocabularies as `model`, a name or a folder.

    Each vocabulary is read in every one of `languages` that it has; by default, in its commonest.
    """
    vocabs = as_stated(vocabs, from_format, encoding)
    folder = StoreFolder(store)
    check_destination(folder, model, TASK)
    sources = one_or_more(vocabs)
    random = np.random.default_rng(0)
    in_list, in_hierarchy, links, synonyms, encoders = [], [], [], [], set()
    read = list(_readings(sources, one_or_more(languages), folder))
    for hierarchy in read:
        log.info("Learning from %s concepts in %s", f"{len(hierarchy):,}", hierarchy.language)
        embedder = open_encoder(encoder, language=hierarchy.language)
        encoders.add(embedder.provenance["encoder"])
        synonyms.append(_synonym_examples(hierarchy, embedder, random))
        for part in [*_fields(hierarchy, embedder, random), *_small_parts(hierarchy, random)]:
            bare = Hierarchy([Concept(name) for name in part.names], part.language)
            everyone = np.arange(len(part))
            candidates = FeatureExtractor(ConceptIndex(bare, embedder)).concepts(everyone)
            in_list.append((candidates, candidates.truth(part, everyone)))
            if part.links and len(part) < _FIELD_SIZE:
                sample = next(link_samples(FeatureExtractor(ConceptIndex(part, embedder))))
                links.append(sample.examples(np.ones(len(sample.concepts), bool)))
                new = np.array([not part.children(concept) for concept in sample.concepts])
                in_hierarchy.append(
                    (sample.shortlist[new], sample.shortlist.truth(part, sample.concepts)[new])
                )
    if sum(truth.sum() for _, truth in in_hierarchy) < ENOUGH_TO_LEARN:
        raise KgtoolError("These vocabularies have too few links to learn from. Give about 500 or more.")
    rows, truth = (np.concatenate(each) for each in zip(*synonyms, strict=True))
    rankers = Rankers(
        Ranker.fit(in_list, general=True),
        Ranker.fit(in_hierarchy, general=True),
        fit_link_classifier(*(np.vstack(each) for each in zip(*links, strict=True)), rounds=100),
        TreeClassifier.fit(
            rows, truth, rounds=150, leaves=8, learning_rate=0.1, min_samples_leaf=15, l2_regularization=3
        ),
    )
    provenance = {"sources": ", ".join(map(_name, sources)), "encoders": ", ".join(sorted(encoders))}
    with new_model(folder, model, TASK, provenance) as destination:
        rankers.save(destination)
    return TrainingReport(
        model,
        sorted({each.language for each in read}),
        sum(map(len, read)),
        sum(len(each.links) for each in read),
        sum(len(concept.synonyms) for each in read for concept in each.concepts),
    )


def _readings(
    sources: "list[GraphInput]", languages: Sequence[str], folder: StoreFolder
) -> Iterator[Hierarchy]:
    for source in sources:
        seen: set[str] = set()
        has_any = False
        for language in languages or [""]:
            hierarchy = open_hierarchy(source, folder, language)
            if not any(each.translated for each in hierarchy.concepts):
                continue
            has_any = True
            # A language that few concepts have falls back on labels that were read already.
            if len((names := set(hierarchy.names)) - seen) > max(1, len(names) / 2):
                seen |= names
                # A label that starts with a notation heads a class of a classification, and is no term.
                terms = {
                    folded(each.name): at
                    for at, each in enumerate(hierarchy.concepts)
                    if each.name == each.label
                }
                yield hierarchy.only(sorted(terms.values())) if len(terms) > len(names) / 2 else hierarchy
        if not has_any:
            raise KgtoolError(f"{_name(source)} has no preferred label in {' or '.join(languages)}.")


def _name(source: GraphInput) -> str:
    return Path(source).name if isinstance(source, str | AnyPath) else "graph"


def _fields(hierarchy: Hierarchy, encoder: Encoder, random: np.random.Generator) -> Iterator[Hierarchy]:
    """Lists as people bring them: whole branches on neighbouring subjects."""
    tops = [at for at in range(len(hierarchy)) if hierarchy.children(at) and not hierarchy.parents(at)]
    if not tops:
        return
    branches, meaning = (
        [sorted(hierarchy.descendants(top) | {top}) for top in tops],
        encoder.encode(hierarchy.names),
    )
    count = min(len(tops), 1 + len(hierarchy) // _FIELD_SIZE)
    centres = unit(np.array([meaning[branch].mean(axis=0) for branch in branches]))
    with threadpool_limits(1, "openmp"):  # On macOS, its OpenMP threads can crash beside PyTorch's.
        field_of = KMeans(count, n_init=1, random_state=0).fit_predict(centres)
    left = _MOST_CONCEPTS
    for field in random.permutation(count):
        members = {
            at for branch, own in zip(branches, field_of, strict=True) if own == field for at in branch
        }
        if len(members) > 1 and left > 1:
            yield hierarchy.only(sorted(members, key=lambda at: (len(hierarchy.ancestors(at)), at))[:left])
            left -= len(members)


def _small_parts(hierarchy: Hierarchy, random: np.random.Generator) -> Iterator[Hierarchy]:
    """Small branches with a few strangers among them, and a few strangers alone."""
    parents = random.permutation(sorted({parent for _, parent in hierarchy.links})).tolist()
    for number, top in enumerate(parents[:_SMALL_PARTS]):
        strangers = set(random.integers(len(hierarchy), size=number % 5).tolist())
        for members in (hierarchy.descendants(top) | {top} | strangers, strangers):
            if 1 < len(members) < _FIELD_SIZE / 4:
                yield hierarchy.only(sorted(members))


def _synonym_examples(
    hierarchy: Hierarchy, encoder: Encoder, random: np.random.Generator
) -> tuple[Vectors, Truth]:
    """Alternative labels, and names (which are nobody's synonyms), against the names close to them."""
    concepts = [replace(concept, synonyms=(), definition="") for concept in hierarchy.concepts]
    index = ConceptIndex(Hierarchy(concepts, hierarchy.language), encoder)
    labels = [(at, text) for at, concept in enumerate(hierarchy.concepts) for text in concept.synonyms[:3]]
    wanted = round(len(hierarchy) * SYNONYM_SHARE / (1 - SYNONYM_SHARE))
    drawn = [labels[at] for at in random.permutation(len(labels))[:wanted]]
    terms = index.reader.read([text for _, text in drawn]) + index.names
    own = np.concatenate([np.full(len(drawn), -1), np.arange(len(index))])
    matches = list(close_labels(index, terms, own))
    truth = [match.term < len(drawn) and drawn[match.term][0] == match.concept for match in matches]
    return match_rows(matches), np.array(truth)
