"""Concepts, properties and values as an editor types them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from itertools import islice

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.gnd import gnd_node
from kgtool.formats.language_tags import checked_tag
from kgtool.namespaces import DCTERMS, GND, OLD_GND, OWL, PREFIXES, RDF, RDFS, SKOS, XSD
from kgtool.store.graph import Node, Term, as_stored, is_typed
from kgtool.terms import clean_term, folded, spelling_key
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import PLAIN, labels_of, same_language, tagged
from kgtool.vocabulary.links import BETWEEN_CONCEPTS, INVERSES, linked

_NOTES = "note changeNote definition editorialNote example historyNote scopeNote"
_TEXTS = {
    *PLAIN,
    *(SKOS[name] for name in _NOTES.split()),
    RDFS.label,
    RDFS.comment,
    DCTERMS.title,
    DCTERMS.description,
}
_RESOURCES = {*INVERSES, SKOS.inScheme, SKOS.member, RDF.type, DCTERMS.isReplacedBy, DCTERMS.replaces}
_SKOS = {
    each.value.removeprefix(SKOS.iri): each
    for each in (*_TEXTS, *_RESOURCES, SKOS.notation, SKOS.broaderTransitive, SKOS.narrowerTransitive)
    if each.value.startswith(SKOS.iri)
}
_TAGGED = re.compile(r"(.*\S)@([a-zA-Z]{2,3}(?:-[a-zA-Z0-9]{2,8})*)", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def iri_from(text: str, prefixes: Mapping[str, str]) -> NamedNode | None:
    prefix, colon, local = text.strip().strip("<>").partition(":")
    try:
        return NamedNode({**prefixes, **PREFIXES}.get(prefix, prefix + colon) + local) if colon else None
    except ValueError:
        return None


def concepts_called(
    graph: CuratedGraph, text: str, language: str | None = None, *, follow: bool = True
) -> list[Node]:
    """By IRI, else by label, with or without its language as in `Gift@de`, else by notation, id or title."""
    gnd = gnd_node(text)
    for node in (iri_from(text, graph.prefixes), gnd, gnd and NamedNode(gnd.value.replace(GND, OLD_GND))):
        if node and (graph.has(node) or graph.has(None, None, node)):
            return [node]
    if found := graph.named(clean_term(text), language, follow=follow):
        return found
    if (match := _TAGGED.fullmatch(text)) and (
        found := graph.named(clean_term(match[1]), match[2], follow=follow)
    ):
        return found
    for naming in (SKOS.notation, DCTERMS.identifier, DCTERMS.title):
        if found := graph.with_text(naming, text.strip()):
            return found
    return []


def find_concept(graph: CuratedGraph, text: str, language: str | None = None, *, follow: bool = True) -> Node:
    found = concepts_called(graph, text, language, follow=follow)
    if len(found) > 1:
        places = (", ".join(map(graph.label, linked(graph, each, SKOS.broader))) for each in found)
        options = (
            f"{each.value}{f' (under {place})' * bool(place)}"
            for each, place in zip(found, places, strict=True)
        )
        raise KgtoolError("\n  ".join([f"{text!r} names several concepts. Give the IRI of one:", *options]))
    if not found:
        near = {
            each.text.value
            for word in text.split()
            for each in islice(graph.search(word[: min(4, len(word) - 1)]), 200)
        }
        longer = [each.text.value for each in islice(graph.search(text), 2)] if text.strip() else []
        close = dict.fromkeys([*get_close_matches(text, sorted(near), 1), *longer])
        hint = f" Did you mean {' or '.join(map(repr, close))}?" * bool(close)
        raise KgtoolError(f"No concept has the IRI, label or notation {text!r}.{hint}")
    return found[0]


def homonyms(graph: CuratedGraph, label: Literal) -> list[NamedNode]:
    """The live concepts that have this preferred label."""
    return [
        concept
        for concept, text, preferred in graph.labels(folded(label.value))
        if preferred
        and spelling_key(text.value) == spelling_key(label.value)
        and same_language(text.language, label.language)
        and not graph.is_deprecated(concept)
    ]


def find_property(graph: CuratedGraph, text: str) -> NamedNode:
    """A SKOS property by its name alone, or any by its IRI or prefixed name."""
    node = iri_from(text if ":" in text else f"skos:{text}", graph.prefixes)
    is_known = node is not None and (
        node in _SKOS.values()
        or graph.has(None, node)
        or (not node.value.startswith(SKOS.iri) and node.value.startswith(("http://", "https://", "urn:")))
    )
    if node is None or not is_known:
        close = get_close_matches(text.removeprefix("skos:"), _SKOS, 1)
        hint = (
            f"Did you mean {close[0]!r}?"
            if close
            else "Give one such as broader or dcterms:source, or an IRI."
        )
        raise KgtoolError(f"{text!r} is not a property. {hint}")
    return PLAIN.get(node, node)


def has_tag(text: str) -> bool:
    """As in `Gift@de`."""
    return bool(_TAGGED.fullmatch(clean_term(text)))


def label_from(graph: CuratedGraph, text: str, language: str | None) -> Literal:
    """In the vocabulary's commonest language, unless one is given."""
    if not (cleaned := clean_term(text)):
        raise KgtoolError("A label cannot be empty.")
    if not language and (match := _TAGGED.fullmatch(cleaned)):
        cleaned, language = match[1], match[2]
    return Literal(cleaned, language=_tag(graph, language))


