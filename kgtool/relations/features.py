"""What a model makes of pairs under the short prompt, as numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from kgtool.models.protocol import Floats, LanguageModel, LocalModel
from kgtool.relations.short_prompt import ANSWERS, PREFIX, suffix
from kgtool.terms import Pair

#: Reads each pair in the order given. The result is by pair and channel.
Reader = Callable[[Sequence[Pair]], Floats]


def read_states(model: LocalModel, layers: Sequence[int], pairs: Sequence[Pair]) -> Floats:
    """The last token's states, each scaled to unit mean square, with the layers side by side."""
    states = model.hidden_states(PREFIX, [suffix(pair.subject, pair.object) for pair in pairs], layers)
    return scaled(states).reshape(len(pairs), -1)


def scaled(states: Floats) -> Floats:
    unit: Floats = states / np.sqrt(np.square(states).mean(axis=-1, keepdims=True))
    return unit


def read_options(model: LanguageModel, pairs: Sequence[Pair]) -> Floats:
    """The four answers' log-probabilities, less their mean. NaN where a server listed none of them."""
    suffixes = [suffix(pair.subject, pair.object) for pair in pairs]
    scores = model.score_options(PREFIX, suffixes, list(ANSWERS.values()))
    centred: Floats = scores - scores.mean(axis=1, keepdims=True)
    return centred


def both_ways(read: Reader, pairs: Sequence[Pair]) -> Floats:
    """By pair, direction (as given, then swapped) and channel."""
    directed = [each for pair in pairs for each in (pair, Pair(pair.object, pair.subject))]
    return read(directed).reshape(len(pairs), 2, -1)
