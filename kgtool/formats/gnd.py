"""The Gemeinsame Normdatei (GND) as SKOS, from the shared task's JSON and from GND-ontology RDF."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import loose_key, visible
from kgtool.formats.json_files import json_items, listed
from kgtool.formats.schemes import Conversion, Scheme
from kgtool.namespaces import DCTERMS, GND, OLD_GND, RDFS, SKOS, Namespace
from kgtool.store.graph import Term, text_of
from kgtool.terms import clean_term

_Term = TypeVar("_Term", bound=Term)

GNDO = Namespace("https://d-nb.info/standards/elementset/gnd#")
_CATEGORIES = "https://d-nb.info/standards/vocab/gnd/gnd-sc#"
_IDENTIFIER = re.compile(r"(?:gnd:|https?://d-nb\.info/gnd/|\(DE-588\))\s*(\d[\d-]*X?)/?", re.IGNORECASE)
_CATEGORY_CODE = re.compile(r"\d{1,2}(\.\d+)?[a-z*]*")
_ONTOLOGY_TERM = re.compile(r"https?://d-nb\.info/standards/elementset/(?:gnd|dnb)#(\w+)")
_MEANINGS = (
    (re.compile(r"preferredName(ForThe\w+)?"), SKOS.prefLabel),
    (re.compile(r"variantName(ForThe\w+)?"), SKOS.altLabel),
    # `broaderTermWithMoreThanOneElement` points at a list of terms that are broader only together.
    (re.compile(r"broaderTerm(General|Generic|Instantial|Partitive)?"), SKOS.broader),
    (re.compile(r"narrowerTerm(General|Generic|Instantial|Partitive)"), SKOS.narrower),
    (re.compile(r"related(Term|Subject?Heading|PlaceOrGeographicName)"), SKOS.related),
    (re.compile("definition"), SKOS.definition),
    (re.compile("deprecatedUri"), DCTERMS.isReplacedBy),
)
LINKS = (SKOS.broader, SKOS.narrower, SKOS.related)


def gnd_node(identifier: str) -> NamedNode | None:
    """The one IRI for `gnd:ID`, `(DE-588)ID` and both kinds of address; None for anything else."""
    match = _IDENTIFIER.fullmatch(identifier.strip())
    return NamedNode(GND + match[1].upper()) if match else None


def gnd_scheme(conversion: Conversion) -> Scheme:
    return conversion.scheme(GND, Literal("Gemeinsame Normdatei", language="de"))


def category_node(code: str) -> NamedNode:
    return NamedNode(_CATEGORIES + quote(code, safe="*"))


def skos_meaning(iri: str) -> NamedNode | None:
    """What a property of the GND ontology is in SKOS, if anything."""
    term = _ONTOLOGY_TERM.fullmatch(iri)
    return next((meaning for name, meaning in _MEANINGS if term and name.fullmatch(term[1])), None)


def german(text: str, conversion: Conversion) -> Literal:
    # U+0098 and U+009C enclose an article that catalogues skip in sorting.
    return conversion.text(clean_term(visible(re.sub("<<|>>|[\x98\x9c]", "", text))), "de")


def former_identifier(old: NamedNode, node: NamedNode, scheme: Scheme) -> Iterator[Triple]:
    """An id that was merged into another, which catalogue records may still cite."""
    if old != node:
        yield scheme.deprecate(old)
        yield Triple(old, DCTERMS.isReplacedBy, node)


def is_gnd_rdf(triples: Iterable[Triple]) -> bool:
    predicates = {triple.predicate for triple in triples}
    named = any(skos_meaning(predicate.value) == SKOS.prefLabel for predicate in predicates)
    return named and SKOS.prefLabel not in predicates


def gnd_rdf_triples(triples: Iterable[Triple], conversion: Conversion) -> Iterator[Triple]:
    """Names, links and definitions become SKOS. What SKOS has no word for stays as it is."""
    scheme = gnd_scheme(conversion)
    meanings: dict[NamedNode, NamedNode | None] = {}
    names: defaultdict[NamedNode, tuple[list[Literal], list[Literal]]] = defaultdict(lambda: ([], []))
    for triple in triples:
        node, predicate, value = _canonical(triple.subject), triple.predicate, _canonical(triple.object)
        if predicate not in meanings:
            meanings[predicate] = skos_meaning(predicate.value)
        if not isinstance(node, NamedNode):
            yield Triple(node, predicate, value)
            continue
        meaning = meanings[predicate]
        if meaning in LINKS and isinstance(value, NamedNode):
            scheme.link(node, meaning, value)
        elif meaning == DCTERMS.isReplacedBy and (old := gnd_node(text_of(value))):
            yield from former_identifier(old, node, scheme)
        elif meaning in (SKOS.prefLabel, SKOS.altLabel, SKOS.definition) and isinstance(value, Literal):
            text = german(value.value, conversion)
            if value.language:
                text = Literal(text.value, language=value.language)
            if meaning == SKOS.definition:
                yield Triple(node, SKOS.definition, text)
            else:
                names[node][meaning == SKOS.altLabel].append(text)
        else:
            yield Triple(node, predicate, value)
            continue
        if meaning:
            conversion.repairs.note("GND properties turned into SKOS", predicate.value.rpartition("#")[2])
    for node, (preferred, synonyms) in names.items():
        yield from scheme.concept(node, preferred, synonyms)


def _canonical(term: _Term) -> _Term | NamedNode:
    if isinstance(term, NamedNode) and term.value.startswith((OLD_GND, "gnd:")):
        return gnd_node(term.value) or term
    return term


def read_gnd_json(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    return "GND JSON", _json_triples(path, conversion)


def _json_triples(path: Path, conversion: Conversion) -> Iterator[Triple]:
    """The subjects of the LLMs4Subjects task, or its list of subject categories."""
    named: defaultdict[str, list[tuple[str, NamedNode]]] = defaultdict(list)
    related: list[tuple[NamedNode, str]] = []
    category_names = {}
    for number, record in enumerate(json_items(path), 1):
        code, name = (" ".join(_strings(record, key)) for key in ("Code", "Name"))
        if name and _CATEGORY_CODE.fullmatch(code):
            categories = conversion.scheme(_CATEGORIES, Literal("GND-Sachgruppen", language="de"))
            yield from categories.concept(category_node(code), [german(name, conversion)])
            yield Triple(category_node(code), SKOS.notation, Literal(code))
            continue
        node = gnd_node(code) or gnd_node("gnd:" + code)
        if not (node and name):
            remedy = 'Each subject needs a "Code" such as gnd:4191581-1, and a "Name".'
            raise InputError(
                path, f"subject {number} has the code {code!r} and the name {name!r}", remedy=remedy
            )
        label = german(name, conversion)
        named[loose_key(label.value)].append((label.value, node))
        synonyms = (german(text, conversion) for text in _strings(record, "Alternate Name"))
        yield from gnd_scheme(conversion).concept(node, [label], synonyms)
        related += [(node, german(text, conversion).value) for text in _strings(record, "Related Subjects")]
        for text in _strings(record, "Definition"):
            yield Triple(node, SKOS.definition, german(text, conversion))
        for text in _strings(record, "Source") + _strings(record, "Source URL"):
            yield Triple(node, DCTERMS.source, Literal(text))
        for text in _strings(record, "Classification Number"):
            yield Triple(node, GNDO.gndSubjectCategory, category_node(text))
            category_names[text] = _strings(record, "Classification Name")
    for code, texts in category_names.items():
        yield from (Triple(category_node(code), RDFS.label, german(text, conversion)) for text in texts)
    for node, name in related:
        # A subject may list a namesake of its own, which it can only tell apart by not being itself.
        alike = [(label, other) for label, other in named.get(loose_key(name), ()) if other != node]
        others = {other for label, other in alike if label == name} or {other for _, other in alike}
        if len(others) == 1:
            gnd_scheme(conversion).link(node, SKOS.related, others.pop())
        else:
            reason = "several subjects have" if others else "no other subject has"
            conversion.repairs.note(f"Related subjects left out, as {reason} that name", name)


def _strings(record: Any, key: str) -> list[str]:
    values = listed(record.get(key)) if isinstance(record, dict) else []
    return [text for item in values if item is not None and (text := visible(str(item)))]
