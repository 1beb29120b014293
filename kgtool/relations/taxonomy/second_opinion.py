"""A language model reads the few links that the ranker is least sure of."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from kgtool.models.reply_cache import kept_replies
from kgtool.progress import Progress
from kgtool.relations.taxonomy.hierarchy import Link
from kgtool.relations.verdicts import PairClassifier
from kgtool.terms import Pair, Relation

#: The model reads no more pairs than this for each term of the list, which bounds the time.
_PAIRS_PER_TERM = 2
_RIVALS = 3
_HOPELESS, _SURE, _SUREST = 0.02, 0.6, 0.9
#: The power to which the model's probability is raised: its vote counts for less than the ranker's.
_WEIGHT = 0.6
_BATCH = 240
_QUESTION = "whether the second is a parent of the first"


def ask_about(
    names: Sequence[str], scores: Mapping[Link, float], classifier: PairClassifier
) -> dict[Link, float]:
    """The model's probability for each doubtful link: the best few of a term that has no sure parent."""
    rivals: dict[int, list[Link]] = defaultdict(list)
    for link in sorted(scores, key=lambda link: (-scores[link], link)):
        if scores[link] >= _HOPELESS and len(rivals[link[0]]) < _RIVALS:
            rivals[link[0]].append(link)
    doubtful = [links for links in rivals.values() if len(links) > 1 and scores[links[0]] < _SURE]
    # Most is to be won where the runners-up are strong.
    doubtful.sort(key=lambda links: -sum(scores[link] for link in links[1:]))
    asked = [link for links in doubtful for link in links][: math.ceil(_PAIRS_PER_TERM * len(names))]
    answers = _probabilities(
        [json.dumps([names[child], names[parent]]) for child, parent in asked], classifier
    )
    opinions = dict(zip(asked, answers, strict=True))
    # Rivals share out their scores, so an answer that could not be read leaves all of them as they were.
    unread = {child for (child, _), opinion in opinions.items() if opinion is None}
    return {link: each for link, each in opinions.items() if each is not None and link[0] not in unread}


def revised(scores: Mapping[Link, float], opinions: Mapping[Link, float]) -> dict[Link, float]:
    """Each term's rivals share out their scores anew. Their sum, the chance that one is right, stays."""
    weighed = {link: scores[link] * max(opinion, 1e-4) ** _WEIGHT for link, opinion in opinions.items()}
    before: dict[int, float] = defaultdict(float)
    after: dict[int, float] = defaultdict(float)
    for link in opinions:
        before[link[0]] += scores[link]
        after[link[0]] += weighed[link]
    return {link: min(_SUREST, each * before[link[0]] / after[link[0]]) for link, each in weighed.items()}


def _probabilities(pairs: list[str], classifier: PairClassifier) -> list[float | None]:
    """Each pair is given as JSON. Answers are kept, so that a job that was stopped does not ask again."""
    progress = Progress("Links put to the language model", len(pairs))

    def ask(some: list[str]) -> list[float | None]:
        verdicts = classifier.classify([Pair(*json.loads(pair)) for pair in some])
        progress.add(len(some))
        return [each.probabilities[Relation.NARROWER] if each.probabilities else None for each in verdicts]

    return kept_replies(classifier, _QUESTION, pairs, ask, chunk=_BATCH)
