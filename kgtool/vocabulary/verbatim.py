"""Finding a verbatim change's blank nodes in a graph. A change knows them only by what is said of them."""

from collections.abc import Iterable, Sequence

from pyoxigraph import BlankNode, Triple

from kgtool.formats.blank_nodes import renamed, stable_names
from kgtool.store.graph import Statements, Term, as_stored
from kgtool.store.predictions import Operation
from kgtool.vocabulary.links import reach


def has_blank(triple: Triple) -> bool:
    return type(triple.subject) is BlankNode or type(triple.object) is BlankNode


def content_names(triples: Iterable[Triple]) -> dict[BlankNode, BlankNode]:
    """The same for a blank node in a file and in the store, which respells literals."""
    return stable_names({as_stored(triple) for triple in triples})


def presence(graph: Statements, triples: Sequence[Triple]) -> list[tuple[Triple, bool]]:
    """Each triple in a form that is the same in every version, and whether the graph has it."""
    names = content_names(filter(has_blank, triples))
    named = [Operation(as_stored(renamed(each, names))) for each in triples]
    return [
        (each.triple, own.triple in graph) for each, own in zip(named, located(graph, named), strict=True)
    ]


def located(graph: Statements, operations: Sequence[Operation]) -> tuple[Operation, ...]:
    """The operations with the graph's own name for each blank node that it has."""
    blank = [triple for triple, _ in operations if has_blank(triple)]
    if not blank:
        return tuple(operations)

    def around(node: Term) -> list[Triple]:
        return [*graph.match(node), *graph.match(None, None, node)]

    def blanks(triples: Iterable[Triple]) -> list[Term]:
        return [end for each in triples for end in (each.subject, each.object) if type(end) is BlankNode]

    # A group of blank nodes is looked for where it hangs from a named node or, if nowhere, by its values.
    held = [each for each in blank if type(each.subject) is not BlankNode]
    placed = reach(blanks(held), lambda node: blanks(each for each in blank if each.subject == node))
    near = [found for each in held for found in graph.match(each.subject, each.predicate)]
    for each in blank:
        if (
            each.subject not in placed
            and type(each.subject) is BlankNode
            and type(each.object) is not BlankNode
        ):
            near += graph.match(None, each.predicate, each.object)
    nodes = reach(blanks(near), lambda node: blanks(around(node)))
    names = content_names(triple for node in nodes for triple in around(node))
    own = {stable: node for node, stable in names.items()}
    return tuple(Operation(renamed(triple, own), removes) for triple, removes in operations)
