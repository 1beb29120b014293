"""Records in the form that sources read, and training records in the form that they learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from kgtool.formats.records.record import Record
from kgtool.parallel import in_threads
from kgtool.subjects.analysis import Analyser, Batch, title_and_abstract
from kgtool.subjects.arrays import Integers, Rows
from kgtool.subjects.names import NameIndex
from kgtool.subjects.sparse import as_rows, strongest
from kgtool.subjects.tfidf import Space
from kgtool.subjects.vocabulary import Subjects, Vocabulary
from kgtool.subjects.word_pieces import PieceSpace

# What a space may hold in all. In a large corpus, each record keeps only its strongest terms.
_ENTRIES_A_SPACE = 50_000_000
_MAX_TERMS, _MIN_TERMS = 300, 20
_TITLE_SHOWN = 80


@dataclass(frozen=True)
class Lexicon:
    """All that a model knows without having seen any record's subjects."""

    subjects: Subjects
    analyser: Analyser
    names: NameIndex
    spaces: tuple[Space | PieceSpace, ...] = ()


class Query(Batch):
    """A batch that is put to the sources."""

    def __init__(self, records: Sequence[Record], lexicon: Lexicon) -> None:
        super().__init__(records, lexicon.analyser)
        self.lexicon = lexicon

    @cached_property
    def vectors(self) -> dict[str, Rows]:
        return {space.kind: space.vectors(self) for space in self.lexicon.spaces}


@dataclass(frozen=True)
class Corpus:
    """A row for each training record."""

    vectors: dict[str, Rows]
    subjects: Rows
    #: As `NameIndex.matched` gives it.
    matched: Rows
    titles: list[str]
    types: list[str]
    languages: list[str]

    @classmethod
    def build(
        cls, batches: Iterable[Batch], count: int, lexicon: Lexicon, vocabulary: Vocabulary
    ) -> "Corpus":
        terms = max(_MIN_TERMS, min(_MAX_TERMS, _ENTRIES_A_SPACE // count))

        def convert(batch: Batch) -> Corpus:
            records = batch.records
            return cls(
                {each.kind: strongest(each.vectors(batch), terms, ranked=False) for each in lexicon.spaces},
                subject_rows(records, vocabulary),
                lexicon.names.matched(batch),
                [_shown_title(record) for record in records],
                [record.type for record in records],
                [record.language for record in records],
            )

        pieces = list(in_threads(convert, batches))
        return cls(
            {
                kind: vstack([each.vectors.pop(kind) for each in pieces], "csr")
                for kind in [*pieces[0].vectors]
            },
            vstack([piece.subjects for piece in pieces], "csr"),
            vstack([piece.matched for piece in pieces], "csr"),
            [title for piece in pieces for title in piece.titles],
            [kind for piece in pieces for kind in piece.types],
            [language for piece in pieces for language in piece.languages],
        )

    def __len__(self) -> int:
        return len(self.titles)

    def only(self, rows: Integers) -> "Corpus":
        texts = (
            [column[row] for row in rows.tolist()] for column in (self.titles, self.types, self.languages)
        )
        vectors = {kind: each[rows] for kind, each in self.vectors.items()}
        return Corpus(vectors, self.subjects[rows], self.matched[rows], *texts)

    @cached_property
    def records_by_subject(self) -> Rows:
        return self.subjects.T.tocsr()

    @cached_property
    def frequencies(self) -> Integers:
        return np.bincount(self.subjects.indices, minlength=self.subjects.shape[1])


def subject_rows(records: Sequence[Record], vocabulary: Vocabulary) -> Rows:
    """A one for each subject that a record has and the vocabulary knows."""
    numbers = [
        sorted({n for n in map(vocabulary.number, each.subjects) if n is not None}) for each in records
    ]
    columns = np.array([number for row in numbers for number in row], np.int32)
    starts = np.cumsum([0, *map(len, numbers)])
    return as_rows(np.ones(len(columns), np.float32), columns, starts, len(vocabulary.subjects))


def _shown_title(record: Record) -> str:
    line = "(synthetic) " * record.is_synthetic + " ".join(title_and_abstract(record)[0].split())
    return line if len(line) <= _TITLE_SHOWN else line[: _TITLE_SHOWN - 1] + "…"
