"""A static encoder that has been tuned on a catalogue, and the vectors that it compares with a record."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import eye_array, hstack

from kgtool.formats.records.record import Record
from kgtool.subjects.analysis import Batch
from kgtool.subjects.arrays import Flags, Floats, Integers, Rows
from kgtool.subjects.corpus import Corpus, Lexicon, Query
from kgtool.subjects.encoder_training import embed, initial_vectors, offsets, tune, with_own_terms
from kgtool.subjects.sparse import scaled
from kgtool.subjects.tfidf import Space
from kgtool.subjects.vocabulary import Vocabulary
from kgtool.subjects.word_pieces import PieceSpace

_MIN_RECORDS, _MOST_PAIRS, _MOST_RUNS = 10, 150_000, 60_000
_ANCESTORS_WEIGHT = 0.5


@dataclass(frozen=True)
class Untuned:
    """What each tuning starts from."""

    space: PieceSpace
    pretrained: Floats
    #: Which columns of the text space are pairs of stems.
    is_pair: Flags
    #: Each subject's names together, in each space.
    names: dict[str, Rows]
    #: A term for each concept that has others below it, which it shares with them.
    branches: Rows

    @classmethod
    def prepare(
        cls, lexicon: Lexicon, vocabulary: Vocabulary, pretrained: Floats, ancestors: Rows
    ) -> "Untuned":
        text, title, pieces = lexicon.spaces
        assert isinstance(text, Space) and isinstance(pieces, PieceSpace)
        preferred = [[name for name in names if names[name]] or names for names in vocabulary.names]
        as_titles = Batch([Record(title=" ".join(names)) for names in vocabulary.names], lexicon.analyser)
        names = {space.kind: space.vectors(as_titles) for space in (text, title)}
        names[pieces.kind] = scaled(pieces.name_vectors(preferred) + pieces.name_vectors(vocabulary.names), 2)
        lineages = ancestors + eye_array(len(preferred), dtype=np.float32, format="csr")
        branches = _ANCESTORS_WEIGHT * scaled(lineages[:, np.unique(ancestors.indices)], 2)
        return cls(pieces, pretrained, text.is_pair, names, branches)


@dataclass(frozen=True)
class TunedEncoder:
    space: PieceSpace
    #: The columns of the text space that are terms here too: frequent pairs, such as `machine learning`.
    pairs: Integers
    #: A vector for each column of `space`, then for each pair, and then for each run.
    terms: Floats
    names: Floats
    offsets: Floats
    #: The mean of each subject's records, and each subject's row there. Those without records share one.
    centroids: Floats
    centroid_rows: Integers
    records: Floats
    #: The columns of the title space that are terms here too. Older models have none.
    runs: Integers = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def fit(cls, corpus: Corpus, start: Untuned) -> "TunedEncoder":
        pairs = _commonest(corpus.vectors["text"], _MOST_PAIRS, start.is_pair)
        runs = _commonest(corpus.vectors["title"], _MOST_RUNS)
        texts = _joined(corpus.vectors, pairs, runs)
        names = hstack([_joined(start.names, pairs, runs), start.branches], "csr")
        names = with_own_terms(names, corpus.frequencies)
        vectors = initial_vectors(start.pretrained, start.space.weights, names.shape[1])
        tune(vectors, texts, names, corpus.subjects)
        terms = vectors[: texts.shape[1]]
        records = embed(texts, terms)
        keys = np.where(corpus.frequencies > 0, np.arange(len(corpus.frequencies)), -1)
        _, subjects, rows = np.unique(keys, return_index=True, return_inverse=True)
        centroids = embed(corpus.records_by_subject[subjects], records)
        added = offsets(corpus.frequencies, len(corpus))
        return cls(start.space, pairs, terms, embed(names, vectors), added, centroids, rows, records, runs)

    @property
    def pieces(self) -> Floats:
        return self.terms[: len(self.space.weights)]

    def vectors(self, query: Query) -> Floats:
        return embed(_joined(query.vectors, self.pairs, self.runs), self.terms)


def _commonest(rows: Rows, limit: int, eligible: Flags | bool = True) -> Integers:
    counts = np.bincount(rows.indices, minlength=rows.shape[1]) * eligible
    columns = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(columns[counts[columns] >= _MIN_RECORDS])


def _joined(vectors: Mapping[str, Rows], pairs: Integers, runs: Integers) -> Rows:
    return hstack([vectors[PieceSpace.kind], vectors["text"][:, pairs], vectors["title"][:, runs]], "csr")
