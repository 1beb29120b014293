"""Text as the word pieces of an encoder, beside the corpus's own frequent stems."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from kgtool.errors import ModelError
from kgtool.models.model_files import find_folder
from kgtool.subjects.analysis import GAP, Analyser, Batch, words_of
from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.sparse import as_rows, places_in, row_of_each, scaled, tally, with_values
from kgtool.subjects.tfidf import once_a_record

_MIN_RECORDS = 5
_PIECES_A_WORD = 12
_REMEMBERED_WORDS = 1_000_000
_TITLE_WEIGHT = 0.8


@dataclass(frozen=True)
class PretrainedPieces:
    """An encoder's tokenizer, as JSON, and the vector with which the encoder reads each piece."""

    tokenizer: str
    vectors: Floats
    provenance: dict[str, str]

    @classmethod
    def open(cls, spec: str) -> "PretrainedPieces":
        from safetensors import SafetensorError, safe_open

        folder, commit = find_folder(spec)
        try:
            tokenizer = (folder / "tokenizer.json").read_text(encoding="utf-8")
            size = _tokenizer(tokenizer).get_vocab_size()
            for path in sorted(folder.glob("*.safetensors")):
                with safe_open(path, "pt") as file:
                    for name in file.keys():  # noqa: SIM118
                        shape = file.get_slice(name).get_shape()
                        if ("embed" in name or "shared" in name) and len(shape) == 2 and shape[0] >= size:
                            provenance = {"encoder": spec, "encoder_revision": commit or ""}
                            return cls(tokenizer, file.get_tensor(name).float().numpy(), provenance)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"{spec} cannot be read as an encoder: {error}") from error
        raise ModelError(f"{spec} has no vectors for its tokenizer's pieces.")


def _tokenizer(text: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(text)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@dataclass(frozen=True)
class Tokens:
    """Splits words into pieces, each word once."""

    tokenizer: str
    count: int

    def of(self, words: Sequence[str]) -> list[list[int]]:
        if len(self._known[0]) > _REMEMBERED_WORDS:
            self._known[0] = {}
        known = self._known[0]
        new = [word for word in words if word not in known]
        split = self._splitter.encode_batch_fast([word[:100] for word in new], add_special_tokens=False)
        known.update((word, each.ids[:_PIECES_A_WORD]) for word, each in zip(new, split, strict=True))
        return [known[word] for word in words]

    @cached_property
    def _splitter(self) -> Any:
        return _tokenizer(self.tokenizer)

    @cached_property
    def _known(self) -> list[dict[str, list[int]]]:
        return [{}]


@dataclass(frozen=True)
class PieceSpace:
    """A column for each of the encoder's pieces, then one for each frequent stem."""

    kind: ClassVar[str] = "pieces"

    tokens: Tokens
    analyser: Analyser
    stems: Integers
    #: The inverse document frequency of each column.
    weights: Floats

    @staticmethod
    def census(tokens: Tokens, batch: Batch) -> tuple[Integers, Integers]:
        """The pieces and the stems of each record."""
        distinct, which = _distinct(batch.words)
        spelt = _piece_rows(tokens.of(distinct))[which]
        pieces = once_a_record(batch.owners[row_of_each(spelt)], spelt.indices)
        return pieces, once_a_record(batch.owners, batch.stems)

    @classmethod
    def fit(
        cls, tokens: Tokens, analyser: Analyser, censuses: Sequence[tuple[Integers, Integers]], records: int
    ) -> "PieceSpace":
        pieces, stems = map(np.concatenate, zip(*censuses, strict=True))
        keys, stem_counts = np.unique(stems, return_counts=True)
        frequent = (stem_counts >= _MIN_RECORDS) & (keys != GAP)
        counts = np.concatenate([np.bincount(pieces, minlength=tokens.count), stem_counts[frequent]])
        weights = np.log((records + 2 * _MIN_RECORDS) / counts.clip(_MIN_RECORDS))
        return cls(tokens, analyser, keys[frequent], weights.astype(np.float32))

    def word_rows(self, words: Sequence[str]) -> Rows:
        """A one for each piece of each word, and for its stem."""
        spelt = _piece_rows(self.tokens.of(words))
        stems = places_in(self.stems, self.analyser.stems(words))
        rows = np.concatenate([row_of_each(spelt), np.arange(len(words))])
        columns = np.concatenate([spelt.indices, np.where(stems < 0, -1, stems + self.tokens.count)])
        order = np.flatnonzero(columns >= 0)
        order = order[np.argsort(rows[order], kind="stable")]
        return tally(rows[order], columns[order], np.ones(len(order)), (len(words), len(self.weights)))

    def vectors(self, batch: Batch) -> Rows:
        """The title and the whole text, each of unit length, added."""
        distinct, which = _distinct(batch.words)
        words = self.word_rows(distinct)
        title = self._weighted(words, batch.owners[batch.in_title], which[batch.in_title], len(batch))
        return scaled(_TITLE_WEIGHT * title + self._weighted(words, batch.owners, which, len(batch)), 2)

    def name_vectors(self, names: Sequence[Iterable[str]]) -> Rows:
        """A row for each list of names."""
        texts = [[word for name in each for word in words_of(name)] for each in names]
        distinct, which = _distinct(list(chain.from_iterable(texts)))
        owners = np.repeat(np.arange(len(texts)), [len(words) for words in texts])
        return self._weighted(self.word_rows(distinct), owners, which, len(texts))

    def _weighted(self, words: Rows, owners: Integers, which: Integers, count: int) -> Rows:
        spelt = words[which]
        rows = tally(owners[row_of_each(spelt)], spelt.indices, spelt.data, (count, words.shape[1]))
        return scaled(with_values(rows, np.log2(1 + rows.data) * self.weights[rows.indices]), 2)


def _distinct(words: Sequence[str]) -> tuple[list[str], Integers]:
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))


def _piece_rows(pieces: list[list[int]]) -> Rows:
    columns = np.fromiter(chain.from_iterable(pieces), np.int32)
    return as_rows(np.ones(len(columns)), columns, np.cumsum([0, *map(len, pieces)]), 2**30)
