"""One spelling for terms that a word processor has given curly quotes or dashes, so that they join."""

from collections.abc import Iterable, Iterator

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.cells import visible
from kgtool.namespaces import KG, SKOS, SKOSXL
from kgtool.store.graph import Term
from kgtool.terms import straightened, term_node

_NAMING = {KG.text, SKOS.prefLabel, SKOS.altLabel, SKOSXL.literalForm}


def with_straight_terms(triples: Iterable[Triple]) -> Iterator[Triple]:
    labels: dict[Term, Literal] = {}
    nodes: dict[Term, NamedNode] = {}
    listed = list(triples)
    for triple in listed:
        if triple.predicate in _NAMING and isinstance(label := triple.object, Literal):
            text = label.value if label.value.isascii() else straightened(visible(label.value))
            if text != label.value:
                labels[label] = Literal(text, language=label.language)
                nodes[term_node(label.value)] = term_node(text)
    respelt = labels | nodes
    for triple in listed:
        if respelt and (triple.subject in respelt or triple.object in respelt):
            subject, predicate, value = triple
            yield Triple(nodes.get(subject, subject), predicate, respelt.get(value, value))
        else:
            yield triple
