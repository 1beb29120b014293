"""What a reviewer's correction of a mention changes: the mention, its relations, and other proposals."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from pyoxigraph import NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.documents.corrected_mentions import added_mention, corrected_mention, stated_mention
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import SOFTWARE_BASE
from kgtool.formats.documents.labels import ATTRIBUTES, RELATION_NAMES, RELATION_PROPERTIES, TYPE_NAMES
from kgtool.formats.documents.nif import Anchored, NifReader, corpus_triples
from kgtool.formats.documents.statements import anchors_of, is_about_mention
from kgtool.namespaces import ITS, KG, NIF, PROV, RDF
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.graph import Node, Term, in_memory, subject_of, text_of
from kgtool.store.predictions import Operation
from kgtool.store.run_reader import RunReader
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import status_of, triple_key

CLAIMS = (ITS.taClassRef, ITS.taIdentRef, PROV.wasRevisionOf)

log = logging.getLogger(__name__)


def correction_of(change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
    """With other words, another label or another link."""
    if change.lead.predicate != ITS.taClassRef or change.removes:
        ends = (number for number, each in _proposed(run, change.lead.object) if each.object in TYPE_NAMES)
        number = min(ends, default=0) if change.lead.predicate in RELATION_NAMES else 0
        raise KgtoolError(
            f"A relation follows its mentions. Correct proposal {number}, or accept or reject this one."
            if number
            else "Only a mention can be corrected. Accept or reject that proposal."
        )
    old, stated = subject_of(change.lead), [triple for triple, _ in change.operations]
    document = stated_mention(stated, old)
    makers = [
        text_of(name)
        for _, each in _proposed(run, old)
        if each.predicate == RELATION_PROPERTIES["Developer_of"]
        for name in run.graph.objects(each.object, NIF.anchorOf)
    ]
    mention = corrected_mention(document, answer, run.graph, makers)
    link, name = document.mentions[0].identity, " ".join(mention.text.split())
    is_lost = link and not link.startswith(SOFTWARE_BASE) and mention.identity.startswith(SOFTWARE_BASE)
    if is_lost and "no link" not in answer.lower():
        log.warning("%r has no link now. To keep it, add `; %s` to your correction.", name, link)
    anchored = Anchored(document := replace(document, mentions=(mention,)))
    new, claims = anchored.mentions[0], anchored.mention_triples(0)
    added = [*claims, *corpus_triples(document)]
    added += [Triple(new, PROV.wasRevisionOf, old)] * (new != old)
    is_moved = new != old or not mention.is_software or latest_form(old, graph) != old
    relations = _moved_relations(run, graph, old, new, document) if is_moved else ()
    # An earlier answer goes. If that had the proposal's own type, rejecting the proposal withdraws it.
    is_withdrawn = claims[0] != change.lead and graph.has(*change.lead)
    phrases = [] if is_withdrawn else [old, *graph.subjects(PROV.wasRevisionOf, old)]
    replaced = (each for phrase in phrases for each in graph.match(phrase) if each.predicate in CLAIMS)
    removed = (Operation(each, True) for each in sorted(replaced, key=str) if each not in added)
    return Change(tuple(dict.fromkeys((*map(Operation, added), *relations, *removed))))


def entailed_by(correction: Change, run: RunReader) -> dict[int, Action]:
    """Its relations' other ends are accepted. What it covers, and the relations that it replaces, are not."""
    new, kind = correction.lead.subject, TYPE_NAMES[correction.lead.object]
    stated = [each for each, removes in correction.operations if not removes]
    old = next((each.object for each in stated if each.predicate == PROV.wasRevisionOf), new)
    related = {
        end for each in stated if each.predicate in RELATION_NAMES for end in (each.subject, each.object)
    }
    actions: dict[int, Action] = {
        number: "accept"
        for end in related - {new}
        for number, each in _proposed(run, end)
        if each.object in TYPE_NAMES
    }
    for number, each in _proposed(run, old):
        is_renamed = each.object == old and each.predicate != _relation_for(kind, each.predicate)
        if each.predicate in RELATION_NAMES and (new != old or is_renamed):
            actions[number] = "reject"
    for phrase in _covered(run, old, mention_of(correction)):
        actions |= {number: "reject" for number, _ in _proposed(run, phrase)}
    return actions


