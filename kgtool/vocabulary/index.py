"""What only a pass over a whole source can tell: its labels by their text, and its conventions.

Both are one text, which a store keeps for each source, so that a command need not read the source again.
"""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kgtool.namespaces import DCTERMS, SKOS, SKOSXL
from kgtool.store.graph import Graph, text_of
from kgtool.terms import folded, searchable
from kgtool.vocabulary.labels import labels_in

#: Changes with the text's layout.
INDEX_NAME = "index-1"

_UUID = re.compile(r"(.*)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NAMESPACE = re.compile(r".*[/#:]")
_SAMPLE = 1000


class Label(NamedTuple):
    concept: NamedNode
    text: Literal
    preferred: bool


@dataclass(frozen=True)
class Conventions:
    #: The start that most concepts' IRIs share.
    namespace: str | None
    #: Where most IRIs are one stem and a number or a UUID: that stem, the highest number and its least width.
    stem: str | None
    highest: int | None
    digits: int
    #: Largest first.
    schemes: list[str]
    #: The schemes and the collections, as in N-Triples.
    containers: list[str]
    #: Those of the labels, commonest first. Untagged labels count as "".
    languages: list[str]
    plain_labels: bool
    extended_labels: bool
    #: A sample, and its datatype, of each of `dcterms:created` and `modified` that concepts have.
    dates: dict[str, tuple[str, str]]


class SourceIndex:
    def __init__(self, text: bytes) -> None:
        head, *self._lines = text.decode().split("\n")
        self.conventions = Conventions(**json.loads(head))

    def labels(self, key: str) -> Iterator[Label]:
        """Those whose folded text is this."""
        start, end = (bisect_left(self._lines, key + mark) for mark in "\t\n")
        return map(_label, self._lines[start:end])

    def concepts(self) -> list[NamedNode]:
        """Those that have a preferred label."""
        return list(map(NamedNode, sorted({line.split("\t")[1] for line in self._lines if "\t1\t" in line})))

    def keys(self, part: str) -> set[str]:
        """The folded texts that have this unaccented text in them."""
        return {key for key, forms in self._searchable.items() if part in forms}

    @cached_property
    def _searchable(self) -> dict[str, str]:
        return {key: searchable(key) for line in self._lines for key in [line.partition("\t")[0]]}


def index_text(source: Graph) -> bytes:
    lines, languages = [], Counter[str]()
    with ThreadPoolExecutor(1) as beside:
        conventions = beside.submit(_conventions, source)
        for concept, label, preferred in labels_in(source):
            text, language = label.value, label.language or ""
            spelt = text if text.isprintable() and text[:1] != '"' else json.dumps(text)
            lines.append(f"{folded(text)}\t{concept.value}\t{preferred:d}\t{language}\t{spelt}")
            languages[language] += 1
    ranked = sorted(languages, key=lambda tag: (-languages[tag], tag != "en", tag))
    head = json.dumps(vars(replace(conventions.result(), languages=ranked)))
    return "\n".join([head, *dict.fromkeys(sorted(lines))]).encode()


def _label(line: str) -> Label:
    _, concept, preferred, language, spelt = line.split("\t")
    text = json.loads(spelt) if spelt[:1] == '"' else spelt
    return Label(NamedNode(concept), Literal(text, language=language or None), preferred == "1")


def _iris(source: Graph, query: str) -> list[str]:
    return [spelt[1:-1] for spelt in source.columns(query)[0] if spelt[0] == "<" and spelt[1] != "<"]


def _conventions(source: Graph) -> Conventions:
    """All but the languages, which only the labels tell."""
    iris = sorted(_iris(source, "vocabulary/concepts"))
    namespaces = Counter(match[0] for iri in iris if (match := _NAMESPACE.match(iri)))
    stem, highest, digits = _numbering(source, iris)
    sample = [NamedNode(iri) for iri in iris[:: len(iris) // _SAMPLE + 1]]
    plain, extended = (sum(source.has(each, names.prefLabel) for each in sample) for names in (SKOS, SKOSXL))
    dates, concepts = {}, set(iris)
    for predicate in (DCTERMS.created, DCTERMS.modified):
        stated = (each.object for each in source.match(None, predicate) if text_of(each.subject) in concepts)
        if latest := max((each for each in stated if type(each) is Literal), key=str, default=None):
            dates[predicate.value] = latest.value, latest.datatype.value
    schemes = (row[0] for row in source.select("vocabulary/schemes"))
    return Conventions(
        namespace=namespaces.most_common(1)[0][0] if namespaces else None,
        stem=stem,
        highest=highest,
        digits=digits,
        schemes=[each.value for each in schemes if type(each) is NamedNode],
        containers=[str(row[0]) for row in source.select("vocabulary/containers")],
        languages=[],
        plain_labels=2 * plain >= extended,
        extended_labels=2 * extended > plain,
        dates=dates,
    )


def _numbering(source: Graph, iris: list[str]) -> tuple[str | None, int | None, int]:
    stems = Counter(
        (match[1], True) if (match := _UUID.fullmatch(iri)) else (iri.rstrip("0123456789"), False)
        for iri in iris
    )
    (stem, is_uuid), count = stems.most_common(1)[0] if stems else (("", False), 0)
    if count < 2 or 2 * count <= len(iris):
        return None, None, 0
    if is_uuid:
        return stem, None, 0
    # Deprecated concepts are often not typed, and their numbers are taken all the same.
    described = [*iris, *_iris(source, "vocabulary/described")]
    numbers = [rest for iri in described if (rest := iri.removeprefix(stem)).isascii() and rest.isdecimal()]
    padded = (len(number) for number in numbers if number.startswith("0"))
    # A stray number far beyond the rest does not carry the series on.
    ordered = sorted(map(int, numbers))
    usual = max(ordered[len(ordered) * 99 // 100], _SAMPLE)
    return stem, max(each for each in ordered if each <= 2 * usual), max(padded, default=0)
