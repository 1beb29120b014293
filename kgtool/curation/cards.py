"""One proposal with all that a reviewer needs to judge it."""

from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from pyoxigraph import Literal

from kgtool.checks.findings import term_id
from kgtool.curation.browsing import Branch, Browser
from kgtool.curation.deciding import Choice, as_decision
from kgtool.curation.desk import Desk, OpenRun
from kgtool.curation.integrity import IntegrityGuard
from kgtool.curation.listing import ProposalRow, proposal_row
from kgtool.curation.queue import Selection
from kgtool.errors import KgtoolError
from kgtool.formats.documents.statements import is_about_mention
from kgtool.formats.records.record import Record, records_from
from kgtool.graphs.proposals import Proposal
from kgtool.namespaces import DCTERMS, KG, NIF, SKOS
from kgtool.store.decisions import Decision
from kgtool.store.graph import Term

_ANCESTORS_SHOWN = 6
_RELATIVES_SHOWN = 4
_RELATIVES_COUNTED = 1000
_OTHERS_SHOWN = 12


@dataclass(frozen=True)
class Place:
    """A concept in the tree: the way down to it, those beside it, and those under it."""

    caption: str
    ancestors: list[Branch]
    from_top: bool
    concept: Branch
    siblings: list[Branch] = field(default_factory=list)
    children: list[Branch] = field(default_factory=list)
    #: How many of each are not shown, counted up to a thousand.
    more_siblings: int = 0
    more_children: int = 0


@dataclass(frozen=True)
class Passage:
    document: str
    #: The sentence in pieces, each marked as the statement's `subject`, its `object`, or neither.
    pieces: list[tuple[str, str]]


@dataclass(frozen=True)
class Card:
    row: ProposalRow
    #: Why it cannot be accepted: each error that it would add, as the check's name and its message.
    breaks: list[tuple[str, str]]
    #: The decision in force about it.
    decision: Decision | None
    #: What else the run proposes about its subject.
    others: list[ProposalRow]
    places: list[Place] = field(default_factory=list)
    #: With the labels of the subjects that it already has.
    record: Record | None = None
    passages: list[Passage] = field(default_factory=list)


def card(desk: Desk, run: str, number: int) -> Card:
    """Call it in `desk.reading`."""
    opened, queue = desk.run(run), desk.queue(run)
    if not (found := opened.proposals([number])):
        raise KgtoolError(f"The run has no proposal {number}.")
    [proposal] = found
    triple, vocabulary = proposal.changes[0].triple, opened.vocabulary
    word = vocabulary.resolver.last_word(proposal.key, vocabulary.edits.aliases)
    nearby = queue.page(Selection(status="all", about=triple.subject), _OTHERS_SHOWN).numbers
    made = Card(
        proposal_row(proposal, opened),
        _breaks(desk, opened, proposal),
        desk.log.in_force.get(word.decision) if word else None,
        [proposal_row(each, opened) for each in opened.proposals(nearby) if each.number != number],
    )
    if is_about_mention(triple):
        return replace(made, passages=_passages(proposal))
    if triple.predicate == DCTERMS.subject:
        return replace(made, record=_record(opened, triple.subject))
    return replace(made, places=_places(opened, Browser(vocabulary, queue, opened.language), proposal))


def _breaks(desk: Desk, run: OpenRun, proposal: Proposal) -> list[tuple[str, str]]:
    if proposal.status == "accepted" or proposal.obstacle:
        return []
    supposed = desk.log.numbered([as_decision(Choice(proposal, "accept"), run.vocabulary, "")])
    with run.vocabulary.supposing(supposed) as exchange:
        conflicts = IntegrityGuard(run.vocabulary, len(desk.log.entries)).conflicts(exchange)
    return [(each.error.check, each.error.message) for each in conflicts]


def _places(run: OpenRun, browser: Browser, proposal: Proposal) -> list[Place]:
    vocabulary = run.vocabulary
    triple, removes = proposal.changes[0]
    subject, value = map(vocabulary.edits.survivor, (triple.subject, triple.object))

    def relatives(parent: Term, but: Term) -> tuple[list[Branch], int]:
        found = [each for each in islice(vocabulary.children(parent), _RELATIVES_COUNTED) if each != but]
        shown = sorted(map(browser.branch, found[:_RELATIVES_SHOWN]), key=lambda each: each.label.casefold())
        return shown, len(found) - len(shown)

    def as_it_stands(caption: str, concept: Term) -> Place:
        lineage, from_top = browser.lineage(concept, _ANCESTORS_SHOWN + 1)
        children, more = relatives(concept, None)
        return Place(caption, lineage[:-1], from_top, lineage[-1], children=children, more_children=more)

    if triple.predicate != SKOS.broader or subject == value:
        linked = not isinstance(value, Literal) and value != SKOS.Concept
        ends = dict.fromkeys([subject, value] if linked else [subject])
        return [as_it_stands(f"Where {browser.label(end)} stands", end) for end in ends]
    accepted = proposal.status == "accepted"
    state = ("removed" if accepted else "doubted") if removes else "added" if accepted else "pending"
    (siblings, more_siblings), (children, more_children) = relatives(value, subject), relatives(subject, None)
    caption = "The link in question" if removes else "Where it sits" if accepted else "Where it would sit"
    lineage, concept = browser.lineage(value, _ANCESTORS_SHOWN), browser.branch(subject, state)  # type: ignore[arg-type]
    places = [Place(caption, *lineage, concept, siblings, children, more_siblings, more_children)]
    for parent in [each for each in vocabulary.parents(subject) if each != value][:2]:
        places.append(
            Place("Already under", *browser.lineage(parent, _ANCESTORS_SHOWN), browser.branch(subject))
        )
    return places


def _record(run: OpenRun, node: Term) -> Record:
    record = next(records_from(run.vocabulary.source.match(node)), Record(iri=term_id(node)))
    subjects = run.vocabulary.source.objects(node, DCTERMS.subject)
    return replace(record, subjects=tuple(sorted(_label(run, each) for each in subjects)))


def _label(run: OpenRun, subject: Term) -> str:
    """The run names a subject as its vocabulary spells the IRI."""
    spellings = [subject, *(each.subject for each in run.reader.graph.match(None, KG.denotes, subject))]
    labels = (run.reader.value(each, SKOS.prefLabel) for each in spellings)
    return str(next(filter(None, labels), subject).value)


def _passages(proposal: Proposal) -> list[Passage]:
    """The sentence of each phrase that the statement names."""
    said: dict[Term, Term] = {(each.subject, each.predicate): each.object for each, _ in proposal.changes}
    lead = proposal.changes[0].triple
    spans: dict[Term, list[tuple[int, int, str]]] = {}
    for role, phrase in (("subject", lead.subject), ("object", lead.object)):
        if sentence := said.get((phrase, NIF.referenceContext)):
            start, end = (int(said[phrase, index].value) for index in (NIF.beginIndex, NIF.endIndex))
            spans.setdefault(sentence, []).append((start, end, role))
    passages = []
    for sentence, marked in spans.items():
        text, document = said[sentence, NIF.isString].value, said.get((sentence, NIF.broaderContext))
        cuts = sorted({0, len(text), *(index for start, end, _ in marked for index in (start, end))})
        pieces = [
            (text[left:right], next((role for start, end, role in marked if start <= left < end), ""))
            for left, right in pairwise(cuts)
        ]
        name = said.get((document, DCTERMS.title)) or said.get((document, DCTERMS.identifier))
        passages.append(Passage(name.value if name else "", pieces))
    return passages
