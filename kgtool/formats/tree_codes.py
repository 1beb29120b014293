"""Trees that are spelt out in text: paths (`A > B`), outline numbers and MeSH's tree numbers."""

import re
from collections.abc import Collection, Container, Sequence

from kgtool.terms import clean_term

_ARROWS = (" > ", " >> ", " -> ", " => ", " → ", " › ", " » ", " :: ", "->", "→", "::", ">")
#: These also stand within terms, such as `Input/output`.
_DOUBTFUL = ("/", "\\", "|")
_DEEPEST = 100
_CODE = r"[A-Z]{0,3}\d{1,9}(?:\.\d{1,9}){0,99}\.?"
_CODED = (
    re.compile(rf"(?P<code>{_CODE})\)?(?:\s*[;,:|]|\s+[-–]\s|\s)\s*(?P<term>\S.*)"),
    re.compile(rf"(?P<term>.*[^\s;,|])(?: ?[;,|\t] ?| [\[(])(?P<code>{_CODE})[\])]?"),
)


def path_separator(texts: Collection[str]) -> str | None:
    """What separates the steps, if these are paths."""
    for separator in (*_ARROWS, *_DOUBTFUL):
        deep = [text for text in texts if separator in text.strip(separator.strip())]
        # `Age > 65` is a term.
        is_measure = all(text.rpartition(separator)[2].lstrip()[:1].isdigit() for text in deep)
        if not is_measure and all(text.count(separator) < _DEEPEST for text in deep):
            listed = {path_steps(text, separator) for text in texts}
            whole = all(path_steps(text, separator)[:-1] in listed for text in deep)
            many = 2 * len(deep) >= len(texts) + (separator == separator.strip())
            if (whole or many) if separator in _ARROWS else (whole and many):
                return separator
    return None


def path_steps(text: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, map(clean_term, text.split(separator))))


def code_key(code: str) -> str:
    """`1.`, `1.0` and `1` are one place."""
    return re.sub(r"(?:\.0+)?\.?$", "", code)


def parent_code(code: str, known: Container[str]) -> str | None:
    """The nearest known key above this one."""
    while code := code[:1000].rpartition(".")[0]:
        if code in known:
            return code
    return None


def coded_terms(texts: Sequence[str]) -> list[tuple[str, str]] | None:
    """The code and the term of each line, if every line has a place of its own in one tree."""
    for form in _CODED:
        if all(map(form.fullmatch, texts)):
            found = [(each["code"], clean_term(each["term"])) for each in map(form.fullmatch, texts) if each]
            keys = {code_key(code) for code, _ in found}
            if len(keys) == len(found) and any(parent_code(key, keys) for key in keys):
                return found
    return None


def only_count(keys: Collection[str]) -> bool:
    """Whether these number an outline, and so say no more than its order does."""
    places = (key.rpartition(".") for key in keys)
    return all(
        last == "1" or (re.fullmatch(r"[1-9]\d{0,5}", last) and f"{above}{dot}{int(last) - 1}" in keys)
        for above, dot, last in places
    )
