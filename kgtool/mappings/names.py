"""The forms of a name: its words, its qualifier, its inversions and its plurals."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

Words = tuple[str, ...]

_LISTS = {
    "articles": "the a an der die das le la les l el los las il lo gli het",
    "genitives": "of der des de du d del della di",
    "roman": "i ii iii iv v vi vii viii ix x xi xii",
    "ordinals": "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
}
ARTICLES = frozenset(_LISTS["articles"].split())
#: "History of art" is "art history".
_GENITIVES = frozenset(_LISTS["genitives"].split())
STOP_WORDS = (ARTICLES | _GENITIVES | {"and", "und", "et", "to", "for", "s"}) - {"a", "d", "l"}
#: Singular and plural endings in English, Latin, German, Dutch, Nordic and Romance languages.
_ENDINGS = {
    "en": ":s s:ses x:xes z:zes h:hes o:oes y:ies f:ves fe:ves a:ae us:i um:a on:a is:es ex:ices ix:ices "
    "man:men child:children tooth:teeth foot:feet mouse:mice",
    "de": ":e :en :er :s e:en um:en a:en us:en in:innen is:isse",
    "fr": ":s u:ux al:aux ail:aux",
    "it": "o:i e:i a:e io:i ca:che co:chi",
    "es": ":s :es z:ces",
    "pt": ":s :es ao:oes al:ais m:ns",
    "nl": ":s :en",
    "sv": ":er :ar :r a:or",
    "fi": ":t",
}
_PAIRS = {tag: [pair.split(":") for pair in pairs.split()] for tag, pairs in _ENDINGS.items()}
_QUALIFIER = re.compile(r"(.*\S)\s+[(<\[]([^()<>\[\]]+)[)>\]]")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Defined by what ends a word, since `\w` leaves out the vowel signs of Indic scripts. C++ is not C.
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f]+(?:[+#]+(?!\w))?")
_NUMBERS = {word: str(n) for kind in ("roman", "ordinals") for n, word in enumerate(_LISTS[kind].split(), 1)}
_SHORTEST_STEM = 3
_VARIANTS = {"[ao]e(?=..)": "e", "ph": "f", "(?<=...)our": "or", "(?<=[tb])re$": "er", "(?<=..[iy])z": "s"}
_SPELLINGS = [(re.compile(old), new) for old, new in (_VARIANTS | {"k": "c", "grey": "gray"}).items()]


def words_of(text: str) -> Words:
    """Without case, accents or punctuation."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return tuple(_WORD.findall(text.casefold().replace("&", " and ")))


def joined(words: Iterable[str]) -> str:
    """`Data base` is `database`, but `version 1.1` is not `version 11`."""
    return "".join([f"{word}." if word[-1].isdigit() else word for word in words])


def qualified(text: str) -> tuple[str, str]:
    """`Earth` and `planet`, for `Earth (planet)`."""
    found = _QUALIFIER.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def uninverted(text: str) -> str:
    """`Giant stars`, for `Stars, giant`."""
    return " ".join(reversed(text.split(", "))) if ", " in text else text


def orders(text: str) -> Iterator[Words]:
    """The words as they stand, then in each other order that means the same."""
    yield (words := words_of(text))
    if "," in text:
        yield (words := words_of(uninverted(re.sub(r",(?=[^\W\d])", ", ", text))))
    if len(words) > 1 and words[0] in ARTICLES and len(words[0]) > 1:
        yield (words := words[1:])
    for place, word in enumerate(words[1:-1], 1):
        if word in _GENITIVES:
            yield (*words[place + 1 + (words[place + 1] == "the") :], *words[:place])


def inflections(word: str, language: str) -> Iterator[str]:
    """What might be a word's singular or plural. Most are no words."""
    for pair in _PAIRS.get(language or "en", ()):
        for old, new in pair, pair[::-1]:
            other = word.removesuffix(old) + new
            if word.endswith(old) and min(len(word), len(other)) >= _SHORTEST_STEM:
                yield other


@lru_cache(100_000)
def respelt(word: str) -> str:
    """The same for most British and American spellings, and closer for many cognates."""
    if len(word) < 4 or not word.isalpha():
        return _NUMBERS.get(word, word)
    for pattern, replacement in _SPELLINGS:
        word = pattern.sub(replacement, word)
    return word


def as_number(word: str) -> str:
    """`2` for `ii` and `second`. Any other word stays."""
    return _NUMBERS.get(word, word)


def is_mark(word: str) -> bool:
    """Whether it tells the members of a series apart, as in `Windows 10` and `vitamin B`."""
    return len(word) == 1 or word in _NUMBERS or any(map(str.isdigit, word))