def value_from(graph: CuratedGraph, predicate: NamedNode, text: str, language: str | None) -> Term:
    """A concept, an IRI or a literal, as the property and its other uses in the vocabulary call for."""
    if not text.strip():
        raise KgtoolError("A value cannot be empty.")
    sample = (
        None if predicate in _TEXTS else next((each.object for each in graph.match(None, predicate)), None)
    )
    node = iri_from(text, graph.prefixes)
    node = node if node and node.value.startswith(("http://", "https://", "urn:", "mailto:")) else None
    if predicate in PLAIN:
        return label_from(graph, text, language)
    if predicate in _RESOURCES or (isinstance(sample, Node) and node):
        if language:
            raise KgtoolError("--language is for text, and this property takes a concept or an IRI.")
        return node if node and predicate not in BETWEEN_CONCEPTS else find_concept(graph, text)
    if language or predicate in _TEXTS or (isinstance(sample, Literal) and sample.language):
        return Literal(text.strip(), language=_tag(graph, language))
    if predicate == OWL.deprecated:
        raise KgtoolError(
            "Use `kgtool edit deprecate`, or `kgtool review retract` to take a deprecation back."
        )
    if (day := _DATE.match(text.strip())) and predicate != SKOS.notation:
        try:
            date.fromisoformat(day[0])
        except ValueError:
            raise KgtoolError(
                f"{text!r} is not a date. Give year, month and day, as in 2024-12-31."
            ) from None
    if isinstance(sample, Literal) and (predicate == SKOS.notation or _shape(sample.value) == _shape(text)):
        return Literal(text.strip(), datatype=sample.datatype)
    if node and predicate != SKOS.notation:
        return node
    is_date = _DATE.fullmatch(text) and predicate != SKOS.notation
    return Literal(text.strip(), datatype=XSD.date if is_date else XSD.string)


def find_statement(graph: CuratedGraph, subject: str, predicate: str, value: str) -> Triple:
    """The one statement that is meant. A SKOS-XL label stands for its text."""
    relation, subjects = find_property(graph, predicate), concepts_called(graph, subject, follow=False)

    def values(node: Node) -> Sequence[Term]:
        if relation in PLAIN:
            return [*labels_of(graph, node, relation), *graph.nodes(node, relation)]
        return [
            *graph.objects(node, relation),
            *(linked(graph, node, relation) if relation in INVERSES else ()),
        ]

    def spellings(triple: Triple) -> list[str]:
        texts = [triple.object, *graph.literals(triple.object, RDF.value)]
        return [each for text in texts if isinstance(text, Literal) for each in (text.value, tagged(text))]

    stated = list(dict.fromkeys(Triple(node, relation, each) for node in subjects for each in values(node)))
    objects = (
        [each for follow in (False, True) for each in concepts_called(graph, value, follow=follow)]
        if any(isinstance(each.object, Node) for each in stated)
        else []
    )
    found = [
        each for each in stated if each.object in objects or value in spellings(each) or spells(value, each)
    ]
    found = found or [each for each in stated if folded(value) in map(folded, spellings(each))]
    if not found:
        if not subjects:
            hint = f"Nothing in it is called {subject!r}."
        elif others := sorted({repr(graph.label(each.object)) for each in stated}):
            hint = f"It gives {', '.join(others[:5])}{' and more' if others[5:] else ''} there."
        else:
            hint = f"{subject!r} has no {predicate!r}. Properties are SKOS's, such as broader or altLabel."
        raise KgtoolError(f"The vocabulary has no statement {subject!r} {predicate} {value!r}. {hint}")
    if len(found) > 1:
        options = "\n  ".join(sorted(f"{each.subject} {each.object}" for each in found))
        raise KgtoolError(f"Several statements fit. Give IRIs, or a label as text@language:\n  {options}")
    return found[0]


def spells(text: str, triple: Triple) -> bool:
    """Whether it is the triple's typed value, which the store may have respelt: `01` as `1`."""
    if not (isinstance(value := triple.object, Literal) and is_typed(value)):
        return False
    typed = Literal(text, datatype=value.datatype)
    return as_stored(Triple(triple.subject, triple.predicate, typed)) == as_stored(triple)


def _tag(graph: CuratedGraph, language: str | None) -> str | None:
    return checked_tag(language) if language else next(iter(graph.conventions.languages), "en") or None


def _shape(text: str) -> str:
    """The same for two dates, two numbers or two truth values."""
    return re.sub(r"\d+", "0", text.strip()).replace("false", "true")
