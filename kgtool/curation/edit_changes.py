"""An editor's acts as changes. A concept is given by its IRI, a label or its notation."""

from collections.abc import Sequence

from pyoxigraph import Literal, Triple

from kgtool.errors import KgtoolError
from kgtool.graphs.targets import own_base
from kgtool.namespaces import DCTERMS, KG, OWL, RDF, SKOS
from kgtool.store.changes import Change
from kgtool.store.graph import Node
from kgtool.store.predictions import Operation
from kgtool.terms import folded
from kgtool.vocabulary.labels import roles_of, tagged
from kgtool.vocabulary.links import parents
from kgtool.vocabulary.rebase import StoredVocabulary
from kgtool.vocabulary.references import (
    find_concept,
    find_property,
    find_statement,
    has_tag,
    homonyms,
    iri_from,
    label_from,
    value_from,
)
from kgtool.vocabulary.term_matching import is_free, new_node


def addition(
    graph: StoredVocabulary, label: str, parents: Sequence[str], iri: str | None, language: str | None
) -> Change:
    above = list(dict.fromkeys(_live(graph, each) for each in parents))
    text = label_from(graph, label, language or _language(graph, label, above, parents))
    _refuse_homonym(graph, text)
    node = (
        iri_from(iri, graph.prefixes)
        if iri
        else new_node(graph, text, graph.conventions.namespace or own_base(graph.name))
    )
    if node is None:
        raise KgtoolError(f"{iri!r} is not an IRI.")
    if not is_free(graph, node):
        raise KgtoolError(f"{node.value} is taken, by {graph.label(node)!r}. Choose another IRI.")
    stated = [Triple(node, RDF.type, SKOS.Concept), *(Triple(node, SKOS.broader, each) for each in above)]
    words = text.value, "is added", f"under {_names(graph, above)}" if above else "as a top concept"
    return Change(tuple(map(Operation, stated)), "add", {node: text}, words=words)


def renaming(graph: StoredVocabulary, concept: str, label: str, language: str | None) -> Change:
    node = find_concept(graph, concept, language)
    # A synonym that is promoted keeps its language.
    text = label_from(graph, label, language or _language(graph, label, [node], [label], [concept]))
    _refuse_homonym(graph, text, but=node)
    words = graph.label(node, text.language), "is renamed", tagged(text)
    return Change((Operation(Triple(node, SKOS.prefLabel, text)),), "rename", words=words)


def moving(graph: StoredVocabulary, concept: str, to: str, sources: Sequence[str]) -> Change:
    node, parent = _live(graph, concept), _live(graph, to)
    above = parents(graph, node)
    left = [find_concept(graph, each) for each in sources] or above
    if strangers := [each for each in left if each not in above]:
        has = f"It is under {_names(graph, above)}." if above else "It has no parent."
        raise KgtoolError(f"{graph.label(node)!r} is not under {graph.label(strangers[0])!r}. {has}")
    if not sources and len(above) > 1:
        raise KgtoolError(
            f"{graph.label(node)!r} is under {_names(graph, above)}. Say with --from which it leaves."
        )
    removed = [
        Operation(Triple(node, SKOS.broader, each), True) for each in dict.fromkeys(left) if each != parent
    ]
    words = graph.label(node), "is moved", f"from {_names(graph, left) or 'the top'} to {graph.label(parent)}"
    return Change((Operation(Triple(node, SKOS.broader, parent)), *removed), words=words)


def merging(graph: StoredVocabulary, concept: str, into: str) -> Change:
    merged, kept = find_concept(graph, concept), _live(graph, into)
    if graph.survivor(merged) == kept:
        raise KgtoolError(f"{concept!r} and {into!r} are one concept already.")
    if graph.survivor(merged) != merged:
        raise KgtoolError(f"{concept!r} has been replaced by {graph.label(graph.survivor(merged))!r}.")
    words = graph.label(merged), "is merged into", graph.label(kept)
    return Change((Operation(Triple(kept, KG.synonym, merged)),), words=words)


def deprecation(graph: StoredVocabulary, concept: str, replaced_by: str | None) -> Change:
    # Not the replacement, which the label of a deprecated concept otherwise stands for.
    node = find_concept(graph, concept, follow=False)
    heirs = [_live(graph, replaced_by)] if replaced_by else []
    if node in heirs:
        raise KgtoolError("A concept cannot replace itself.")
    stated = [
        Triple(node, OWL.deprecated, Literal(True)),
        *(Triple(node, DCTERMS.isReplacedBy, each) for each in heirs),
    ]
    words = (
        graph.label(node),
        "is deprecated",
        f"in favour of {_names(graph, heirs)}" if heirs else "without a replacement",
    )
    return Change(tuple(map(Operation, stated)), "deprecate", words=words)


def statement(
    graph: StoredVocabulary, concept: str, predicate: str, value: str, language: str | None
) -> Change:
    relation = find_property(graph, predicate)
    node = find_concept(graph, concept, follow=False)
    stated = value_from(graph, relation, value, language)
    if not language and isinstance(stated, Literal) and stated.language:
        stated = value_from(graph, relation, value, _language(graph, value, [node], [concept]))
    return Change((Operation(Triple(node, relation, stated)),))


def retraction(graph: StoredVocabulary, subject: str, predicate: str, value: str) -> Change:
    return Change((Operation(find_statement(graph, subject, predicate, value), True),))


def _language(
    graph: StoredVocabulary, text: str, concepts: Sequence[Node], *given: Sequence[str]
) -> str | None:
    """That of the labels by which the concepts were `given`, or else their only one. None leaves it open."""
    if has_tag(text):
        return None
    labels = {label: role for each in concepts for label, role in roles_of(graph, each).items()}
    preferred = [label for label, role in labels.items() if role == SKOS.prefLabel]
    fitting = (
        [each for each in pool if {folded(each.value), folded(tagged(each))} & set(map(folded, names))]
        for names in given
        for pool in (preferred, labels)
    )
    found = next(filter(None, fitting), preferred)
    tags = {each.language or "" for each in found} or set(graph.conventions.languages)
    if len(tags - {""}) > 1:
        raise KgtoolError(
            f"{text!r} could be in {' or '.join(sorted(tags - {''})[:5])}. Say which, with --language."
        )
    return max(tags, default="") or None


def _live(graph: StoredVocabulary, text: str) -> Node:
    node = find_concept(graph, text, follow=False)
    if graph.is_deprecated(node):
        heir = graph.survivor(node)
        raise KgtoolError(
            f"{text!r} is deprecated." + f" Its replacement is {graph.label(heir)!r}." * (heir != node)
        )
    if str(node) in graph.containers or not graph.describes(node):
        raise KgtoolError(f"{text!r} is not a concept of this vocabulary.")
    return node


def _refuse_homonym(graph: StoredVocabulary, label: Literal, but: Node | None = None) -> None:
    if others := [each for each in homonyms(graph, label) if each != but]:
        raise KgtoolError(
            f"{others[0].value} is called {graph.label(others[0], label.language)!r} already. "
            f"If this is another concept, add a qualifier, as in '{label.value} (…)'."
        )


def _names(graph: StoredVocabulary, concepts: Sequence[Node]) -> str:
    return " and ".join(map(graph.label, concepts))
