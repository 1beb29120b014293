"""Terms as vectors, of their meaning and of their spelling, and as words that can be looked up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from kgtool.models.encoders import Encoder, Vectors
from kgtool.relations.lexical import Wording, wording

Indices = NDArray[np.intp]

_MEANING_SHARE = 0.7
_SPELLING_WIDTH = 1024
_NGRAM_BUCKETS = 2**18
# What these have in common is the encoder's own bias. Without it, unrelated terms have a cosine near 0 under
# any encoder, and not 0.1 under one and 0.8 under another.
_UNRELATED = """Glaciers, Contract law, Violin, Protein folding, Railway stations, Poetry, Inflation,
Algebra, Bees,
Welding, Medieval history, Databases, Football, Vaccines, Bread, Elections, Telescopes, Pottery, Fisheries,
Grammar, Solvents, Tourism, Sleep, Bridges, Religion, Cotton, Radio, Childhood, Deserts, Insurance"""


@dataclass(frozen=True)
class Terms:
    meaning: Vectors
    spelling: Vectors
    wordings: Sequence[Wording]

    def __len__(self) -> int:
        return len(self.wordings)

    def __add__(self, other: "Terms") -> "Terms":
        meaning, spelling = (
            np.vstack([self.meaning, other.meaning]),
            np.vstack([self.spelling, other.spelling]),
        )
        return Terms(meaning, spelling, [*self.wordings, *other.wordings])

    def take(self, places: Indices) -> "Terms":
        return Terms(self.meaning[places], self.spelling[places], [self.wordings[at] for at in places])


class TermReader:
    """Weighs letter sequences by how rare they are among `names`, the terms that others are compared with."""

    def __init__(self, encoder: Encoder, language: str, names: Sequence[str]) -> None:
        self._encoder, self._language = encoder, language
        self._bias = encoder.encode([term.strip() for term in _UNRELATED.split(",")]).mean(axis=0)
        self._ngrams = HashingVectorizer(
            analyzer="char_wb",
            ngram_range=(3, 5),
            n_features=_NGRAM_BUCKETS,
            binary=True,
            norm=None,
            dtype=np.float32,
        )
        counts = np.bincount(self._ngrams.transform(names).indices, minlength=_NGRAM_BUCKETS)
        rarity = np.log((len(names) + 10) / (counts + 1))
        # Folded into few columns with random signs, which keeps cosines and makes every product a dense one.
        buckets = np.arange(_NGRAM_BUCKETS)
        signed = np.where(buckets // _SPELLING_WIDTH % 2, rarity, -rarity).astype(np.float32)
        self._folding = sparse.csr_array((signed, (buckets, buckets % _SPELLING_WIDTH)))

    def read(self, texts: Sequence[str]) -> Terms:
        return Terms(self.meanings(texts), self.spell(texts), [self.wording(text) for text in texts])

    def blend(self, terms: Terms, texts: Sequence[tuple[int, str, float]]) -> Terms:
        """Each text, with its term's place and its weight, joins that term's meaning."""
        meaning = terms.meaning.copy()
        for (at, _, weight), vector in zip(texts, self.meanings([each[1] for each in texts]), strict=True):
            meaning[at] += weight * vector
        return Terms(unit(meaning), terms.spelling, terms.wordings)

    def meanings(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encoder.encode(texts) if texts else np.zeros((0, len(self._bias)), np.float32)
        return unit(vectors - self._bias)

    def wording(self, text: str) -> Wording:
        return wording(text, self._language)

    def spell(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, _SPELLING_WIDTH), np.float32)
        return unit((self._ngrams.transform(texts) @ self._folding).toarray())


def joined(meaning: Vectors, spelling: Vectors) -> Vectors:
    """Vectors whose product is the `likeness` of their parts' products."""
    return np.hstack([meaning * _MEANING_SHARE**0.5, spelling * (1 - _MEANING_SHARE) ** 0.5])


def likeness(meaning: Vectors, spelling: Vectors) -> Vectors:
    return _MEANING_SHARE * meaning + (1 - _MEANING_SHARE) * spelling


def unit(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return scaled


def top(scores: Vectors, count: int) -> Indices:
    """The columns of each row's highest scores, highest first; fewer if the rows are shorter."""
    count = min(count, scores.shape[1])
    best = np.argpartition(scores, -count, axis=1)[:, -count:]
    return np.take_along_axis(best, np.argsort(-pick(scores, best), axis=1, kind="stable"), axis=1)


def pick(scores: Vectors, columns: Indices) -> Vectors:
    return np.take_along_axis(scores, columns, axis=1)


def incidence(pairs: Sequence[tuple[int, int]], shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with a one at each (row, column)."""
    rows, columns = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def best_among(members: sparse.csr_array, scores: Vectors, columns: Indices) -> Vectors:
    """For each of a row's `columns`, the row's highest score among that column's `members`; 0 for none."""
    groups = members[columns.ravel()]
    sizes = np.diff(groups.indptr)
    best = np.zeros(columns.size, np.float32)
    if groups.nnz:
        rows = np.repeat(np.arange(columns.size) // columns.shape[1], sizes)
        best[sizes > 0] = np.maximum.reduceat(scores[rows, groups.indices], groups.indptr[:-1][sizes > 0])
    return best.reshape(columns.shape)
