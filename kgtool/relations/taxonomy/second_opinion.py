"""A language model reads the few links that the ranker is least sure of."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from scipy.special import expit, logit

from kgtool.models.cache import recall, remember
from kgtool.relations.taxonomy.hierarchy import Link
from kgtool.relations.verdicts import PairClassifier
from kgtool.terms import Pair, Relation

#: The model reads no more pairs than this for each term of the list, which bounds the time.
_PAIRS_PER_TERM = 1.5
_RIVALS = 3
_SURE, _HOPELESS = 0.6, 0.04
# A link's log-odds move by _WEIGHT times the logarithm of the model's probability over _NEUTRAL.
_WEIGHT, _NEUTRAL = 0.6, 0.4
_BATCH = 240

log = logging.getLogger(__name__)


def ask_about(
    names: Sequence[str], scores: Mapping[Link, float], classifier: PairClassifier
) -> dict[Link, float]:
    """The model's probability for each doubtful link: the best few of a term that has no sure parent."""
    rivals: dict[int, list[Link]] = defaultdict(list)
    for link in sorted(scores, key=lambda link: (-scores[link], link)):
        if scores[link] >= _HOPELESS and len(rivals[link[0]]) < _RIVALS:
            rivals[link[0]].append(link)
    doubtful = [links for links in rivals.values() if links and scores[links[0]] < _SURE]
    # Most is to be won where the runners-up are strong.
    doubtful.sort(key=lambda links: -sum(scores[link] for link in links[1:]))
    asked = [link for links in doubtful for link in links][: math.ceil(_PAIRS_PER_TERM * len(names))]
    answers = _probabilities([Pair(names[child], names[parent]) for child, parent in asked], classifier)
    return dict(zip(asked, answers, strict=True))


def revised(score: float, opinion: float) -> float:
    return float(expit(logit(score) + _WEIGHT * math.log(max(opinion, 1e-3) / _NEUTRAL)))


def _probabilities(pairs: list[Pair], classifier: PairClassifier) -> Iterator[float]:
    """Each batch is cached, so that a job that was stopped does not ask again."""
    for start in range(0, len(pairs), _BATCH):
        batch = pairs[start : start + _BATCH]
        key = repr((sorted(classifier.provenance.items()), batch))
        if not (answers := recall("opinions", key)):
            log.info("Asking the language model: %s of %s links", f"{start:,}", f"{len(pairs):,}")
            # A strategy that gives only a word is taken to be right three times in four.
            by_word = {None: _NEUTRAL, Relation.NARROWER: 0.75}
            chances = [
                float(each.probabilities[Relation.NARROWER])
                if each.probabilities
                else by_word.get(each.relation, 0.25)
                for each in classifier.classify(batch)
            ]
            remember("opinions", key, answers := json.dumps(chances).encode())
        yield from json.loads(answers)
