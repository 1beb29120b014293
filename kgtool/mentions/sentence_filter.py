"""The cheap first look at a sentence: a linear model over its words, which lets few mentions slip."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from kgtool.mentions.lexicon import CACHED_WORDS, Lexicon


def gate_features(text: str, lexicon: Lexicon) -> list[str]:
    word = lexicon.word(text)
    features = [f"={word.token}", f"{word.family} {word.shape[:4]}", f"cluster {word.cluster}"]
    if standing := lexicon.standing(word.lower, text):
        features.append(f"name {standing} {word.family}")
    return features


class Gate:
    def __init__(self, weights: Mapping[str, int], lexicon: Lexicon) -> None:
        """Weights are thousandths, whose sum is the same in any order. The empty feature is the bias."""
        self.weights = weights
        self._values, numbers = list(weights.values()), {name: at for at, name in enumerate(weights)}
        # As numbers, which make sets faster than strings do.
        self._features = lru_cache(4 * CACHED_WORDS)(
            lambda word: [numbers[each] for each in gate_features(word, lexicon) if each in numbers]
        )

    def score(self, words: Iterable[str]) -> float:
        """The log-odds that the sentence names software."""
        features = set().union(*map(self._features, words))
        return sum(map(self._values.__getitem__, features), self.weights[""]) / 1000
