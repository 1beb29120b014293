"""What was decided in review, sentence by sentence. It says nothing of a sentence's other words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pyoxigraph import Triple

from kgtool.formats.documents.document import Document, Mention, MentionRelation
from kgtool.formats.documents.identities import SOFTWARE_BASE
from kgtool.formats.documents.labels import RELATION_NAMES
from kgtool.formats.documents.nif import NifReader
from kgtool.formats.documents.statements import is_about_mention
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import NIF, PROV
from kgtool.store.graph import Graph, Term, in_memory


def reviewed_sentences(target: OpenGraph, run: Graph | None = None) -> Iterator[tuple[Document, Document]]:
    """Each sentence with what was accepted in it, and with what was rejected. With `run`, only its own."""
    said: dict[Term, tuple[list[Triple], list[Triple], list[Triple]]] = defaultdict(lambda: ([], [], []))
    last = {decision.change.lead: (decision.change, is_for) for decision, is_for in target.verdicts()}
    for change, is_for in last.values():
        triples = [triple for triple, removes in change.operations if removes == change.removes]
        # New words may lack a link only because the run had none for them.
        if any(each.predicate == PROV.wasRevisionOf for each in triples):
            triples = [each for each in triples if not str(each.object).startswith(f"<{SOFTWARE_BASE}")]
        sentence = next((each.object for each in triples if each.predicate == NIF.referenceContext), None)
        if sentence and is_about_mention(change.lead) and (run is None or run.has(sentence)):
            text, accepted, rejected = said[sentence]
            text += (each for each in triples if not is_about_mention(each))
            (accepted if is_for else rejected).extend(filter(is_about_mention, triples))
    for sentence, (text, accepted, rejected) in said.items():
        yield _document(sentence, text, accepted), _document(sentence, text, rejected)


def _document(sentence: Term, text: list[Triple], claims: list[Triple]) -> Document:
    """The ends of a relation need not be decided, so they are listed apart, without a type."""
    graph = in_memory(
        each for each in (*text, *claims) if (each.subject, each.predicate) != (sentence, NIF.beginIndex)
    )
    document = NifReader(graph).document(sentence, [sentence])
    mentions, relations = list(document.mentions), []
    for claim in claims:
        if claim.predicate in RELATION_NAMES:
            relations.append(
                MentionRelation(RELATION_NAMES[claim.predicate], len(mentions), len(mentions) + 1)
            )
            for phrase in (claim.object, claim.subject):
                start, end = (
                    int(graph.literals(phrase, at)[0].value) for at in (NIF.beginIndex, NIF.endIndex)
                )
                mentions.append(Mention(start, end, document.text[start:end], ""))
    return replace(document, mentions=tuple(mentions), relations=tuple(relations))
