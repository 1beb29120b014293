"""What the spelling of two terms says of their relation: head words, acronyms, plurals and compounds."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import Stemmer

from kgtool.terms import primary_language, unaccented

_WORD = re.compile(r"[^\W_]+[+#]*")
_QUALIFIER = re.compile(r"\s*[(<\[]([^()<>\[\]]*)[)>\]]")
_DETACHED_NEGATION = re.compile(r"\b(non|nicht)-", re.IGNORECASE)
_CONJUNCTION = re.compile(r"\s(?:and|und|or|oder|et|&)\s|[,/;]", re.IGNORECASE)
# The head of a phrase stands before the first of these: `theory of games`, `Theorie der Firma`.
_PREPOSITIONS = frozenset(
    "of in for on with by to at from via under de du des der im für von vom mit zur zum am bei auf".split()  # noqa: SIM905
)
_FUNCTION_WORDS = _PREPOSITIONS | {"and", "or", "the", "und", "oder", "die", "das", "et", "la", "le"}
_HEAD_FIRST_LANGUAGES = frozenset({"ca", "es", "fr", "it", "pt", "ro"})
#: A shorter word ends too many others by chance to be taken for the head of a compound.
_SHORTEST_PART = 4
#: Unsupervised learning is no kind of supervised learning.
_NEGATIONS = frozenset({"a", "dis", "im", "in", "ir", "nicht", "non", "un"})
_SPELLINGS = [("our", "or"), ("(?<=[iy])s(?=[aei])", "z"), ("(?<=[bt])re", "er"), ("[ao]e", "e"), ("ll", "l")]
_PLURALS = {
    "en": [
        (r"(?<=..)ies$", "y"),
        (r"(?:(?<=ss)|(?<=x)|(?<=ch)|(?<=sh))es$", ""),
        (r"(?<=..[^su])(?<!i[cs])(?<!si)s$", ""),
    ],
    "de": [(r"(?<=....)(?:en|e|(?<=e[lr])n|(?<=[aoy])s)$", "")],
    **{language: [(r"(?<=...)s$", "")] for language in ("es", "fr", "pt")},
}


@dataclass(frozen=True, slots=True)
class Wording:
    """A term taken apart. All but `text` is in lower case and without accents."""

    text: str
    words: tuple[str, ...]
    #: The stems of the words that carry meaning, without those of a qualifier in brackets.
    stems: tuple[str, ...]
    qualifier: tuple[str, ...]
    head: str
    #: The stems of each part of a term such as `Atoms & molecules`; otherwise empty.
    conjuncts: tuple[tuple[str, ...], ...]
    #: The same for terms that differ only in case, hyphens, spaces or grammatical number.
    key: str
    #: The term itself, or its qualifier, if that is written like an acronym.
    acronym: str


class PairEvidence(NamedTuple):
    """How a term stands to another that may be its parent or synonym. Each value lies between 0 and 1."""

    variant: float
    same_stems: float
    acronym: float
    same_head: float
    #: The other's head ends the term's, as in `Einkommensteuer` and `Steuer`.
    compound_head: float
    ends_with: float
    starts_with: float
    #: The share of the other's stems that the term has, as words or within compounds; and the reverse.
    covers: float
    covered: float
    covers_conjunct: float
    has_head: float
    head_within: float
    same_first: float
    in_qualifier: float
    common_prefix: float
    common_suffix: float


@lru_cache(maxsize=2**17)
def wording(text: str, language: str = "en") -> Wording:
    language = primary_language(language)
    bare = _QUALIFIER.sub(" ", text).strip() or text
    bare = bare.replace(".", "") if _as_acronym(bare) else bare
    qualifier = " ".join(_QUALIFIER.findall(text))
    words = _words(_DETACHED_NEGATION.sub(r"\1", bare))
    stems = _stems(words, language)
    phrase = words[: next((at for at, word in enumerate(words) if at and word in _PREPOSITIONS), len(words))]
    heads = _stems(phrase, language) or ("",)
    parts = _CONJUNCTION.split(bare)
    return Wording(
        text=text,
        words=tuple(map(_unaccented, words)),
        stems=stems,
        qualifier=_stems(_words(qualifier), language),
        head=heads[0 if language in _HEAD_FIRST_LANGUAGES else -1],
        conjuncts=tuple(filter(None, (_stems(_words(part), language) for part in parts if len(parts) > 1))),
        key=_key(text, language),
        acronym=_as_acronym(bare) or _as_acronym(qualifier),
    )


def compare(term: Wording, other: Wording) -> PairEvidence:
    mine, theirs = "".join(term.stems), "".join(other.stems)
    longer = len(mine) > len(theirs)
    shortest = max(1, min(len(mine), len(theirs)))
    return PairEvidence(
        variant=term.key == other.key,
        same_stems=sorted(term.stems) == sorted(other.stems),
        acronym=abbreviates(term, other) or abbreviates(other, term),
        same_head=term.head == other.head,
        compound_head=_is_part(other.head, term.head) and term.head.endswith(other.head),
        ends_with=longer and mine.endswith(theirs) and _has(term, other.stems[0] if theirs else ""),
        starts_with=longer and mine.startswith(theirs) and _has(term, other.stems[-1] if theirs else ""),
        covers=_share(term, other.stems),
        covered=_share(other, term.stems),
        covers_conjunct=max((_share(term, part) for part in other.conjuncts), default=0.0),
        has_head=_has(term, other.head),
        head_within=_has(other, term.head),
        same_first=term.stems[:1] == other.stems[:1],
        in_qualifier=any(stem in term.qualifier for stem in other.stems),
        common_prefix=_common_start(mine, theirs) / shortest,
        common_suffix=_common_start(mine[::-1], theirs[::-1]) / shortest,
    )


def abbreviates(short: Wording, long: Wording) -> bool:
    """Whether `short` is the initials of `long`, with or without function words, or is in its brackets."""
    return bool(short.acronym) and len(short.words) == 1 and short.acronym in initials(long)


def is_respelling(one: Wording, other: Wording) -> bool:
    """Whether two terms differ only in case, hyphens, number, or British and American spelling."""
    keys = one.key, other.key
    for british, american in _SPELLINGS:
        keys = re.sub(british, american, keys[0]), re.sub(british, american, keys[1])
    return keys[0] == keys[1] and one.acronym == other.acronym


def initials(phrase: Wording) -> set[str]:
    """The acronyms that a phrase may go by; none for a single word."""
    if len(phrase.words) < 2:
        return set()
    content = [word for word in phrase.words if word not in _FUNCTION_WORDS]
    return {phrase.acronym, *("".join(word[0] for word in words) for words in (phrase.words, content))} - {""}


def in_words(evidence: PairEvidence) -> str:
    """The strongest piece of lexical evidence, for a reviewer; empty if there is none."""
    reasons = [
        (evidence.variant, "same words but for spelling or number"),
        (evidence.acronym, "one is the other's acronym"),
        (evidence.ends_with, "ends with its name"),
        (evidence.covers == 1, "contains its words"),
        (evidence.same_head or evidence.compound_head, "same head word"),
    ]
    return next((reason for holds, reason in reasons if holds), "")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _unaccented(word: str) -> str:
    return word if word.isascii() else unaccented(word.casefold())


@cache
def _stemmer(language: str) -> Stemmer.Stemmer | None:
    try:
        return Stemmer.Stemmer(language)
    except KeyError:
        return None


def _stems(words: list[str], language: str) -> tuple[str, ...]:
    content = [word for word in words if word not in _FUNCTION_WORDS] or words
    stemmer = _stemmer(language)
    return tuple(map(_unaccented, stemmer.stemWords(content) if stemmer else content))


def _key(text: str, language: str) -> str:
    """Only plural endings go: stems would also join `computers` and `computing`, or `Lehre` and `Lehrer`."""
    words = [_singular(word, language) for word in map(_unaccented, _words(text))]
    # Digits keep their gaps: `802.11` is not `80.211`.
    return "".join(f"{word}." if word[-1:].isdigit() else word for word in words) or text


def _singular(word: str, language: str) -> str:
    for ending, singular in _PLURALS.get(language, ()):
        if re.search(ending, word):
            return re.sub(ending, singular, word)
    return word


def _as_acronym(text: str) -> str:
    letters = text.replace(".", "").removesuffix("s")
    is_acronym = letters.isalnum() and len(letters) <= 8 and sum(map(str.isupper, letters)) > 1
    return letters.lower() if is_acronym else ""


def _has(term: Wording, stem: str) -> bool:
    return stem in term.stems or any(_is_part(stem, own) for own in term.stems)


def _is_part(stem: str, compound: str) -> bool:
    start = compound.find(stem) if _SHORTEST_PART <= len(stem) < len(compound) else -1
    return start >= 0 and compound[:start] not in _NEGATIONS


def _share(term: Wording, stems: tuple[str, ...]) -> float:
    return sum(_has(term, stem) for stem in stems) / len(stems) if stems else 0.0


def _common_start(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, two) in pairs if one != two), min(len(first), len(second)))
