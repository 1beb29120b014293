"""One proposal with all that a reviewer needs to judge it."""

from dataclasses import dataclass, field
from typing import Any

from kgtool.curation.browsing import Branch, Browser, State
from kgtool.curation.decisions import conflicts
from kgtool.curation.desk import Desk, OpenRun
from kgtool.curation.listing import ProposalRow, proposal_row
from kgtool.curation.queue import Selection
from kgtool.errors import KgtoolError
from kgtool.namespaces import SKOS
from kgtool.store.decisions import Decision
from kgtool.store.graph import Node, subject_of
from kgtool.tasks.proposals import Proposal
from kgtool.vocabulary.labels import best_label
from kgtool.vocabulary.links import BETWEEN_CONCEPTS, canonical, children, parents
from kgtool.vocabulary.rulings import change_key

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
    #: All that the run proposes for its subject, and then with that as the object.
    candidates: list[Candidate]
    others: list[ProposalRow]
    places: list[Place]
    #: What its task shows besides, such as the `record` or the `passages` that it is about.
    exhibits: dict[str, Any]


def card(desk: Desk, run: str, number: int, language: str | None = None) -> Card:
    """Call it in `desk.reading`."""
    opened, queue = desk.run(run), desk.queue(run)
    if not (found := opened.proposals([number])):
        raise KgtoolError(f"The run has no proposal {number}.")
    [proposal] = found
    change, vocabulary = proposal.change, opened.vocabulary
    ruling = vocabulary.rulings.get(change_key(vocabulary, change))
    browser = answers = Browser(vocabulary, queue, language := language or opened.language)
    if (name := opened.task.vocabulary(opened.reader)) and name != vocabulary.name:
        other = desk.vocabulary(name)
        answers = Browser(other, None, opened.language or other.language_of(list(change.names.values())))
    about = browser.concept(change, subject_of(change.lead))
    nearby = queue.page(Selection(status="all", about=about), _OTHERS_SHOWN).numbers
    rivals = queue.page(Selection(status="all", subject=about), _CANDIDATES_SHOWN).numbers
    errors = [] if proposal.status == "accepted" or proposal.obstacle else conflicts(vocabulary, change)
    return Card(
        proposal_row(proposal, opened, language=language),
        [(each.check, each.message) for each in errors],
        desk.log.in_force.get(ruling[0]) if ruling else None,
        [_candidate(each, opened, answers if name else None, language) for each in opened.proposals(rivals)],
        [
            proposal_row(each, opened, language=language)
            for each in opened.proposals(nearby)
            if each.number not in (number, *rivals)
        ],
        _places(opened, browser, proposal) if opened.task.has_tree else [],
        opened.task.exhibits(change, opened.reader, vocabulary, answers.label),
    )


def _candidate(proposal: Proposal, run: OpenRun, answers: Browser | None, language: str | None) -> Candidate:
    row, value = proposal_row(proposal, run, language=language), proposal.change.lead.object
    if not (answers and isinstance(value, Node)):
        return Candidate(row, [], "")
    concept = answers.concept(proposal.change, value)
    lineage, _ = answers.lineage(concept, _ANCESTORS_SHOWN)
    notes = answers.graph.literals(concept, SKOS.definition) or answers.graph.literals(
        concept, SKOS.scopeNote
    )
    return Candidate(
        row, [each.label for each in lineage[:-1]], best_label(notes, language).value if notes else ""
    )


def _places(run: OpenRun, browser: Browser, proposal: Proposal) -> list[Place]:
    vocabulary, change = run.vocabulary, proposal.change
    link = canonical(change.lead) if change.lead.predicate == SKOS.narrower else change.lead
    subject = value = browser.concept(change, subject_of(link))
    if link.predicate in BETWEEN_CONCEPTS and isinstance(link.object, Node):
        value = browser.concept(change, link.object)

    def relatives(parent: Node, but: Node | None) -> tuple[list[Branch], int]:
        found = [each for each in children(vocabulary, parent) if each != but]
        shown = sorted(map(browser.branch, found[:_RELATIVES_SHOWN]), key=lambda each: each.label.casefold())
        return shown, len(found) - len(shown)

    def as_it_stands(caption: str, concept: Node) -> Place:
        lineage, from_top = browser.lineage(concept, _ANCESTORS_SHOWN + 1)
        below, more = relatives(concept, None)
        return Place(caption, lineage[:-1], from_top, lineage[-1], children=below, more_children=more)

    if link.predicate != SKOS.broader or subject == value:
        return [
            as_it_stands(f"Where {browser.label(end)} stands", end) for end in dict.fromkeys([subject, value])
        ]
    accepted, removes = proposal.status == "accepted", change.removes
    state: State = ("removed" if accepted else "doubted") if removes else "added" if accepted else "pending"
    (siblings, more_siblings), (below, more_below) = relatives(value, subject), relatives(subject, None)
    caption = "The link in question" if removes else "Where it sits" if accepted else "Where it would sit"
    lineage, concept = browser.lineage(value, _ANCESTORS_SHOWN), browser.branch(subject, state)
    places = [Place(caption, *lineage, concept, siblings, below, more_siblings, more_below)]
    for parent in [each for each in parents(vocabulary, subject) if each != value][:2]:
        places.append(
            Place("Already under", *browser.lineage(parent, _ANCESTORS_SHOWN), browser.branch(subject))
        )
    return places
