"""Records as words, stems and runs of letters."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat

import numpy as np
import Stemmer

from kgtool.formats.records.record import Record
from kgtool.subjects.arrays import Flags, Integers

LETTERS_A_RUN = 5
#: The key of the gap after each title and abstract, which no phrase crosses.
GAP = 0

_HAN = "\u3400-\u9fff"
_PUNCTUATION = r"\s\x00-/:-@\[-`{-\xbf\u0964\u0965\u060c\u2000-\u206f\u3000-\u303f\uff00-\uff0f"
# Defined by what ends a word, since `\w` leaves out the vowel signs of Indic scripts. C++ is not C.
_WORD = re.compile(rf"[^{_PUNCTUATION}{_HAN}]+(?:\+\+|#)?|[{_HAN}]")
_HEADING = re.compile(r"[^\n]{0,200}(?!\S)|.{0,200}")
_REMEMBERED_WORDS = 1_000_000
#: How much of a text the sources take in at once.
MAX_CHARACTERS = 20_000
_PASSAGE = re.compile(r".{1,1000}(?!\S)|.{1,1000}", re.DOTALL)
#: The passages at the start, where a title and an abstract stand, and the others that fit beside them.
_OPENING, _OTHER_PASSAGES = 2, 17


def words_of(text: str) -> list[str]:
    return _WORD.findall(text, 0, MAX_CHARACTERS)


def joined(first: Integers, second: Integers) -> Integers:
    """The key of one thing followed by another."""
    keys: Integers = (first ^ (first >> 15)) * np.uint32(0x9E3779B1) + second
    return keys


def has_stemmer(language: str) -> bool:
    try:
        Stemmer.Stemmer(language)
    except KeyError:
        return False
    return True


def title_and_abstract(record: Record) -> tuple[str, str]:
    """Without a title, the start of the text stands in for one."""
    if record.title:
        return record.title, record.abstract
    end = match.end() if (match := _HEADING.match(record.abstract)) else 0
    return record.abstract[:end], record.abstract[end:]


def cross_sections(record: Record) -> list[Record]:
    """A long text as several that the sources can take in. Each has its opening and every nth passage.

    So each stands for the whole, as the first does in training, and their scores can be averaged.
    """
    if len(record.abstract) <= MAX_CHARACTERS:
        return [record]
    passages = _PASSAGE.findall(record.abstract)
    opening, rest = passages[:_OPENING], passages[_OPENING:]
    count = -(-len(rest) // _OTHER_PASSAGES)
    return [replace(record, abstract=" ".join(opening + rest[first::count])) for first in range(count)]


@dataclass(frozen=True)
class Analyser:
    """Every word passes the stemmers of all the model's languages in turn.

    So no text's language has to be known, and a word that two languages share has one stem.
    """

    languages: list[str]

    def stems(self, words: Sequence[str]) -> Integers:
        """The key of each word's stem. That of the empty word is `GAP`."""
        if len(self._keys) > _REMEMBERED_WORDS:
            self._keys.clear()
        keys = np.fromiter(map(self._keys.get, words, repeat(-1)), np.int64, len(words))
        unknown = [words[at] for at in np.flatnonzero(keys < 0).tolist()]
        stems = [word.casefold() for word in dict.fromkeys(unknown)]
        for language in self.languages:
            # A new one, since threads cannot share a stemmer.
            stems = Stemmer.Stemmer(language, 0).stemWords(stems)
        new = dict(zip(dict.fromkeys(unknown), map(zlib.crc32, map(str.encode, stems)), strict=True))
        keys[keys < 0] = [new[word] for word in unknown]
        self._keys.update(new)
        return keys.astype(np.uint32)

    @cached_property
    def _keys(self) -> dict[str, int]:
        return {}


def letter_runs(texts: Sequence[Sequence[str]], length: int = LETTERS_A_RUN) -> tuple[Integers, Integers]:
    """Each run of letters in these lists of words: the number of its list, and its key."""
    spelt = [f" {' '.join(words).casefold()} ".ljust(length) if words else "" for words in texts]
    letters = np.frombuffer("".join(spelt).encode("utf-32-le"), np.uint32)
    owners = np.repeat(np.arange(len(spelt), dtype=np.int32), [len(text) for text in spelt])
    count = max(0, len(letters) - length + 1)
    keys: Integers = np.zeros(count, np.uint32)
    for offset in range(length):
        keys = joined(keys, letters[offset : offset + count])
    within = owners[:count] == owners[length - 1 :]
    return owners[:count][within], keys[within]


class Batch:
    """Records with their words in one flat list, each title and each abstract followed by a gap."""

    def __init__(self, records: Sequence[Record], analyser: Analyser) -> None:
        self.records = records
        read = (cross_sections(record)[0] for record in records)
        texts = [words_of(text) for record in read for text in title_and_abstract(record)]
        self.titles, self.abstracts = texts[::2], texts[1::2]
        self.words = list(chain.from_iterable([*words, ""] for words in texts))
        self.stems = analyser.stems(self.words)
        sizes = np.array([len(words) + 1 for words in texts], np.int64)
        text_of_each = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)
        #: For each word: its record, whether it is in the title, and its place in the title or abstract.
        self.owners: Integers = text_of_each // 2
        self.in_title: Flags = text_of_each % 2 == 0
        self.places: Integers = np.arange(len(self.words)) - (np.cumsum(sizes) - sizes)[text_of_each]

    def __len__(self) -> int:
        return len(self.records)
