"""Proposals about mentions, as review sees them: with the text that they rest on, and in words."""

import re
from collections.abc import Callable, Iterable

from pyoxigraph import Triple

from kgtool.formats.documents.labels import INTENTION_NAMES, RELATION_NAMES, TYPE_NAMES
from kgtool.namespaces import ITS, NIF
from kgtool.store.graph import Term, text_of

_ONWARD = (NIF.referenceContext, NIF.broaderContext)


def is_about_mention(triple: Triple) -> bool:
    return triple.predicate in (ITS.taClassRef, ITS.taIdentRef) or triple.predicate in RELATION_NAMES


def anchors_of(facts: Callable[[Term], list[Triple]], triples: Iterable[Triple]) -> list[Triple]:
    """What a run asserts of some phrases, their sentences and documents, and the programs that they name."""

    def about(node: Term) -> list[Triple]:
        said = facts(node)
        return said + [each for fact in said if fact.predicate in _ONWARD for each in about(fact.object)]

    ends = (end for triple in triples for end in (triple.subject, triple.object))
    return list(dict.fromkeys(fact for end in ends for fact in about(end)))


def mention_in_words(triples: Iterable[Triple]) -> tuple[str, str, str]:
    """A proposal's changes, the lead first: ("SPSS", "is", "Application (Usage)"), or "has version"."""
    lead, *others = triples
    texts: dict[Term, Term] = {each.subject: each.object for each in others if each.predicate == NIF.anchorOf}

    def named(node: Term) -> str:
        return " ".join(text_of(texts.get(node) or node).split())

    value: Term = lead.object
    if lead.predicate in RELATION_NAMES:
        name = RELATION_NAMES[lead.predicate].removesuffix("_of")
        words = {"URL": "URL", "PlugIn": "plug-in"}.get(name) or re.sub(r"\B([A-Z])", r" \1", name).lower()
        return named(lead.subject), f"has {words}", named(value)
    classes: list[Term] = [each.object for each in others if each.subject == lead.subject]
    intentions = "".join(f" ({INTENTION_NAMES[each]})" for each in classes if each in INTENTION_NAMES)
    return named(lead.subject), "is", (TYPE_NAMES | INTENTION_NAMES).get(value, text_of(value)) + intentions