def addition_beside(change: Change, answer: str, run: RunReader, graph: CuratedGraph) -> Change:
    """Software in the same sentence."""
    if change.lead.predicate != ITS.taClassRef or change.removes:
        raise KgtoolError("Software is added beside a mention. Choose one of the same sentence.")
    phrase, stated = subject_of(change.lead), [triple for triple, _ in change.operations]
    document = stated_mention(stated, phrase)
    [sentence] = run.graph.objects(phrase, NIF.referenceContext)
    parts = sentence, *graph.subjects(NIF.referenceContext, sentence)
    decided = in_memory(triple for each in parts for triple in graph.match(each))
    accepted = NifReader(decided).document(phrase, [sentence])
    taken = replace(document, mentions=document.mentions + accepted.mentions)
    document = replace(document, mentions=(added_mention(taken, answer, run.graph),))
    added = [*Anchored(document).mention_triples(0), *corpus_triples(document)]
    return Change(tuple(map(Operation, dict.fromkeys(added))))


def latest_form(phrase: Term, graph: CuratedGraph) -> Term:
    """The phrase that a correction of its span has put in its place, or else itself."""
    return min(graph.subjects(PROV.wasRevisionOf, phrase), key=str, default=phrase)


def is_rejected(triple: Triple, graph: CuratedGraph) -> bool:
    return status_of(graph.rulings.get(triple_key(triple))) == "rejected"


def is_no_mention(phrase: Term, graph: CuratedGraph) -> bool:
    """Whether it was rejected, and not corrected."""
    types = (Triple(cast(Node, phrase), ITS.taClassRef, each) for each in TYPE_NAMES)
    return not graph.has(latest_form(phrase, graph), ITS.taClassRef) and any(
        is_rejected(each, graph) for each in types
    )


def mention_of(change: Change) -> Document:
    return stated_mention((each for each, removes in change.operations if not removes), change.lead.subject)


def proposed_relations(run: RunReader, phrase: Term) -> list[int]:
    return [number for number, each in _proposed(run, phrase) if each.predicate in RELATION_NAMES]


def _proposed(run: RunReader, phrase: Term) -> Iterator[tuple[int, Triple]]:
    """The proposals of a phrase's type and of its relations, with their numbers."""
    for statement in (each for end in (RDF.subject, RDF.object) for each in run.graph.subjects(end, phrase)):
        subject, predicate, value, number = (
            run.value(statement, each) for each in (RDF.subject, RDF.predicate, RDF.object, KG.number)
        )
        is_lead = predicate in RELATION_NAMES or value in TYPE_NAMES
        if (
            is_lead
            and number
            and type(subject) is NamedNode
            and type(predicate) is NamedNode
            and type(value) is NamedNode
        ):
            yield int(text_of(number)), Triple(subject, predicate, value)


def _covered(run: RunReader, old: Term, corrected: Document) -> Iterator[Term]:
    """The run's other phrases that a correction overlaps, as "GraphPad Prism" does its developer."""
    [mention], [(offset, _)] = corrected.mentions, corrected.sentences
    [sentence] = run.graph.objects(old, NIF.referenceContext)
    for phrase in run.graph.subjects(NIF.referenceContext, sentence):
        start, end = (
            offset + int(run.graph.literals(phrase, at)[0].value) for at in (NIF.beginIndex, NIF.endIndex)
        )
        if phrase != old and start < mention.end and mention.start < end:
            yield phrase


def _relation_for(kind: str, otherwise: NamedNode) -> NamedNode:
    """An attribute's type names its relation."""
    return RELATION_PROPERTIES[f"{kind}_of"] if kind in ATTRIBUTES else otherwise


def _moved_relations(
    run: RunReader, graph: CuratedGraph, old: Node, new: Node, corrected: Document
) -> Iterator[Operation]:
    """A phrase's relations as its correction makes them, with the text of their other ends.

    They are those that were accepted, and those proposed that nobody has rejected, nor their other ends.
    """
    kind, covered = corrected.mentions[0].type, set(_covered(run, old, corrected))
    forms = {old, latest_form(old, graph)}

    def latest(phrase: Term) -> Any:
        return new if phrase in forms else latest_form(phrase, graph)

    def facts(node: Term) -> list[Triple]:
        decided = (each for each in graph.match(node) if not is_about_mention(each))
        return run.facts(node) or [each for each in decided if each.predicate != PROV.wasRevisionOf]

    def is_gone(phrase: Term) -> bool:
        return phrase in covered or (phrase != old and is_no_mention(phrase, graph))

    accepted = [each for end in forms for each in (*graph.match(end), *graph.match(None, None, end))]
    proposed = [each for _, each in _proposed(run, old) if not is_rejected(each, graph)]
    for each in sorted({each for each in accepted + proposed if each.predicate in RELATION_NAMES}, key=str):
        subject, predicate, value = each
        renamed = _relation_for(kind, predicate) if value in forms else predicate
        moved = Triple(latest(subject), renamed, latest(value))
        if not (is_gone(subject) or is_gone(value)):
            yield from map(Operation, (moved, *anchors_of(facts, [moved])))
        # Rejecting a proposal of the run withdraws it.
        if moved != each and each not in proposed:
            yield Operation(each, True)
