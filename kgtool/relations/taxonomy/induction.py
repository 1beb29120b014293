"""From bare terms to a hierarchy: merge synonyms, score likely links, and choose among them as a whole."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgtool.models.encoders import Encoder
from kgtool.models.large_model import LargeModel
from kgtool.relations.lexical import wording
from kgtool.relations.taxonomy.boosted_trees import Ranker, TreeClassifier
from kgtool.relations.taxonomy.decoder import choose_links, group_synonyms
from kgtool.relations.taxonomy.features import FeatureExtractor
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy, Link
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.questions import Questions
from kgtool.relations.taxonomy.rankers import Rankers
from kgtool.relations.taxonomy.second_opinion import ask_about, revised
from kgtool.relations.taxonomy.synonyms import LIKELY, Guess, find_synonyms
from kgtool.relations.verdicts import PairClassifier
from kgtool.terms import folded, spelling_key

_WORTH_KEEPING = 0.02
_CANDIDATES_SHOWN = 5
#: What stands between a heading and its subdivision: `Jupiter, rings`, `stars: binaries`, `Rivers -- Spain`.
_SUBDIVISION = re.compile(r",\s+|:\s+|\s*(?:--|—)\s*|\s[-–>]\s")
_ENUMERATION = re.compile(r",.*\s(?:and|or|und|oder|et|&)\s")
_UNDER_ITS_HEADING = 0.9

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
    """Terms go by their places in the list, and the groups follow them."""

    #: One of each spelling.
    distinct: list[int]
    #: Each term that is not a concept itself, and the one that it is another name for.
    synonyms: list[tuple[int, Guess]]
    links: list[Attachment]
    #: The names of concepts that a large model added, to group terms.
    groups: list[str]


def arrange(
    texts: Sequence[str],
    language: str,
    encoder: Encoder,
    rankers: Rankers,
    settled: Settled,
    llm: PairClassifier | LargeModel | None,
) -> Arrangement:
    def index_of(terms: list[int]) -> ConceptIndex:
        # In natural order, `Anemia, hemolytic` ends with its head word like any other term.
        names = (" ".join(reversed(_subdivided(texts[term]))) for term in terms)
        return ConceptIndex(Hierarchy([Concept(name) for name in names], language), encoder)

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
    if len(terms) < 2:
        return Arrangement(sorted(spellings.values()), synonyms, [], [])
    extractor, listed = (
        FeatureExtractor(index_of(terms)),
        Hierarchy([Concept(texts[term]) for term in terms], language),
    )
    scores, reasons = _scored(extractor, rankers.in_list), dict[Link, str]()
    # Subdivisions of one heading are siblings, whether or not the heading is in the list.
    above = [[*map(folded, _subdivided(name)[:-1])] for name in listed.names]
    scores = {(a, b): score for (a, b), score in scores.items() if not above[a] or above[a] != above[b]}
    for child, heading in _headings(listed):
        scores[child, heading], reasons[child, heading] = _UNDER_ITS_HEADING, "subdivides that heading"
    groups: list[str] = []
    if isinstance(llm, LargeModel):
        scores, judged, groups = _judged(listed, scores, llm, taken=set(map(folded, texts)))
        reasons |= judged
    elif llm:
        scores |= revised(scores, ask_about(listed.names, scores, llm))
    terms += range(len(texts), len(texts) + len(groups))
    scores |= _decided(settled.links, terms)
    links = [
        Attachment(
            terms[child],
            Guess(
                terms[parent],
                scores[child, parent],
                reasons.get((child, parent)) or extractor.explain(extractor.index.names, child, parent),
            ),
            conflict,
        )
        for (child, parent), conflict in _chosen([*listed.names, *groups], scores)
    ]
    return Arrangement(sorted(spellings.values()), synonyms, links, groups)


def _subdivided(text: str) -> list[str]:
    return (
        [text] if _ENUMERATION.search(text) else [part for part in _SUBDIVISION.split(text) if part] or [text]
    )


def _headings(listed: Hierarchy) -> Iterator[Link]:
    """Each keyword, with its longest start that is a term too. `Jupiter, general` stands for `Jupiter`."""

    def key(parts: list[str]) -> tuple[str, ...]:
        return tuple(wording(part, listed.language).key for part in parts if folded(part) != "general")

    keys = [key(_subdivided(name)) for name in listed.names]
    places = {each: at for at, each in reversed([*enumerate(keys)])}
    for child, own in enumerate(keys):
        if starts := [own[:end] for end in range(1, len(own)) if own[:end] in places]:
            yield child, places[starts[-1]]


def _merged(
    index: ConceptIndex, terms: list[int], judge: TreeClassifier, settled: dict[Link, bool]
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


def _scored(extractor: FeatureExtractor, ranker: Ranker) -> dict[Link, float]:
    index = extractor.index
    log.info("Scoring the candidate parents of %s terms", f"{len(index):,}")
    scores: dict[Link, float] = {}
    done = 0
    for block in extractor.blocks(index.names, np.arange(len(index))):
        chances = ranker(block)
        for row, column in np.argwhere(chances >= _WORTH_KEEPING).tolist():
            scores[done + row, int(block.concepts[row, column])] = float(chances[row, column])
        done += len(chances)
    return scores


def _judged(
    listed: Hierarchy, scores: dict[Link, float], judge: LargeModel, taken: set[str]
) -> tuple[dict[Link, float], dict[Link, str], list[str]]:
    """The scores with a large model's links in place of the ranker's, its reasons, and the groups it adds."""
    candidates = defaultdict(list)
    for child, parent in sorted(scores, key=lambda link: (-scores[link], link)):
        candidates[child].append(parent)
    questions = Questions(listed)
    asked = [
        questions.parent_in_list(term, candidates[term][:_CANDIDATES_SHOWN]) for term in range(len(listed))
    ]
    answers = judge.ask(asked)
    members = defaultdict(list)
    for term, answer in enumerate(answers):
        if answer.verdict == "group" and answer.names and folded(answer.names[0]) not in taken:
            members[folded(answer.names[0])].append(term)
    found = {link: (score, "") for link, score in scores.items() if answers[link[0]].verdict is None}
    parents = {term: answer.choices for term, answer in enumerate(answers) if answer.verdict != "top"}
    groups: list[str] = []
    # A group of one would group nothing.
    for terms in (each for each in members.values() if len(each) > 1):
        group, first = len(listed) + len(groups), answers[terms[0]]
        groups.append(first.names[0])
        parents |= dict.fromkeys(terms, (group,))
        found |= {
            (group, above): (first.confidence, first.reason or "groups terms") for above in first.choices
        }
    for term, chosen in parents.items():
        answer = answers[term]
        shares = answer.confidence, (1 - answer.confidence) / 2
        found |= {
            (term, parent): (share, answer.reason or "no reason given")
            for parent, share in zip(chosen, shares, strict=False)
        }
    return (
        {link: each[0] for link, each in found.items()},
        {link: each[1] for link, each in found.items()},
        groups,
    )


def _chosen(names: list[str], scores: dict[Link, float]) -> list[tuple[Link, str]]:
    """The hierarchy's links, and those that were given up, each with its conflict."""
    choice = choose_links(len(names), scores)
    conflicts = dict.fromkeys(choice.kept, "")
    for conflict, paths in (("would close a cycle with", choice.cyclic), ("follows from", choice.redundant)):
        conflicts |= {
            link: f"{conflict} {' < '.join(names[at] for at in path)}" for link, path in paths.items()
        }
    return sorted(
        conflicts.items(), key=lambda each: (each[0][0], bool(each[1]), -scores[each[0]], each[0][1])
    )


def _decided(settled: dict[Link, bool], terms: list[int]) -> list[tuple[Link, float]]:
    """The decisions among `terms`, by their places in it, as scores."""
    place = {term: at for at, term in enumerate(terms)}
    among = [(one, other) for one, other in settled if one in place and other in place]
    return [((place[one], place[other]), float(settled[one, other])) for one, other in among]
