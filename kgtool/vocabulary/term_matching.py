"""Which concept a new term stands for, and the IRI that it gets if there is none."""

import uuid
from collections.abc import Container, Iterator
from itertools import count

from pyoxigraph import Literal, NamedNode

from kgtool.namespaces import KG
from kgtool.store.graph import Node
from kgtool.terms import concept_node, folded, primary_language, spelling_key, term_node
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import same_language


class StaleError(Exception):
    """A change's precondition does not hold. The text says which."""

    def note(self) -> str:
        return f"stale: {self}"


class WaitingError(StaleError):
    """It will hold once another proposal is accepted."""

    def note(self) -> str:
        return str(self)


def term_id(label: Literal) -> str:
    """What a term is known by while it is no concept's label. English "Gift" is not German "Gift"."""
    return str(term_node(f"{spelling_key(label.value)}@{primary_language(label.language)}"))


def synonym_key(concept: str, label: Literal) -> str:
    """Under which it is decided that a concept has a synonym."""
    return f"+{concept} {KG.synonym} {term_id(label)}"


def concept_for(
    graph: CuratedGraph, node: Node, label: Literal, *, settled: bool = False, own_concept: bool = False
) -> Node | None:
    """The concept that a term has become since it was new, if any.

    Only decisions, and a source that has it under the same IRI, can give it one. If the source now has the
    label elsewhere, a proposal is stale. A `settled` term, which was decided earlier, then follows only a
    preferred label. `own_concept` passes over synonyms, which several concepts may share.
    """
    key = spelling_key(label.value)
    labels = [
        each
        for each in graph.labels(folded(label.value))
        if spelling_key(each.text.value) == key and same_language(each.text.language, label.language)
    ]
    if any(each.concept == node for each in labels):
        return graph.survivor(node)
    if own_concept or any(each.preferred for each in labels):
        labels = [each for each in labels if each.preferred]
    stated = {each.concept for each in graph.index.labels(folded(label.value))}
    decided = {
        each.concept
        for each in labels
        if each.concept not in stated or synonym_key(str(each.concept), label) in graph.rulings
    }
    concepts = decided or {each.concept for each in labels if each.preferred or not settled}
    if len(survivors := set(map(graph.survivor, concepts))) > 1:
        raise StaleError(f"{label.value!r} is now a label of several concepts")
    if survivors and not (decided or settled):
        raise StaleError(f"{label.value!r} is no longer new: it is a label of {min(concepts, key=str)}")
    return survivors.pop() if survivors else None


def is_free(graph: CuratedGraph, node: Node) -> bool:
    return not any(each.has(node) or each.has(None, None, node) for each in (graph, graph.source))


def is_numbered(graph: CuratedGraph, node: Node) -> bool:
    stem, highest = graph.conventions.stem, graph.conventions.highest
    return stem is not None and highest is not None and node.value.removeprefix(stem).isdecimal()


def new_node(
    graph: CuratedGraph,
    label: Literal,
    base: str,
    reserved: Container[Node] = (),
    *,
    own_base: bool = False,
) -> NamedNode:
    """A free IRI in the vocabulary's manner, unless the user has given an `own_base`."""
    return next(
        node
        for node in _candidates(graph, label, base, own_base)
        if node not in reserved and is_free(graph, node)
    )


def _candidates(graph: CuratedGraph, label: Literal, base: str, own_base: bool) -> Iterator[NamedNode]:
    stem, highest, digits = graph.conventions.stem, graph.conventions.highest, graph.conventions.digits
    if stem and highest is not None and not own_base:
        for number in count(max(graph.last_number, highest + 1)):
            graph.last_number = number
            yield NamedNode(f"{stem}{number:0{digits}}")
    for attempt in count(1):
        if stem and not own_base:
            yield NamedNode(f"{stem}{uuid.uuid5(uuid.NAMESPACE_URL, f'{stem}{label}{attempt}')}")
        else:
            yield concept_node(base, label.value if attempt == 1 else f"{label.value} ({attempt})")
