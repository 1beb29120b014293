"""One proposal with all that a reviewer needs to judge it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from kgtool.curation.concept_tree import Branch, Browser, State
from kgtool.curation.decisions import conflicts
from kgtool.curation.proposal_filters import Selection
from kgtool.curation.proposal_list import ProposalRow, proposal_row
from kgtool.curation.session import OpenRun, ReviewSession
from kgtool.errors import KgtoolError
from kgtool.namespaces import MATCHES, RDFS, SKOS
from kgtool.store.decisions import Decision
from kgtool.store.graph import Node, subject_of
from kgtool.tasks.proposals import Proposal
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import definition_of
from kgtool.vocabulary.links import BETWEEN_CONCEPTS, canonical, children, parents

_ANCESTORS_SHOWN = 6
_RELATIVES_SHOWN = 4
_OTHERS_SHOWN = 12
_CANDIDATES_SHOWN = 30


@dataclass(frozen=True)
class Place:
    """A concept in the tree: the way down to it, those beside it, and those under it."""

    caption: str
    ancestors: list[Branch]
    from_top: bool
    concept: Branch
    siblings: list[Branch] = field(default_factory=list)
    children: list[Branch] = field(default_factory=list)
    #: How many of each are not shown.
    more_siblings: int = 0
    more_children: int = 0
    #: The stored vocabulary that it is in, where that is not the run's target.
    vocabulary: str = ""


@dataclass(frozen=True)
class Candidate:
    row: ProposalRow
    #: Of the concept that it names.
    path: list[str]
    definition: str


@dataclass(frozen=True)
class Card:
    row: ProposalRow
    #: Why it cannot be accepted: each error that it would add, as the check's name and its message.
    breaks: list[tuple[str, str]]
    #: The decision in force about it.
    decision: Decision | None
    #: All that the run proposes for its subject, if there is a choice; and with that as the object.
    candidates: list[Candidate]
    others: list[ProposalRow]
    places: list[Place]
    #: What its task shows besides, such as the `record` or the `passages` that it is about.
    exhibits: dict[str, Any]


class RunView:
    """A run as one reader sees it, with concepts named in their language. Use it in `session.reading`."""

    def __init__(
        self, session: ReviewSession, run: str, language: Callable[[CuratedGraph, str | None], str | None]
    ) -> None:
        """`language` chooses among a vocabulary's, given that of the run."""
        self.run, self.queue = session.run(run), session.queue(run)
        target = self.run.vocabulary
        self.browser = self._answers = Browser(target, self.queue, language(target, self.run.language))
        answers = self.run.task.answers(self.run.reader, target)
        if answers and answers is not target:
            self._answers = Browser(answers, None, language(answers, self.run.language))
        self._has_answers = answers is not None

    def row(self, proposal: Proposal) -> ProposalRow:
        row, value = (
            proposal_row(proposal, self.run, language=self.browser.language),
            proposal.change.lead.object,
        )
        if self._answers is not self.browser and isinstance(value, Node):
            return replace(row, object=self._name(value) or row.object)
        return row

    def card(self, number: int) -> Card:
        run, vocabulary = self.run, self.run.vocabulary
        if not (found := run.proposals([number])):
            raise KgtoolError(f"The run has no proposal {number}.")
        [proposal] = found
        change = proposal.change
        about = self.browser.concept(change, subject_of(change.lead))
        nearby = self.queue.page(Selection(status="all", about=about), _OTHERS_SHOWN).numbers
        rivals = self.queue.page(Selection(status="all", subject=about), _CANDIDATES_SHOWN).numbers
        errors = [] if proposal.status == "accepted" or proposal.obstacle else conflicts(vocabulary, change)
        return Card(
            self.row(proposal),
            [(each.check, each.message) for each in errors],
            vocabulary.decision_on(change),
            [self._candidate(each) for each in run.proposals(rivals if rivals[1:] else [])],
            [self.row(each) for each in run.proposals([n for n in nearby if n not in (number, *rivals)])],
            _places(run, self.browser, proposal) if run.task.has_tree else [],
            run.task.exhibits(change, run.reader, vocabulary, self._name),
        )

    def _name(self, answer: Node) -> str:
        return "" if (label := self._answers.label(answer)) == answer.value else label

    def _candidate(self, proposal: Proposal) -> Candidate:
        answers, value = self._answers, proposal.change.lead.object
        if not (self._has_answers and isinstance(value, Node)):
            return Candidate(self.row(proposal), [], "")
        concept = answers.concept(proposal.change, value)
        lineage, _ = answers.lineage(concept, _ANCESTORS_SHOWN)
        definition = definition_of(answers.graph, concept, answers.language)
        return Candidate(self.row(proposal), [each.label for each in lineage[:-1]], definition)


def _places(run: OpenRun, browser: Browser, proposal: Proposal) -> list[Place]:
    vocabulary, change = run.vocabulary, proposal.change
    link = canonical(change.lead) if change.lead.predicate == SKOS.narrower else change.lead
    subject = value = browser.concept(change, subject_of(link))
    if link.predicate in BETWEEN_CONCEPTS and isinstance(link.object, Node):
        value = browser.concept(change, link.object)

    if link.predicate != SKOS.broader or subject == value:
        places = [_as_it_stands(browser, end) for end in dict.fromkeys([subject, value])]
        far = link.object if link.predicate in MATCHES else subject
        if isinstance(far, Node) and (home := vocabulary.home_of(far)) and home is not vocabulary:
            place = _as_it_stands(Browser(home, None, run.language), far)
            places.append(replace(place, caption=f"{place.caption} in {home.name}", vocabulary=home.name))
        return places
    accepted, removes = proposal.status == "accepted", change.removes
    state: State = ("removed" if accepted else "doubted") if removes else "added" if accepted else "pending"
    siblings, more_siblings = _relatives(browser, value, but=subject)
    below, more_below = _relatives(browser, subject)
    caption = "The link in question" if removes else "Where it sits" if accepted else "Where it would sit"
    lineage, concept = browser.lineage(value, _ANCESTORS_SHOWN), browser.branch(subject, state)
    places = [Place(caption, *lineage, concept, siblings, below, more_siblings, more_below)]
    for parent in [each for each in parents(vocabulary, subject) if each != value][:2]:
        places.append(
            Place("Already under", *browser.lineage(parent, _ANCESTORS_SHOWN), browser.branch(subject))
        )
    return places


def _as_it_stands(browser: Browser, concept: Node) -> Place:
    lineage, from_top = browser.lineage(concept, _ANCESTORS_SHOWN + 1)
    below, more = _relatives(browser, concept)
    caption = f"Where {browser.label(concept)} stands"
    return Place(caption, lineage[:-1], from_top, lineage[-1], children=below, more_children=more)


def _relatives(browser: Browser, parent: Node, but: Node | None = None) -> tuple[list[Branch], int]:
    below = children(browser.graph, parent) or browser.graph.subjects(RDFS.subClassOf, parent)
    found = [each for each in below if each != but]
    shown = sorted(map(browser.branch, found[:_RELATIVES_SHOWN]), key=lambda each: each.label.casefold())
    return shown, len(found) - len(shown)
