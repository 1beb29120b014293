"""Reading labels, whether SKOS or SKOS-XL states them."""

from collections.abc import Iterable, Iterator

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import DCTERMS, LABEL_ROLES, RDF, RDFS, SKOS, SKOSXL
from kgtool.store.graph import Graph, Node, Statements, Term, text_of
from kgtool.terms import primary_language
from kgtool.vocabulary.links import all_forms

#: The plain properties, most visible first, each with its counterpart in SKOS-XL.
XL = {SKOS[role]: SKOSXL[role] for role in LABEL_ROLES}
#: The plain property for each of either kind.
PLAIN = {form: plain for plain, extended in XL.items() for form in (plain, extended)}


def labels_of(graph: Statements, concept: Term, role: NamedNode) -> list[Literal]:
    """The texts of a concept's labels in one role, such as `SKOS.altLabel`."""
    forms = (graph.literals(label, SKOSXL.literalForm) for label in graph.objects(concept, XL[role]))
    return list(dict.fromkeys([*graph.literals(concept, role), *(text for each in forms for text in each)]))


def with_plain_labels(graph: Statements, triples: Iterable[Triple]) -> Iterator[Triple]:
    """The triples in their order, each SKOS-XL label as the plain one whose text `graph` has."""
    for triple in triples:
        if triple.predicate in PLAIN and triple.predicate not in XL:
            forms = graph.literals(triple.object, SKOSXL.literalForm)
            yield from (Triple(triple.subject, PLAIN[triple.predicate], text) for text in forms)
        else:
            yield triple


def roles_of(graph: Statements, concept: Term) -> dict[Literal, NamedNode]:
    """Each label of a concept, with its most visible role."""
    return {label: role for role in reversed(XL) for label in labels_of(graph, concept, role)}


def role_of(graph: Statements, concept: Node, label: Literal) -> NamedNode | None:
    """The most visible role in which a concept has this label."""
    return next((role for role in XL if holds(graph, Triple(concept, role, label))), None)


def holds(graph: Statements, triple: Triple) -> bool:
    """Whether a graph states this: a link in either direction, and a label in either form."""
    if triple.predicate in XL and type(triple.object) is Literal:
        resources = graph.objects(triple.subject, XL[triple.predicate])
        return triple in graph or any(
            graph.has(each, SKOSXL.literalForm, triple.object) for each in resources
        )
    return any(form in graph for form in all_forms(graph, triple))


def label_of(graph: Statements, node: Term, language: str | None = None) -> str:
    """What to call a node when talking to people."""
    if not isinstance(node, Node):
        return text_of(node)
    labels = (
        labels_of(graph, node, SKOS.prefLabel)
        or graph.literals(node, RDFS.label)
        or graph.literals(node, DCTERMS.title)
        or graph.literals(node, SKOSXL.literalForm)
        or [_opening(text.value) for text in graph.literals(node, DCTERMS.abstract)]
    )
    return best_label(labels, language).value if labels else node.value


def best_label(labels: list[Literal], language: str | None) -> Literal:
    order = [language and language.lower(), "en", None]
    return min(
        labels, key=lambda each: (order.index(each.language) if each.language in order else 3, str(each))
    )


def definition_of(graph: Statements, concept: Term, language: str | None) -> str:
    """Or else its scope note."""
    for note in (SKOS.definition, SKOS.scopeNote):
        described = (text for each in graph.nodes(concept, note) for text in graph.literals(each, RDF.value))
        if texts := [*graph.literals(concept, note), *described]:
            return best_label(texts, language).value
    return ""


def same_language(one: str | None, other: str | None) -> bool:
    """Text without a tag may be in any."""
    return not (one and other) or primary_language(one) == primary_language(other)


def tagged(label: Literal) -> str:
    return f"{label.value}@{label.language}" if label.language else label.value


def labels_in(graph: Graph) -> Iterator[tuple[NamedNode, Literal, bool]]:
    """Each label by which a concept can be found, and whether it is a preferred one."""
    for concept, label, preferred in graph.select("vocabulary/labels"):
        # Not in the query, where a FILTER would look each term up a second time.
        if type(concept) is NamedNode and type(label) is Literal:
            yield concept, label, preferred is not None


def deprecated_concepts(graph: Statements) -> set[Node]:
    marks = ((predicate, value) for predicate, values in DEPRECATION.items() for value in values)
    return {node for mark in marks for node in graph.subjects(*mark)}


def _opening(text: str) -> Literal:
    return Literal(text if len(text) <= 100 else f"{text[:99]}…")
