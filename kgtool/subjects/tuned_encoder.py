"""A static encoder that has been tuned on a catalogue, and the vectors that it compares with a record."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import hstack

from kgtool.formats.records.record import Record
from kgtool.subjects.analysis import Batch
from kgtool.subjects.arrays import Flags, Floats, Integers, Rows
from kgtool.subjects.corpus import Corpus, Lexicon, Query
from kgtool.subjects.encoder_training import embed, initial_vectors, offsets, tune, with_own_terms
from kgtool.subjects.tfidf import Space
from kgtool.subjects.vocabulary import Vocabulary
from kgtool.subjects.word_pieces import PieceSpace

_PAIR_MIN_RECORDS, _MOST_PAIRS = 10, 150_000


@dataclass(frozen=True)
class Untuned:
    """What each tuning starts from."""

    space: PieceSpace
    pretrained: Floats
    #: Which columns of the text space are pairs of stems.
    is_pair: Flags
    #: Each subject's preferred names, in the space of pieces and in that of text.
    names: Rows
    names_as_text: Rows

    @classmethod
    def prepare(cls, lexicon: Lexicon, vocabulary: Vocabulary, pretrained: Floats) -> "Untuned":
        text, *_, pieces = lexicon.spaces
        assert isinstance(text, Space) and isinstance(pieces, PieceSpace)
        preferred = [[name for name in names if names[name]] or names for names in vocabulary.names]
        as_titles = Batch([Record(title=" ".join(names)) for names in preferred], lexicon.analyser)
        return cls(pieces, pretrained, text.is_pair, pieces.name_vectors(preferred), text.vectors(as_titles))


@dataclass(frozen=True)
class TunedEncoder:
    space: PieceSpace
    #: The columns of the text space that are terms here too: frequent pairs, such as `machine learning`.
    pairs: Integers
    #: A vector for each column of `space`, and then for each pair.
    terms: Floats
    names: Floats
    offsets: Floats
    #: The mean of each subject's records, and each subject's row there. Those without records share one.
    centroids: Floats
    centroid_rows: Integers
    records: Floats

    @classmethod
    def fit(cls, corpus: Corpus, start: Untuned) -> "TunedEncoder":
        counts = np.bincount(corpus.vectors["text"].indices, minlength=len(start.is_pair)) * start.is_pair
        commonest = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
        pairs = np.sort(commonest[counts[commonest] >= _PAIR_MIN_RECORDS])
        texts = _with_pairs(corpus.vectors[start.space.kind], corpus.vectors["text"], pairs)
        names = with_own_terms(_with_pairs(start.names, start.names_as_text, pairs), corpus.frequencies)
        vectors = initial_vectors(start.pretrained, start.space.weights, names.shape[1])
        tune(vectors, texts, names, corpus.subjects)
        terms = vectors[: texts.shape[1]]
        records = embed(texts, terms)
        keys = np.where(corpus.frequencies > 0, np.arange(len(corpus.frequencies)), -1)
        _, subjects, rows = np.unique(keys, return_index=True, return_inverse=True)
        centroids = embed(corpus.records_by_subject[subjects], records)
        added = offsets(corpus.frequencies, len(corpus))
        return cls(start.space, pairs, terms, embed(names, vectors), added, centroids, rows, records)

    @property
    def pieces(self) -> Floats:
        return self.terms[: len(self.space.weights)]

    def vectors(self, query: Query) -> Floats:
        return embed(
            _with_pairs(query.vectors[self.space.kind], query.vectors["text"], self.pairs), self.terms
        )


def _with_pairs(pieces: Rows, text: Rows, pairs: Integers) -> Rows:
    return hstack([pieces, text[:, pairs]], "csr")
