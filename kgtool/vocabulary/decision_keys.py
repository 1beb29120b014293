"""The keys under which statements are decided, so that a ruling holds for every run and every synonym."""

from contextlib import suppress
from typing import Literal as OneOf

from pyoxigraph import Literal, Triple

from kgtool.namespaces import KG, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.changes import Change, Ruling
from kgtool.store.graph import Node, Term
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import INVERSES, canonical
from kgtool.vocabulary.term_matching import StaleError, concept_for, synonym_key, term_id

Status = OneOf["pending", "accepted", "rejected"]

SYNONYM = str(KG.synonym)
_SYMMETRIC = {str(predicate) for predicate, inverse in INVERSES.items() if predicate == inverse}


def key_of(subject: str, predicate: str, value: str, removes: bool = False) -> str:
    if predicate in _SYMMETRIC and value < subject and value[0] != '"':
        subject, value = value, subject
    return f"{'-' if removes else '+'}{subject} {predicate} {value}"


def verbatim_key(run: Entry, number: int | str) -> str:
    """A new version's changes are all pending, whatever was decided before, so that together they give it."""
    return f"={run.name}/{run.stamp}/{number}"


def triple_key(triple: Triple, removes: bool = False) -> str:
    """Of a triple as it stands. Stating a synonym and stating an alternative label are the same."""
    subject, predicate, value = canonical(triple)
    if predicate == SKOS.altLabel and type(value) is Literal and not removes:
        return synonym_key(str(subject), value)
    return key_of(str(subject), str(predicate), str(value), removes)


def change_key(graph: CuratedGraph, change: Change, *, settled: bool = False) -> str:
    """Of what a change would come to, through whichever synonym or merged concept it is reached."""
    if change.key:
        return change.key
    triple = change.lead if change.lead.predicate == KG.synonym else canonical(change.lead)
    ends = synonym_ends(change) if triple.predicate == KG.synonym else (triple.subject, triple.object)
    named = [term_id(label) if (label := change.new_label(end)) else str(end) for end in ends]
    follows = not change.removes and (triple.predicate in INVERSES or triple.predicate == SKOS.altLabel)
    subject, value = (identity(graph, end, change.new_label(end), settled, follows) for end in ends)
    if triple.predicate == SKOS.altLabel and type(triple.object) is Literal and not change.removes:
        return synonym_key(subject, triple.object)
    if triple.predicate == KG.synonym and change.new_label(ends[1]):
        value = named[1]
    elif subject == value:
        subject, value = named
    return key_of(subject, str(triple.predicate), value, change.removes)


def identity(
    graph: CuratedGraph, node: Term, label: Literal | None, settled: bool = False, follows: bool = True
) -> str:
    """What a node, or the new term with this label, is known by in keys."""
    if not isinstance(node, Node):
        return str(node)
    if label is None:
        return str(graph.survivor(node) if follows else node)
    with suppress(StaleError):
        if concept := concept_for(graph, node, label, settled=settled):
            return str(concept)
    return term_id(label)


def synonym_ends(change: Change) -> tuple[Term, Term]:
    """The end that stays, and the one that becomes its label or is merged into it."""
    first, second = change.lead.subject, change.lead.object
    return (second, first) if change.new_label(first) and not change.new_label(second) else (first, second)


def status_of(ruling: Ruling | None) -> Status:
    return "pending" if ruling is None else "accepted" if ruling[1] == "accepted" else "rejected"
