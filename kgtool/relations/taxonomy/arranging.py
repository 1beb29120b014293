"""From bare terms to a hierarchy: merge synonyms, score likely links, and choose among them as a whole."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgtool.graphs.concepts import spelling_key
from kgtool.models.encoders import Encoder
from kgtool.relations.lexical import wording
from kgtool.relations.taxonomy.choosing import choose_links, group_synonyms
from kgtool.relations.taxonomy.features import Describer
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy, Link
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.learning import Judge, Ranker
from kgtool.relations.taxonomy.rankers import Rankers
from kgtool.relations.taxonomy.second_opinion import ask_about, revised
from kgtool.relations.taxonomy.synonyms import LIKELY, Guess, find_synonyms
from kgtool.relations.verdicts import PairClassifier

_WORTH_KEEPING = 0.02

log = logging.getLogger(__name__)


class Settled(NamedTuple):
    """What reviewers have accepted (True) or rejected. A pair of synonyms has the lower number first."""

    links: dict[Link, bool]
    synonyms: dict[Link, bool]


class Attachment(NamedTuple):
    term: int
    parent: Guess
    #: Empty for a link that is part of the hierarchy.
    dropped_because: str


@dataclass(frozen=True)
class Arrangement:
    """Terms go by their places in the list."""

    #: One of each spelling.
    distinct: list[int]
    #: Each term that is not a concept itself, and the one that it is another name for.
    synonyms: list[tuple[int, Guess]]
    links: list[Attachment]


def arrange(
    texts: Sequence[str],
    language: str,
    encoder: Encoder,
    rankers: Rankers,
    settled: Settled,
    classifier: PairClassifier | None,
) -> Arrangement:
    def index_of(terms: list[int]) -> ConceptIndex:
        return ConceptIndex(Hierarchy([Concept(texts[term]) for term in terms], language), encoder)

    def preference(term: int) -> tuple[bool, int, bool, int, str]:
        text, parts = texts[term], wording(texts[term], language)
        is_acronym = bool(parts.acronym) and len(parts.words) == 1
        return is_acronym, sum(map(str.isupper, text[1:])), text[0].islower(), -len(text), text

    spellings = {
        spelling_key(texts[term]): term for term in sorted(range(len(texts)), key=preference, reverse=True)
    }
    synonyms = [
        (term, Guess(spellings[spelling_key(text)], 1.0, "differs only in case"))
        for term, text in enumerate(texts)
        if spellings[spelling_key(text)] != term
    ]
    terms = sorted(spellings.values(), key=preference)
    synonyms += _merged(index_of(terms), terms, rankers.synonym, settled.synonyms)
    terms = sorted(set(terms) - {term for term, _ in synonyms})
    links = []
    if len(terms) > 1:
        links = list(_attached(Describer(index_of(terms)), terms, rankers.in_list, settled.links, classifier))
    return Arrangement(sorted(spellings.values()), synonyms, links)


def _merged(
    index: ConceptIndex, terms: list[int], judge: Judge, settled: dict[Link, bool]
) -> Iterator[tuple[int, Guess]]:
    """Each group of synonyms goes by the first of its `terms`."""
    found = {
        (min(one, other), max(one, other)): (score, evidence)
        for one, guesses in enumerate(find_synonyms(index, index.names, np.arange(len(index)), judge))
        for other, score, evidence in guesses
    }
    found |= {
        (min(pair), max(pair)): (score, "accepted in review") for pair, score in _decided(settled, terms)
    }
    for first, *others in group_synonyms(len(terms), {pair: each[0] for pair, each in found.items()}, LIKELY):
        yield from ((terms[other], Guess(terms[first], *found[first, other])) for other in others)


def _attached(
    describer: Describer,
    terms: list[int],
    ranker: Ranker,
    settled: dict[Link, bool],
    classifier: PairClassifier | None,
) -> Iterator[Attachment]:
    index, names = describer.index, describer.index.hierarchy.names
    log.info("Scoring the candidate parents of %s terms", f"{len(terms):,}")
    scores: dict[Link, float] = {}
    done = 0
    for block in describer.blocks(index.names, np.arange(len(index))):
        chances = ranker(block)
        for row, column in np.argwhere(chances >= _WORTH_KEEPING).tolist():
            scores[done + row, int(block.concepts[row, column])] = float(chances[row, column])
        done += len(chances)
    opinions = ask_about(names, scores, classifier) if classifier else {}
    scores |= revised(scores, opinions)
    scores |= _decided(settled, terms)

    choice = choose_links(len(terms), scores)
    reasons = dict.fromkeys(choice.kept, "")
    for conflict, paths in (("would close a cycle with", choice.cyclic), ("follows from", choice.redundant)):
        reasons |= {
            link: f"{conflict} {' < '.join(names[at] for at in path)}" for link, path in paths.items()
        }
    for link in sorted(reasons, key=lambda link: (link[0], bool(reasons[link]), -scores[link], link[1])):
        child, parent = link
        evidence = describer.explain(index.names, child, parent)
        if link in opinions:
            evidence += f"; language model {opinions[link]:.2f}"
        yield Attachment(terms[child], Guess(terms[parent], scores[link], evidence), reasons[link])


def _decided(settled: dict[Link, bool], terms: list[int]) -> list[tuple[Link, float]]:
    """The decisions among `terms`, by their places in it, as scores."""
    place = {term: at for at, term in enumerate(terms)}
    among = [(one, other) for one, other in settled if one in place and other in place]
    return [((place[one], place[other]), float(settled[one, other])) for one, other in among]
