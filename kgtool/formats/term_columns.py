"""The columns of a vocabulary table, and cells that hold several values."""

import re
from collections.abc import Iterable
from functools import cache
from html.entities import name2codepoint

from kgtool.formats.language_tags import language_named, valid_tag
from kgtool.formats.tables import header_key
from kgtool.namespaces import SKOS
from kgtool.terms import clean_term

#: Of these, a row's first that is filled names its parents.
PARENT_COLUMNS = ("parent ids", "parents", "parent labels")
LINK_COLUMNS = {
    **dict.fromkeys(PARENT_COLUMNS, SKOS.broader),
    "children": SKOS.narrower,
    "related": SKOS.related,
}
NOTE_COLUMNS = {
    "definition": SKOS.definition,
    **{f"{kind} note": SKOS[f"{kind}Note"] for kind in ("scope", "history", "editorial", "change")},
}
MAPPING_COLUMNS = {
    f"{kind} match": SKOS[f"{kind}Match"] for kind in ("exact", "close", "broad", "narrow", "related")
}

_HEADERS = {
    "iri": "iri, uri, concept iri, concept uri, class id",
    "id": "id, identifier, concept id, term id",
    "row number": "no, nr, number",
    "term": "term, label, pref label, preferred label, preferred term, name, concept, topic, descriptor, "
    "keyword, child, child term, begriff, benennung",
    "language": "language, lang, language code, language tag, xml lang, sprache, "
    "preferred label language code",
    "definition language": "definition language code",
    "synonyms": "synonym, alt label, alternative label, alternate label, alternative term, alias, aliases, "
    "uf, used for, use for, synonyme",
    "hidden": "hidden label",
    "use": "use, use instead",
    "parents": "parent, parent term, parent concept, parent category, "
    "broader, broader term, broader concept, bt, oberbegriff",
    "parent labels": "parent label, parent name, broader label",
    "children": "children, narrower, narrower term, narrower concept, nt, unterbegriff",
    "related": "related, related term, related concept, rt, see also",
    "path": "path, full path, category path, breadcrumb, hierarchy",
    "tree number": "tree number, outline number, outline",
    "depth": "level, depth, hierarchy level, ebene, niveau",
    "level 01": "category",
    "level 02": "subcategory, subcategories",
    "level 03": "subsubcategory",
    **{kind: kind for kind in (*NOTE_COLUMNS, *MAPPING_COLUMNS)},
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
} | {"rdfslabel": "term", "rdftype": "type", "owldeprecated": "deprecated"}
REPEATABLE = ("synonyms", "hidden", "notation", *LINK_COLUMNS, *NOTE_COLUMNS, *MAPPING_COLUMNS)
_HAS_LANGUAGE = ("term", "synonyms", "hidden", *NOTE_COLUMNS)
_LONGEST_HEADER = 120
#: SKOS Play's options, and a datatype.
_SETTINGS = re.compile(r"\(\w+\s*=.*\)|\^\^\S+")
#: A list of texts, as a data frame or an array writes it into a cell.
_QUOTED = r"""'[^'\\]*'|"[^"\\]*\""""
_LIST = re.compile(rf"\[(?:(?:{_QUOTED})(?:,\s*|\s+|(?=\])))*\]")
#: Stands for an empty cell. `NA` and `NaN` may be terms.
NO_VALUE = re.compile(r"\A(?:[-–—]+|(?i:n/a|n\.a\.)|nan|<NA>|\\N)\Z")
_IRI = re.compile(r"<[a-z][\w+.-]*:.*>|(?:https?://|urn:).*", re.IGNORECASE)
#: A semicolon that ends an HTML entity, or stands within brackets, separates nothing.
_WHOLE = rf"&(?:#\w+|apos|{'|'.join(name2codepoint)});|\([^()|\n\\#]*\)"


def column_name(header: str) -> str | None:
    """Our name for a header: `term@fi` for `label_fi`, `parents` for `BT 2`."""
    if len(header) > _LONGEST_HEADER or is_iri(header):
        return None
    if header.startswith("^"):  # SKOS Play's inverse of a property.
        return {"parents": "children", "children": "parents"}.get(column_name(header[1:]) or "")
    header = _SETTINGS.sub("", header).strip(" *")
    if (bare := re.sub(r"[ _]\d+$", "", header)) != header and kind_of(column_name(bare) or "") in REPEATABLE:
        return column_name(bare)
    name, at, tag = header.partition("@")
    if at:
        return _in_language(_kind(name), valid_tag(tag))  # As it is written, so that an export loads back.
    if kind := _kind(header):
        return kind
    for gap in re.finditer(r"[ _.:(\[-]+", header):
        before, after = header[: gap.start()], header[gap.end() :].rstrip(")].")
        if (kind := _kind(before)) and (found := _in_language(kind, language_named(after))):
            return found
        if (
            (kind := _kind(after)) in _HAS_LANGUAGE
            and len(before) > 3
            and (language := language_named(before))
        ):
            return f"{kind}@{language}"
    return None


def _in_language(kind: str | None, language: str | None) -> str | None:
    """A link has no language, whichever it is named in."""
    if language and kind and (kind in _HAS_LANGUAGE or kind.startswith("level")):
        return f"{kind}@{language}"
    return kind if language and kind in LINK_COLUMNS else None


def _kind(header: str) -> str | None:
    if kind := _KINDS.get(key := header_key(header)):
        return kind
    if level := re.fullmatch(r"(?:level|ebene|tier|niveau|category)(\d{1,2})", key):
        return f"level {int(level[1]):02}"
    if (kind := _KINDS.get(key.rstrip("0123456789"))) in REPEATABLE:
        return kind
    # `Parent no`, `Narrower concept IRIs`
    kind = _KINDS.get(re.sub(r"(?:[ui]ri|id|no|nr|number|code)s?$", "", key))
    if kind in LINK_COLUMNS or kind in MAPPING_COLUMNS:
        return "parent ids" if kind == "parents" else kind
    return "id" if kind == "term" and key.endswith("number") else None


def kind_of(column: str) -> str:
    """`synonyms` for `synonyms@de#4`."""
    return re.split("[@#]", column)[0]


def is_iri(text: str) -> bool:
    return bool(_IRI.fullmatch(text))


def split_values(cell: str, separator: str = "") -> list[str]:
    """The values between line breaks and `separator`, or else `;`, `|` and `##`. A backslash escapes them."""
    if _LIST.fullmatch(cell):
        return [text for value in re.findall(_QUOTED, cell) if (text := clean_term(value[1:-1]))]
    found = _values(separator).findall(cell)
    values = (clean_term(re.sub(r"\\([;|\\#,[])", r"\1", value)) for value in found)
    return [value for value in values if value]


@cache
def _values(separator: str) -> re.Pattern[str]:
    between = re.escape(separator) if separator else "[;|]|##"
    return re.compile(rf"{between}|((?:\\[;|\\#,]|{_WHOLE}|(?!{between}).)+)")


def join_values(values: Iterable[str]) -> str:
    return " | ".join(
        re.sub(r"([;|\\]|#(?=#)|(?<=#)#|^\[(?=['\"\]]))", r"\\\1", clean_term(value)) for value in values
    )
