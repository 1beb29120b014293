"""Statements in an editor's words, and from them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.documents.statements import is_about_mention, mention_in_words
from kgtool.graphs.concepts import Concepts, folded, labels_in
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.links import reach
from kgtool.graphs.proposals import INVERSES, Proposal, both_directions
from kgtool.namespaces import DCTERMS, KG, LABEL_ROLES, PREFIXES, RDF, SKOS, SKOSXL
from kgtool.store.graph import Graph, Term, quads

# In words, since "broader" means opposite things in SKOS and in pair lists.
_RELATIONS = {
    SKOS.broader: "has parent",
    SKOS.narrower: "has child",
    SKOS.related: "is related to",
    KG.synonym: "is a synonym of",
    KG.noRelation: "is not linked to",
    RDF.type: "is a",
}
_STANDING_FOR = (*(SKOSXL[role] for role in LABEL_ROLES), DCTERMS.isReplacedBy)


def in_words(proposal: Proposal, concepts: Concepts, language: str | None = None) -> tuple[str, str, str]:
    """A proposal's subject, relation and object."""
    triple, removes = proposal.changes[0]
    if is_about_mention(triple):
        subject, relation, value = mention_in_words(change.triple for change in proposal.changes)
        return subject, f"no longer {relation}" if removes else relation, value

    def label(node: Term) -> str:
        if isinstance(node, Literal):
            return f"{node.value}@{node.language}" if node.language else node.value
        if node in proposal.new_concepts:
            return proposal.new_concepts[node].value
        return proposal.names.get(node) or concepts.label(node, language)

    if (triple.predicate, triple.object, removes) == (RDF.type, SKOS.Concept, False):
        return label(triple.subject), "is a", "concept"
    subject, value = proposal.terms or (label(triple.subject), label(triple.object))
    relation = relation_in_words(triple.predicate)
    return subject, f"no longer {relation}" if removes else relation, value


def relation_in_words(predicate: NamedNode) -> str:
    if is_about_mention(stated := Triple(predicate, predicate, predicate)):
        return mention_in_words([stated])[1]
    return _RELATIONS.get(predicate) or "has " + re.split("[/#:]", predicate.value)[-1]


def find_statement(vocabulary: FollowedGraph, subject: str, predicate: str, value: str) -> list[Triple]:
    """The one statement that is meant, in SKOS and SKOS-XL if it is a label that both state.

    Nodes are given as IRIs, prefixed names or labels.
    """
    prefixes = {**vocabulary.entry.prefixes, **PREFIXES}
    graph = _part_about(vocabulary, [subject, value], prefixes)
    concepts = Concepts(graph)

    def nodes(text: str) -> list[Term]:
        node = _iri(text, prefixes)
        known = node and (graph.has(node) or graph.has(None, None, node))
        return [node] if known else list(concepts.named(text))

    relation = _iri(predicate, prefixes) or _iri(f"skos:{predicate}", prefixes)
    if relation is None:
        raise KgtoolError(f"{predicate!r} is not a property. Give one such as 'broader' or 'dcterms:source'.")
    role = relation.value.removeprefix(SKOS.iri).removeprefix(SKOSXL.iri)
    relations = [SKOS[role], SKOSXL[role]] if role in LABEL_ROLES else [relation]
    stated = [triple for node in nodes(subject) for each in relations for triple in graph.match(node, each)]
    if relation in INVERSES:
        turned = [triple for node in nodes(subject) for triple in graph.match(None, INVERSES[relation], node)]
        stated += [both_directions(triple)[1] for triple in turned]
    objects = nodes(value)
    # A SKOS-XL label stands for its text.
    said = {triple: (concepts.texts(triple.object) or [triple.object])[0] for triple in stated}
    exact = [triple for triple in said if triple.object in objects or value in _spellings(said[triple])]
    found = exact or [triple for triple in said if folded(value) in map(folded, _spellings(said[triple]))]
    if not found:
        if not nodes(subject):
            hint = f"Nothing in it is called {subject!r}."
        elif others := sorted({repr(vocabulary.concepts.label(each)) for each in said.values()}):
            hint = f"It gives {', '.join(others[:5])}{' and more' if others[5:] else ''} there."
        else:
            hint = f"{subject!r} has no {predicate!r}. Properties are SKOS's, such as broader or altLabel."
        raise KgtoolError(f"The vocabulary has no statement {subject!r} {predicate} {value!r}. {hint}")
    if len(meanings := {f"{triple.subject} {said[triple]}" for triple in found}) > 1:
        options = "\n  ".join(sorted(meanings))
        raise KgtoolError(f"Several statements fit. Give IRIs, or a label as text@language:\n  {options}")
    return found


def _part_about(vocabulary: FollowedGraph, texts: list[str], prefixes: Mapping[str, str]) -> Graph:
    """All of the curated view that bears on what these IRIs or labels name, and on what is said of that."""
    nodes, labels = set(), set()
    for text in texts:
        node = _iri(text, prefixes)
        if node and (any(vocabulary.match(node, None)) or any(vocabulary.match(None, None, node))):
            nodes.add(node)
        else:
            labels.add(folded(text))
    if labels:
        added = (
            (each.subject, each.object) for each in vocabulary.edits.added if type(each.object) is Literal
        )
        labelled: Iterable[Sequence[Term]] = chain(labels_in(vocabulary.source), added)
        nodes |= {each[0] for each in labelled if folded(each[1].value) in labels}

    def standing_for(node: Term) -> list[Term]:
        found = (each.object for predicate in _STANDING_FOR for each in vocabulary.match(node, predicate))
        return [each for each in found if not isinstance(each, Literal | Triple)]

    part = Store()
    for node in reach(nodes, standing_for):
        incoming = (each for predicate in INVERSES for each in vocabulary.match(None, predicate, node))
        part.extend(quads(chain(vocabulary.match(node, None), incoming)))
    return Graph(part)


def _spellings(term: Term) -> list[str]:
    return [term.value, f"{term.value}@{term.language}"] if isinstance(term, Literal) else []


def _iri(text: str, prefixes: Mapping[str, str]) -> NamedNode | None:
    prefix, colon, local = text.strip("<>").partition(":")
    try:
        return NamedNode(prefixes.get(prefix, prefix + colon) + local) if colon else None
    except ValueError:
        return None
