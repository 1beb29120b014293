"""What a run would break, if all its pending proposals were accepted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pyoxigraph import Literal, Triple

from kgtool.checks.breakage import breakage, causes_of, unparented
from kgtool.checks.faults import in_order
from kgtool.checks.findings import Cause, Finding, term_id
from kgtool.checks.node_labels import Names, printable
from kgtool.checks.shapes import packaged_rules
from kgtool.checks.solutions import query_findings, solve
from kgtool.namespaces import RDFS
from kgtool.store.graph import Node, in_memory
from kgtool.store.run_reader import RunReader
from kgtool.tasks import task_named
from kgtool.tasks.proposals import Proposal, read_proposals, suppose_accepted
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import canonical
from kgtool.vocabulary.patched_graph import Trial


@contextmanager
def previewing(graph: CuratedGraph, run: RunReader, language: str = "en") -> Iterator["Preview"]:
    """During the block, the graph is as if the run had been accepted."""
    with graph.supposing() as trial:
        yield Preview(graph, run, trial, language)


class Preview:
    def __init__(self, graph: CuratedGraph, run: RunReader, trial: Trial, language: str) -> None:
        self._graph, self._language = graph, language
        proposals = [each for each in read_proposals(run, graph) if each.status != "rejected"]
        self._pending = [each for each in proposals if each.status == "pending"]
        # Applying a run merges synonyms and leaves out "no relation", so it is also read as it stands.
        claimed = [each for each in proposals if not each.alternative or each.status == "accepted"]
        self._stated = in_memory(self._as_stated(claimed)).database
        self._names = Names(self._stated, language)
        #: The proposals by the numbers of their steps.
        self.applied = suppose_accepted(graph, self._pending)
        self._difference = trial.difference()

    def findings(self) -> list[Finding]:
        """Those that the run adds, each with the proposals behind it as its `causes`."""
        asked = unparented(each.change for each in self.applied.values())
        added = breakage(self._graph, self._difference, asked=asked, everything=True, language=self._language)
        return in_order([*map(self.explained, added), *self._contradictions()])

    @contextmanager
    def withdrawn(self) -> Iterator[None]:
        """During the block, the graph is without the run."""
        with self._graph.supposing():
            if self.applied:
                self._graph.rewind(min(self.applied))
            yield

    def explained(self, finding: Finding) -> Finding:
        if finding.narrow:
            return finding
        numbers = causes_of(finding, self._difference)
        return replace(finding, causes=self._causes(self.applied[each] for each in numbers))

    def _contradictions(self) -> Iterator[Finding]:
        about: dict[frozenset[str], list[Proposal]] = defaultdict(list)
        for proposal in self._pending:
            about[frozenset(map(term_id, _ends(proposal)))].append(proposal)
        rule = packaged_rules()["contradiction"]
        for finding in query_findings(rule, solve(rule, self._stated), self._names):
            if causes := self._causes(about.get(frozenset(finding.focus), ())):
                yield replace(finding, causes=causes)

    def _causes(self, proposals: Iterable[Proposal]) -> tuple[Cause, ...]:
        """Weakest first."""
        return tuple(
            Cause(each.run, each.number, each.score, self._in_words(each))
            for each in sorted(proposals, key=lambda each: (each.score or 0, each.number))
        )

    def _in_words(self, proposal: Proposal) -> str:
        change = proposal.change
        if change.words or task_named(proposal.task).needs_evidence:
            return printable(" ".join(proposal.words(self._graph, self._language)))
        return ("remove " if change.removes else "") + self._names.statement(change.lead)

    def _as_stated(self, proposals: Sequence[Proposal]) -> Iterator[Triple]:
        """The statements of a run alone, with a label for each concept in them."""
        labels: dict[Node, str] = {}
        for proposal in proposals:
            change = proposal.change
            if not change.removes:
                yield canonical(change.lead)
            for end in _ends(proposal):
                given = change.new_label(end) or Literal(
                    proposal.ambiguous.get(end) or change.names.get(end.value, "")
                )
                if end not in labels:
                    labels[end] = given.value or self._graph.label(end, self._language)
        yield from (Triple(node, RDFS.label, Literal(label)) for node, label in labels.items())


def _ends(proposal: Proposal) -> list[Node]:
    lead = proposal.change.lead
    return [end for end in (lead.subject, lead.object) if isinstance(end, Node)]
