"""What a model makes of pairs under the short prompt, as numbers by pair, direction and channel."""

from collections.abc import Sequence

import numpy as np

from kgtool.models.protocol import Floats, LanguageModel, LocalModel
from kgtool.relations.short_prompt import ANSWERS, PREFIX, suffix
from kgtool.terms import Pair


def state_features(model: LocalModel, layers: Sequence[int], pairs: Sequence[Pair]) -> Floats:
    """The last token's states, each scaled to unit mean square, with the layers side by side."""
    states = model.hidden_states(PREFIX, _both_ways(pairs), layers)
    scaled: Floats = states / np.sqrt(np.square(states).mean(axis=-1, keepdims=True))
    return scaled.reshape(len(pairs), 2, -1)


def option_features(model: LanguageModel, pairs: Sequence[Pair]) -> Floats:
    """The four answers' log-probabilities, less their mean. NaN where a server listed none of them."""
    scores = model.score_options(PREFIX, _both_ways(pairs), list(ANSWERS.values()))
    centred: Floats = scores - scores.mean(axis=1, keepdims=True)
    return centred.reshape(len(pairs), 2, -1)


def _both_ways(pairs: Sequence[Pair]) -> list[str]:
    return [
        suffix(*terms)
        for pair in pairs
        for terms in ((pair.subject, pair.object), (pair.object, pair.subject))
    ]
