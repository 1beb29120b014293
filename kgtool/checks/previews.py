"""What a run would break, if all its undecided proposals were accepted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pyoxigraph import Literal, Store, Triple

from kgtool.checks.faults import find_faults, in_order
from kgtool.checks.findings import Cause, Finding, Node, Term, beyond, parts_by_check, term_id
from kgtool.checks.shapes import packaged_rules
from kgtool.checks.solutions import query_findings
from kgtool.checks.wording import Names, printable
from kgtool.formats.documents.statements import is_about_mention, mention_in_words
from kgtool.graphs.opening import OpenGraph
from kgtool.graphs.proposals import Proposal
from kgtool.namespaces import RDFS
from kgtool.store.graph import quads


def run_findings(vocabulary: OpenGraph, run: str, *, language: str = "en") -> list[Finding]:
    """The findings that a run adds, each with the proposals behind it as its `causes`."""
    return Preview(vocabulary, run, language).findings


class Preview:
    def __init__(self, vocabulary: OpenGraph, run: str, language: str) -> None:
        proposals = [each for each in vocabulary.proposals(run) if each.status != "rejected"]
        pending = [each for each in proposals if each.status == "pending"]
        #: The vocabulary with the run applied.
        self.graph = vocabulary.in_memory()
        known = parts_by_check(find_faults(self.graph))
        self.edits = vocabulary.preview(self.graph, pending)

        # Applying a run merges synonyms and leaves out "no relation", so it is also read as it stands.
        claimed = [each for each in proposals if not each.alternative or each.status == "accepted"]
        stated = _as_stated(vocabulary, claimed, language)
        self._names = Names(stated, language)
        self._touching: dict[str, list[Proposal]] = defaultdict(list)
        for triple, causes in (*self.edits.added.items(), *self.edits.removed.items()):
            self._touching[term_id(triple.subject)] += causes  # type: ignore[arg-type]
        added = beyond(known, find_faults(self.graph, language=language))
        self.findings = in_order([*map(self.explained, added), *self._contradictions(stated, pending)])

    def explained(self, finding: Finding) -> Finding:
        """A new finding with the undecided proposals that it rests on."""
        if finding.narrow:
            return finding
        causes = self._causes(self.edits.causes(finding.involved()))
        # Something that is missing has no statement at fault.
        nearby = (proposal for iri in finding.focus for proposal in self._touching.get(iri, ()))
        return replace(finding, causes=causes or self._causes(nearby))

    def _contradictions(self, stated: Store, pending: Sequence[Proposal]) -> Iterable[Finding]:
        about: dict[frozenset[str], list[Proposal]] = defaultdict(list)
        for proposal in pending:
            about[frozenset(map(term_id, _ends(proposal)))].append(proposal)
        for finding in query_findings(packaged_rules()["contradiction"], stated, self._names):
            if causes := self._causes(about.get(frozenset(finding.focus), ())):
                yield replace(finding, causes=causes)

    def _causes(self, proposals: Iterable[Proposal]) -> tuple[Cause, ...]:
        """Weakest first."""
        undecided = {proposal.number: proposal for proposal in proposals if proposal.number}
        return tuple(
            Cause(each.run, each.number, each.score, self._in_words(each))
            for each in sorted(undecided.values(), key=lambda each: (each.score or 0, each.number))
        )

    def _in_words(self, proposal: Proposal) -> str:
        triple, removes = proposal.changes[0]
        if is_about_mention(triple) and not removes:
            return printable(" ".join(mention_in_words(change.triple for change in proposal.changes)))
        return ("remove " if removes else "") + self._names.statement(triple)


def _ends(proposal: Proposal) -> list[Term]:
    triple = proposal.changes[0].triple
    return [term for term in (triple.subject, triple.object) if not isinstance(term, Triple)]


def _as_stated(vocabulary: OpenGraph, proposals: Sequence[Proposal], language: str) -> Store:
    """The statements of a run alone, with a label for each concept in them."""
    labels: dict[Any, str] = {}
    for proposal in proposals:
        labels |= {node: label.value for node, label in proposal.new_concepts.items()} | {**proposal.names}
        for end in _ends(proposal):
            if isinstance(end, Node) and end not in labels:
                labels[end] = vocabulary.concepts.label(end, language)
    stated = Store()
    stated.extend(quads(each.key.triple for each in proposals if not each.key.removes))
    stated.extend(quads(Triple(node, RDFS.label, Literal(label)) for node, label in labels.items()))
    return stated
