"""What a model makes of pairs under the short prompt, as numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from kgtool.models.protocol import Floats, LanguageModel, LocalModel
from kgtool.parallel import in_batches
from kgtool.progress import Progress
from kgtool.relations.short_prompt import ANSWERS, PREFIX, suffix
from kgtool.terms import Pair

#: Reads each pair in the order given. The result is by pair and channel.
Reader = Callable[[Sequence[Pair]], Floats]

_BATCH = 64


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
    """What a head is fitted on: by pair, direction (as given, then swapped) and channel."""
    progress, batches = Progress("Pairs read to fit a head for the language model", len(pairs)), []
    for batch in in_batches(pairs, _BATCH):
        batches.append(read([each for pair in batch for each in (pair, Pair(pair.object, pair.subject))]))
        progress.add(len(batch))
    return np.concatenate(batches).reshape(len(pairs), 2, -1)
