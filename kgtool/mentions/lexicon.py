"""What is known of a word before its context is read: its shape, its cluster, and its roles in a corpus."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.mentions.tagger import NAME, Sentence

ROLES = ("unmarked", *NAMED_KINDS, "Developer", "attribute", NAME)
CACHED_WORDS = 30_000
_LONGEST_WORD = 40
_LONGEST_NAME = 6
_NEVER = (0,) * len(ROLES)

#: Pairs of a key and the number of a role. A key is a word as written, a space and a word in lower case, or
#: an equals sign and a whole name.
Roles = set[tuple[str, int]]


class Word(NamedTuple):
    lower: str
    #: The word in lower case if it is common enough to learn from, else a stand-in.
    token: str
    shape: str
    #: Software, Developer, or rare, middling or common with its case; a shape for anything but letters.
    family: str
    cluster: str
    #: Whether it is a common word in lower case, or punctuation, and so seldom a name.
    plain: bool


def shape(word: str) -> str:
    if word.isalpha() and len(word) > 2 and word[1:].islower():
        return "Aaa" if word[0].isupper() else "aa"
    if "://" in word or word.startswith("www."):
        return "address"
    if word[0] == "[" and len(word) > 1:
        return "[0]"
    return _shortened("".join(map(_sign, word)))


@lru_cache(CACHED_WORDS)
def _sign(letter: str) -> str:
    return "A" if letter.isupper() else "a" if letter.isalpha() else "0" if letter.isdigit() else letter


@lru_cache(CACHED_WORDS)
def _shortened(signs: str) -> str:
    return re.sub(r"(.)\1+", r"\1\1", signs)[:7]


def known_software() -> dict[str, list[str]]:
    """The packaged list: each name's kind and spelling, by its squashed form."""
    known: dict[str, list[str]] = {}
    kind = ""
    for line in (Path(__file__).parent / "data" / "known-software.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line and not line.startswith("#"):
            known |= {squashed(name): [kind, name] for name in line.split(", ")}
    return known


def roles_in(sentences: Iterable[Sentence]) -> Roles:
    """The roles that one document gives each word and name."""
    words: Roles = set()
    names: Roles = set()
    for sentence in sentences:
        roles = [0] * len(sentence.words)
        for mark in sentence.marks:
            role = ROLES.index(mark.type if mark.type in ROLES else "attribute")
            roles[mark.first : mark.stop] = [role] * (mark.stop - mark.first)
            if mark.type in (*NAMED_KINDS, NAME):
                names.add((f"={squashed(sentence.name(mark))}", role))
        words.update(zip(sentence.words, roles, strict=True))
    kept = ((word[:_LONGEST_WORD], role) for word, role in words if "/" not in word[1:])
    return names | {(key, role) for word, role in kept for key in (word, f" {word.lower()}")}


def count_roles(documents: Iterable[Roles]) -> dict[str, list[int]]:
    """For each key, the number of documents by role, without the zeros at the end."""
    counts: dict[str, list[int]] = {}
    for (key, role), count in sorted(Counter(each for roles in documents for each in roles).items()):
        row = counts.setdefault(key, [])
        row += [0] * (role - len(row)) + [count]
    return counts


def _as_software(counts: Sequence[int]) -> int:
    return sum(counts[1:5]) + counts[-1]


class Lexicon:
    def __init__(
        self,
        counts: Mapping[str, Sequence[int]],
        clusters: Mapping[str, int],
        known: Mapping[str, Sequence[str]],
    ) -> None:
        self.counts, self.clusters, self.known = counts, clusters, known
        names = [*known, *(key[1:] for key in counts if key[0] == "=" and len(key) > 1)]
        self._beginnings = {name[:length] for name in names for length in range(1, len(name) + 1)}
        self._own: Roles = set()
        self.word = lru_cache(CACHED_WORDS)(self._describe)
        self.traits = lru_cache(CACHED_WORDS)(self._traits)

    def __reduce__(self) -> tuple[type["Lexicon"], tuple[object, ...]]:
        return Lexicon, (self.counts, self.clusters, self.known)

    def without(self, own: Roles) -> "Lexicon":
        """As if one document had not been counted, so that its names are as new in training as in use."""
        lexicon = Lexicon({}, self.clusters, {})
        lexicon.counts, lexicon.known, lexicon._beginnings = self.counts, self.known, self._beginnings
        lexicon._own = own
        return lexicon

    def documents(self, key: str) -> Sequence[int]:
        """By role."""
        if (counts := self.counts.get(key)) is None:
            return _NEVER
        if self._own:
            counts = [count - ((key, role) in self._own) for role, count in enumerate(counts)]
        return [*counts, *_NEVER[len(counts) :]]

    def names_in(self, words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The longest listed or annotated names: first word, stop, and how well each is known."""
        lowers = [word.lower() for word in words]
        done = 0
        for first in [at for at, lower in enumerate(lowers) if lower in self._beginnings]:
            name, found = "", None
            for at in range(first, min(len(words), first + _LONGEST_NAME)) if first >= done else ():
                if lowers[at] not in "-*./!":
                    if (name := name + lowers[at]) not in self._beginnings:
                        break
                    if standing := self.standing(name, words[first]):
                        found = first, at + 1, standing
            if found:
                done = found[1]
                yield found

    def standing(self, name: str, first_word: str) -> str:
        """For a squashed name: L if it is listed, l if in another case, and C if a corpus marked it."""
        if name not in self._beginnings:
            return ""
        listed = self.known.get(name)
        standing = "" if not listed else "L" if listed[1].startswith(first_word) else "l"
        return standing + ("C" if any(self.documents(f"={name}")) else "")

    def _describe(self, word: str) -> Word:
        word = word[:_LONGEST_WORD]
        lower, form = word.lower(), shape(word)
        if not word[0].isalpha() or form == "address":
            return Word(lower, form, form, form[:3], "", not word[0].isalnum())
        exact, any_case = self.documents(word), self.documents(f" {lower}")
        software = _as_software(exact)
        if software > exact[0] or any_case[5] > any_case[0]:
            family = "S" if software >= max(1, exact[5]) else "D"
        else:
            rarity = "c" if any_case[0] >= 4 else "m" if any_case[0] or lower in self.clusters else "r"
            family = rarity + ("a" if word.islower() else "A" if word[1:].islower() or not word[1:] else "U")
        cluster = str(self.clusters.get(word, self.clusters.get(lower, "")))
        return Word(lower, lower if sum(any_case) >= 2 else "?", form, family, cluster, family == "ca")

    def _traits(self, text: str) -> tuple[str, ...]:
        """The word's own features, for a tagger."""
        word, text = self.word(text), text[:_LONGEST_WORD]
        lower, form, family = word.lower, word.shape, word.family
        exact, any_case = self.documents(text), self.documents(f" {lower}")
        marked = min(_as_software(any_case), 3)
        traits = (
            f"w {word.token}",
            f"shape {form}",
            f"family {family}",
            f"cluster {word.cluster} {form[:2]}",
            f"seen {min(any_case[0], 15).bit_length()} {marked} {min(any_case[5], 1)}",
            f"exact {min(exact[0], 7).bit_length()} {min(_as_software(exact), 3)} {form[:2]}",
            f"english {lower in self.clusters:d}{text in self.clusters:d} {family}",
            f"length {min(len(text), 8)} {family}",
        )
        if family[0] in "SDmr":
            return (*traits, f"end {lower[-3:]}", f"last {text[-1]} {form}", f"start {lower[:2]}")
        return traits
