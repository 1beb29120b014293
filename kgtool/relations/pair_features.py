"""What can be told of a pair without a language model: its terms' vectors, and their wording."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from kgtool.models.encoders import Encoder
from kgtool.models.protocol import Floats
from kgtool.relations.lexical import Wording, compare, wording
from kgtool.terms import Pair

#: Raised whenever a feature changes its meaning, since a trained model is then of no use.
FEATURES_VERSION = 1
_SIMILARITY_STEPS = np.linspace(0.1, 0.9, 5, dtype=np.float32)


@dataclass(frozen=True)
class PairFeatures:
    #: By pair, term and channel.
    vectors: Floats
    #: By pair, direction (as given, then swapped) and measure.
    measures: Floats


def pair_features(pairs: Sequence[Pair], encoder: Encoder, language: str) -> PairFeatures:
    """The terms must be plain (see `plain_term`)."""
    terms = [term for pair in pairs for term in (pair.subject, pair.object)]
    vectors = encoder.encode(terms).reshape(len(pairs), 2, -1)
    worded = [(wording(pair.subject, language), wording(pair.object, language)) for pair in pairs]
    lexical = np.array([[_measures(a, b), _measures(b, a)] for a, b in worded], dtype=np.float32)
    similarity = (vectors[:, 0] * vectors[:, 1]).sum(axis=1)[:, None, None]
    steps = np.tanh(5 * (similarity - _SIMILARITY_STEPS)).repeat(2, axis=1)
    return PairFeatures(vectors, np.concatenate([lexical, steps], axis=2))


def _measures(term: Wording, other: Wording) -> list[float]:
    mine, theirs = set(term.stems), set(other.stems)
    own, foreign = (" ".join(sorted(stems)) for stems in (mine - theirs, theirs - mine))
    return [
        *compare(term, other),
        _may_abbreviate(term, other),
        _likeness(term.key, other.key),
        _likeness(own, foreign),
        min(len(mine - theirs), 3),
        mine < theirs,
        math.log(len(term.text)),
        math.log1p(len(term.words)),
        len(term.words) == 1,
        len(term.key) <= 5,
        bool(term.conjuncts),
        bool(term.qualifier),
        term.text.endswith("s"),
        bool(re.search(r"\d", term.text)),
        "-" in term.text,
    ]


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def _may_abbreviate(short: Wording, long: Wording) -> bool:
    """Whether a word of `short` spells the initials of words that only `long` has. It needs no capitals."""
    own = [word for word in long.words if word not in short.words]
    initials = {"".join(word[0] for word in own if len(word) > least) for least in (0, 2, 3)}
    words = [word for word in short.words if word not in long.words]
    spellings = {form for word in (*words, "".join(words)) for form in (word, word.removesuffix("s"))}
    return any(len(each) > 1 for each in initials & spellings)
