"""Proposals about mentions, as review sees them: with the text that they rest on, and in words."""

import re
from collections.abc import Iterable

from pyoxigraph import NamedNode, Triple

from kgtool.formats.documents.labels import INTENTION_NAMES, RELATION_NAMES, TYPE_NAMES
from kgtool.namespaces import ITS, NIF
from kgtool.store.graph import Graph, Term

_ONWARD = (NIF.referenceContext, NIF.broaderContext)


def is_about_mention(triple: Triple) -> bool:
    return triple.predicate in (ITS.taClassRef, ITS.taIdentRef) or triple.predicate in RELATION_NAMES


class Anchors:
    """What a run asserts of its phrases, their sentences and documents, and the programs that they name."""

    def __init__(self, run: Graph) -> None:
        self._run = run
        self._facts: dict[Term, list[Triple]] = {}

    def of(self, triples: Iterable[Triple]) -> list[Triple]:
        ends = [end for triple in triples for end in (triple.subject, triple.object)]
        return list(dict.fromkeys(fact for end in ends for fact in self._about(end)))

    def _about(self, node: Term) -> list[Triple]:
        if node not in self._facts:
            facts = sorted(self._run.match(node), key=str) if isinstance(node, NamedNode) else []
            self._facts[node] = facts
            facts += [
                each for fact in facts if fact.predicate in _ONWARD for each in self._about(fact.object)
            ]
        return self._facts[node]


def mention_in_words(triples: Iterable[Triple]) -> tuple[str, str, str]:
    """A proposal's changes, the lead first: ("SPSS", "is", "Application (Usage)"), or "has version"."""
    lead, *others = triples
    texts: dict[Term, Term] = {each.subject: each.object for each in others if each.predicate == NIF.anchorOf}

    def named(node: Term) -> str:
        return " ".join((texts.get(node) or node).value.split())

    value: Term = lead.object
    if lead.predicate in RELATION_NAMES:
        name = RELATION_NAMES[lead.predicate].removesuffix("_of")
        words = {"URL": "URL", "PlugIn": "plug-in"}.get(name) or re.sub(r"\B([A-Z])", r" \1", name).lower()
        return named(lead.subject), f"has {words}", named(value)
    classes: list[Term] = [each.object for each in others if each.subject == lead.subject]
    intentions = "".join(f" ({INTENTION_NAMES[each]})" for each in classes if each in INTENTION_NAMES)
    return named(lead.subject), "is", (TYPE_NAMES | INTENTION_NAMES).get(value, value.value) + intentions
