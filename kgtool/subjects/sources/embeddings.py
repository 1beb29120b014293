"""Subjects and records that mean what the record means, in whatever words or language."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
from scipy.sparse import vstack

from kgtool.models.encoders import Encoder
from kgtool.subjects.analysis import title_and_abstract
from kgtool.subjects.arrays import Floats, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Query
from kgtool.subjects.encoder_training import embed, summed
from kgtool.subjects.sources.neighbours import NEIGHBOURS, Catalogue
from kgtool.subjects.sparse import strongest_of_dense, with_values
from kgtool.subjects.tuned_encoder import TunedEncoder
from kgtool.subjects.vocabulary import Subjects

_PROPOSED = 120
# In the choice of candidates, this source counts as so many others: it is by far the best alone.
_WEIGHT = 3
_WORDS_COMPARED = 200
_OPENING_WORDS = 40
_SCORES_AT_ONCE = 20_000_000


def _nearest(queries: Floats, vectors: Floats, limit: int, added: Floats | None = None) -> Rows:
    size = max(1, _SCORES_AT_ONCE // len(vectors))
    blocks = (queries[start : start + size] @ vectors.T for start in range(0, len(queries), size))
    if added is not None:
        blocks = (np.add(block, added, out=block) for block in blocks)
    return vstack([strongest_of_dense(block, limit) for block in blocks], "csr")


def _similarity(queries: Floats, vectors: Floats) -> Floats:
    products: Floats = (vectors @ queries[:, :, None])[:, :, 0]
    return products


def _near_in_meaning(chosen: Candidates) -> Iterator[tuple[int, str]]:
    return (
        (slot, "Its name is near the text in meaning.") for slot in np.flatnonzero(chosen.present).tolist()
    )


@dataclass(frozen=True)
class NearSubjects:
    encoder: TunedEncoder

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        encoder = self.encoder
        vectors = encoder.vectors(query)
        proposed = _nearest(vectors, encoder.names, _PROPOSED, encoder.offsets)

        def features(candidates: Candidates) -> dict[str, Floats]:
            names = encoder.names[candidates.subjects]
            titles = embed(
                encoder.space.name_vectors([[" ".join(each)] for each in query.titles]), encoder.pieces
            )
            found = {
                "subject": _similarity(vectors, names) + encoder.offsets[candidates.subjects],
                "subject and title": _similarity(titles, names),
                "mean record": _similarity(
                    vectors, encoder.centroids[encoder.centroid_rows[candidates.subjects]]
                ),
            }
            found |= {
                f"{name}, behind": each - each.max(axis=1, keepdims=True) for name, each in found.items()
            }
            return {
                f"meanings: {name}": values for name, values in (found | self._by_word(query, names)).items()
            }

        return Opinion({"meanings": proposed}, features, _near_in_meaning, weight=_WEIGHT)

    def _by_word(self, query: Query, names: Floats) -> dict[str, Floats]:
        """How near each name comes to any one word, or two in a row: a match across languages."""
        numbers = {word: number for number, word in enumerate(dict.fromkeys(query.words))}
        rows = self.encoder.space.word_rows(list(numbers))
        words = summed(
            with_values(rows, rows.data * self.encoder.space.weights[rows.indices]), self.encoder.pieces
        )
        found = np.zeros((3, *names.shape[:2]), np.float32)
        for record, (title, abstract) in enumerate(zip(query.titles, query.abstracts, strict=True)):
            text = words[[numbers[word] for word in [*title, "", *abstract][:_WORDS_COMPARED]]]
            single = names[record] @ text.T
            squares = np.einsum("ij,ij->i", text, text)
            pair_squares = squares[1:] + squares[:-1] + 2 * np.einsum("ij,ij->i", text[1:], text[:-1])
            near = single / np.sqrt(squares + 1e-6)
            pairs = (single[:, 1:] + single[:, :-1]) / np.sqrt(pair_squares.clip(0) + 1e-6)
            np.maximum(near[:, :-1], pairs, out=near[:, :-1])
            in_abstract = near[:, len(title) + 1 :]
            found[0, record] = near[:, : len(title)].max(axis=1, initial=0)
            found[1, record] = in_abstract.max(axis=1, initial=0)
            found[2, record] = np.log1p(np.square(np.maximum(in_abstract - 0.3, 0)).sum(axis=1) * 10)
        return dict(zip(("title word", "abstract word", "abstract words"), found, strict=True))


@dataclass(frozen=True)
class NearRecords:
    encoder: TunedEncoder
    catalogue: Catalogue

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        similar = _nearest(self.encoder.vectors(query), self.encoder.records, NEIGHBOURS)
        return self.catalogue.opinion("meaning neighbours", similar, sharpness=3)


@dataclass(frozen=True)
class EncodedLabels:
    """Labels and records through a sentence encoder as it is, which needs no training records."""

    encoder: Encoder
    labels: Floats
    #: A tokenizer cannot be used by two threads at once.
    lock: Lock = field(default_factory=Lock)

    @classmethod
    def fit(cls, encoder: Encoder, subjects: Subjects) -> "EncodedLabels":
        return cls(encoder, encoder.encode([subjects.label(number)[0] for number in range(len(subjects))]))

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        texts = map(title_and_abstract, query.records)
        openings = [" ".join([title, *rest.split()[:_OPENING_WORDS]]) for title, rest in texts]
        with self.lock:
            vectors = self.encoder.encode(openings)

        def features(candidates: Candidates) -> dict[str, Floats]:
            return {"meanings: name": _similarity(vectors, self.labels[candidates.subjects])}

        return Opinion({"meanings": _nearest(vectors, self.labels, _PROPOSED)}, features, _near_in_meaning)
