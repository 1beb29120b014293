"""What would this break? One answer for `check --with`, for a card, for deciding and for a rebase."""

from collections.abc import Collection, Container, Iterable, Iterator

from pyoxigraph import NamedNode, Store, Triple

from kgtool.checks.crosswalks import DOUBLE_MATCH, MAPPING_CYCLE, mapping_faults
from kgtool.checks.faults import find_faults, in_order
from kgtool.checks.findings import Finding, Result, Severity, beyond, parts_by_check, term_id
from kgtool.checks.neighbourhood import Neighbourhood
from kgtool.checks.node_labels import Names
from kgtool.checks.shapes import Rule, packaged_rules
from kgtool.namespaces import RDF, SKOS
from kgtool.store.changes import Change
from kgtool.store.graph import Node, Term, in_memory, parsed, subject_of
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import canonical, children, parents
from kgtool.vocabulary.patched_graph import NetPatch

LOST_PARENT = Rule(
    "lost-parent",
    Severity.ERROR,
    "Concept left without a parent",
    "A change must not take a concept out of the hierarchy, unless that is what it says.",
    "Move the concept first.",
)
#: What only a change can be checked for.
CHANGE_RULES = (LOST_PARENT, DOUBLE_MATCH, MAPPING_CYCLE)


def breakage(
    graph: CuratedGraph,
    difference: NetPatch,
    *,
    asked: Container[Term] = (),
    everything: bool = False,
    restoring: bool = False,
    language: str = "en",
) -> list[Finding]:
    """The errors that a difference has added to the graph. Those that it had before never count.

    `asked` are the concepts that may be left without a parent. `everything` adds warnings and advice, which
    takes a pass over the whole graph. `restoring` lets the source's own faults come back, as an undo may.
    """
    names, gained, lost = CuratedNames(graph, language), set(difference.gained), set(difference.lost)
    found = [
        each
        for each in _orphans(graph, difference, names)
        if (concept := each.results[0].focus) not in asked
        and (not restoring or parents(graph.source, concept))
    ]
    if not restoring:
        found += mapping_faults(graph, difference, language, warnings=everything)
    around = Neighbourhood(graph, difference)
    if everything or not around.is_bounded:
        rules = packaged_rules().values()
        checks = tuple(rule.check for rule in rules if everything or rule.severity is Severity.ERROR)
        parts = {checks: {*graph.source.match(), *parsed(graph.added), *lost}}
    else:
        parts = around.parts()
    for checks, part in parts.items():
        now = {
            each
            for each in part
            if str(each) in graph.added or (str(each) not in graph.removed and each not in lost)
        }
        faults = _faults(now, checks, names)
        if faults:
            faults = beyond(parts_by_check(_faults((now - gained) | (part & lost), checks, names)), faults)
        if faults and restoring:
            faults = beyond(
                parts_by_check(_faults(filter(graph.source.__contains__, part), checks, names)), faults
            )
        found += faults
    return in_order(found)


def causes_of(finding: Finding, difference: NetPatch) -> list[int]:
    """The numbers of the steps that take part in a finding."""
    # An error of something missing, or of mentions that overlap, lies in its nodes and in no one statement.
    nodes = [str(node) for result in finding.results for node in (result.focus, result.value)]
    return difference.causes(finding.involved()) or difference.about(
        [*nodes, *(f"<{iri}>" for iri in finding.focus)]
    )


def unparented(changes: Iterable[Change]) -> set[Term]:
    """The concepts from which these changes say to take a parent, without giving another."""
    concepts: set[Term] = set()
    for change in changes:
        links = [
            (canonical(triple), removes) for triple, removes in change.operations if change.kind != "prune"
        ]
        taken, given = (
            {link.subject for link, removes in links if link.predicate == SKOS.broader and removes == way}
            for way in (True, False)
        )
        concepts |= taken - given
    return concepts


class CuratedNames(Names):
    """The part that is checked holds the labels of few of its concepts."""

    def __init__(self, graph: CuratedGraph, language: str = "en") -> None:
        super().__init__(Store(), language)
        self._curated = graph

    def values_of(self, node: Node, predicate: NamedNode) -> list[Term]:
        return self._curated.objects(node, predicate)


def _faults(triples: Iterable[Triple], checks: Collection[str], names: Names) -> list[Finding]:
    return find_faults(in_memory(triples).database, only=checks, names=names)


def _orphans(graph: CuratedGraph, difference: NetPatch, names: Names) -> Iterator[Finding]:
    """A concept that takes the place of a top concept has lost nothing."""
    links = {link for each in difference.lost if (link := canonical(each)).predicate == SKOS.broader}
    gone = {each.subject for each in difference.lost if each.predicate == RDF.type}
    links |= {
        Triple(child, SKOS.broader, node)
        for node in gone
        if not graph.describes(node)
        for child in children(graph, node)
    }
    tops = (
        {top.subject for each in difference.gained if (top := canonical(each)).predicate == SKOS.topConceptOf}
        if links
        else set()
    )
    had: dict[Node, list[Triple]] = {}
    for link in sorted(links, key=str):
        if link.subject != link.object:
            had.setdefault(subject_of(link), []).append(link)
    for child, old in had.items():
        is_placed = any(each != child and _stands(graph, each, gone) for each in parents(graph, child))
        if not (is_placed or child in tops or graph.is_deprecated(child)) and graph.describes(child):
            yield Finding(
                LOST_PARENT.check,
                LOST_PARENT.severity,
                (term_id(child),),
                f"{names(child)} would be left without a parent",
                parts=(term_id(child),),
                triples=tuple(old),
                results=(Result(child),),
            )


def _stands(graph: CuratedGraph, parent: Node, gone: Container[Term]) -> bool:
    """A source may link to a parent that it does not describe, but a change must not leave one so."""
    return graph.describes(parent) or (parent not in gone and graph.source.has(None, None, parent))
