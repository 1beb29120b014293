"""A run's documents as review has left them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pyoxigraph import Triple

from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.labels import RELATION_NAMES
from kgtool.formats.documents.runs import run_documents
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import ITS, PROV
from kgtool.store.changes import Change
from kgtool.store.graph import Term
from kgtool.tasks.mention_corrections import CLAIMS, latest_form, mention_of
from kgtool.tasks.proposals import read_proposals
from kgtool.vocabulary.curated_graph import CuratedGraph


def reviewed_documents(opened: OpenGraph) -> Iterator[Document]:
    """A run's documents without what was rejected, with corrections in place, and with what was added."""
    run = opened.run(opened.name)
    rejected: set[int] = set()
    corrected: dict[int, Mention] = {}
    renamed: dict[int, str] = {}
    added: dict[str, list[Mention]] = defaultdict(list)
    if run.entry.target in run.snapshot.catalogue.entries:
        target = OpenGraph(run.entry.target, run.snapshot)
        corrections: dict[Term, Change | None] = {}
        for decision, is_for in target.verdicts():
            if (change := decision.change).lead.predicate == ITS.taClassRef:
                revised = [
                    each.object for each, _ in change.operations if each.predicate == PROV.wasRevisionOf
                ]
                if is_for and decision.run == run.name and not (revised or run.facts(change.lead.subject)):
                    document = mention_of(change)
                    added[document.iri] += document.mentions
                corrections |= dict.fromkeys([change.lead.subject, *revised], change if is_for else None)
        for each in read_proposals(run, target.curated) if target.curated.rulings else ():
            lead = each.change.lead
            correction = corrections.get(lead.subject) if lead.predicate == ITS.taClassRef else None
            if correction and _claims(correction) != _claims(each.change):
                [corrected[each.number]] = mention_of(correction).mentions
            elif each.status == "rejected":
                if name := _corrected_relation(lead, target.curated):
                    renamed[each.number] = name
                else:
                    rejected.add(each.number)
    for document in run_documents(opened.source, without=rejected):
        mentions = tuple(corrected.get(each.number, each) for each in document.mentions)
        relations = tuple(
            replace(each, type=renamed.get(each.number, each.type)) for each in document.relations
        )
        mentions += tuple(added[document.iri])
        yield replace(document, mentions=mentions, relations=relations).keeping(lambda _: True)


def _corrected_relation(proposed: Triple, graph: CuratedGraph) -> str:
    """The name of the relation that a correction of either end has put in its place, if any."""
    subject, value = (latest_form(end, graph) for end in (proposed.subject, proposed.object))
    stated = (each.predicate for each in graph.match(subject, None, value))
    return next((RELATION_NAMES[each] for each in stated if each in RELATION_NAMES), "")


def _claims(change: Change) -> set[Triple]:
    return {triple for triple, removes in change.operations if triple.predicate in CLAIMS and not removes}
