"""The columns of a vocabulary table, and cells that hold several values."""

import re
from collections.abc import Iterable

from pyoxigraph import Literal

from kgtool.formats.tables import header_key
from kgtool.namespaces import SKOS
from kgtool.terms import clean_term

LINK_COLUMNS = {"parents": SKOS.broader, "children": SKOS.narrower, "related": SKOS.related}
NOTE_COLUMNS = {"definition": SKOS.definition, "scope note": SKOS.scopeNote}

_HEADERS = {
    "iri": "iri, uri, concept iri, concept uri",
    "id": "id, identifier, concept id, term id",
    "term": "term, label, pref label, preferred label, preferred term, name, concept, topic, descriptor, "
    "keyword, child, child term, begriff, benennung",
    "synonyms": "synonym, alt label, alternative label, alternate label, alternative term, alias, aliases, "
    "uf, used for, use for, synonyme",
    "hidden": "hidden label",
    "parents": "parent, parent term, parent id, parent uri, parent iri, parent label, parent concept, "
    "broader, broader term, broader concept, bt, oberbegriff",
    "children": "children, narrower, narrower term, narrower concept, nt, unterbegriff",
    "related": "related, related term, related concept, rt, see also",
    "definition": "definition, description",
    "scope note": "scope note, sn",
    "notation": "notation, code",
    "deprecated": "deprecated, obsolete",
}
_KINDS = {
    prefix + header_key(header) + plural: kind
    for kind, headers in _HEADERS.items()
    for header in headers.split(",")
    for prefix in ("", "skos")
    for plural in ("", "s")
}
_REPEATABLE = ("synonyms", *LINK_COLUMNS)
_NUMBERED = re.compile(r"(\D+)(\d+)")
_LONGEST_HEADER = 80
_HAS_LANGUAGE = ("term", "synonyms", "hidden", *NOTE_COLUMNS)
# After a mere space or underscore, three letters are more often a word (`term_old`) than a language.
_WITH_LANGUAGE = re.compile(
    r"(.+?)(?: ?@([a-z]{2,8}(?:-\w+)*)|[ _.:(\[-]+([a-z]{2}(?:[-_][a-z0-9]{2,8})*)[)\]]?)", re.IGNORECASE
)
_IRI = re.compile(r"<[a-z][\w+.-]*:.*>|(?:https?://|urn:).*", re.IGNORECASE)
_VALUE = re.compile(r"(?:\\[;|\\]|[^;|\n])+")


def column_name(header: str) -> str | None:
    """Our name for a header: `term@fi` for `label_fi`, `parents#2` for `BT 2`."""
    if len(header) > _LONGEST_HEADER:
        return None
    if "@" not in header and (kind := _KINDS.get(header_key(header))):
        return kind
    if (numbered := _NUMBERED.fullmatch(header_key(header))) and _KINDS.get(numbered[1]) in _REPEATABLE:
        return f"{_KINDS[numbered[1]]}#{numbered[2]}"
    match = _WITH_LANGUAGE.fullmatch(header)
    if not match or (kind := _KINDS.get(header_key(match[1]))) not in _HAS_LANGUAGE:
        return None
    try:
        return f"{kind}@{Literal('', language=(match[2] or match[3]).replace('_', '-')).language}"
    except ValueError:
        return None


def is_iri(text: str) -> bool:
    return bool(_IRI.fullmatch(text))


def split_values(cell: str) -> list[str]:
    """The values between semicolons, bars or line breaks. A backslash makes a separator plain text."""
    values = (clean_term(re.sub(r"\\([;|\\])", r"\1", value)) for value in _VALUE.findall(cell))
    return [value for value in values if value]


def join_values(values: Iterable[str]) -> str:
    return " | ".join(re.sub(r"([;|\\])", r"\\\1", clean_term(value)) for value in values)
