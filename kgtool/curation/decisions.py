"""Deciding: each change is compiled once and checked, and a command's decisions are logged all or none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal as OneOf

from kgtool.checks.breakage import breakage, causes_of, unparented
from kgtool.checks.findings import Finding
from kgtool.curation.history import revisions_in_words, withdrawn_links
from kgtool.curation.session import ReviewSession
from kgtool.errors import KgtoolError
from kgtool.namespaces import KG
from kgtool.store.catalogue import now
from kgtool.store.changes import Change, Patch
from kgtool.store.decisions import Action, Decision, reviewer
from kgtool.store.graph import Node, Term, parsed
from kgtool.tasks.proposals import Proposal, in_turn
from kgtool.vocabulary.compiler import apply_change, apply_rejection
from kgtool.vocabulary.decision_keys import change_key, status_of
from kgtool.vocabulary.links import canonical
from kgtool.vocabulary.patched_graph import NetPatch
from kgtool.vocabulary.rebase import ABSORBED, StoredVocabulary, changed, made_by, replay
from kgtool.vocabulary.term_matching import StaleError, WaitingError
from kgtool.vocabulary.withdrawals import first_withdrawn

SHOWN = 10
#: How a change was chosen. Only by `number` does it override a rejection, and a `score` merges no concepts.
Basis = OneOf["number", "all", "score"]


class IntegrityError(KgtoolError):
    """Decisions were refused, and none was logged."""

    def __init__(self, reasons: Sequence[str], remedy: str = "") -> None:
        self.reasons = list(reasons)
        super().__init__(refusal("Nothing was decided, because it would add errors:", reasons, remedy))


def refusal(lead: str, reasons: Sequence[str], remedy: str) -> str:
    more = [f"and {len(reasons) - SHOWN:,} more."] if len(reasons) > SHOWN else []
    return "\n  ".join([lead, *reasons[:SHOWN], *more]) + f"\n{remedy}" * bool(remedy)


@dataclass(frozen=True)
class Outcome:
    decisions: list[Decision]
    #: Proposals that were left pending, by number, with the reason.
    skipped: Mapping[int, str] = field(default_factory=dict)
    #: In words: the errors that were forced, what an undo undid, and the decisions that now do otherwise.
    errors: Sequence[str] = ()
    undone: Sequence[str] = ()
    revised: Sequence[str] = ()
    #: The IRIs of the concepts that were made.
    concepts: Sequence[str] = ()


@dataclass(frozen=True)
class Choice:
    change: Change
    action: Action
    why: str = ""
    proposal: Proposal | None = None
    by: Basis = "number"

    @property
    def number(self) -> int:
        return self.proposal.number if self.proposal else 0


def decide(
    session: ReviewSession,
    vocabulary: StoredVocabulary,
    choices: Sequence[Choice],
    who: str | None,
    *,
    skip_conflicts: bool = False,
    force: bool = False,
) -> Outcome:
    """Log the choices that change something, unless they would add an error. Call in `session.deciding`."""
    if force and skip_conflicts:
        raise KgtoolError("--force accepts conflicts and --skip-conflicts leaves them pending. Give one.")
    _refuse_opposites(vocabulary, choices)
    batch = _Batch(vocabulary, reviewer(who), skip_conflicts)
    others = [each for each in choices if each.action != "reject"]
    if skip_conflicts:
        others.sort(key=lambda each: -((each.proposal and each.proposal.score) or 0))
    with vocabulary.supposing() as trial:
        batch.reject([each for each in choices if each.action == "reject"])
        must_check = not skip_conflicts or bool((net := trial.difference()).gained or net.lost)
        failed = in_turn(others, batch.attempt)
        refused = [(each, reason) for each, reason in failed if reason != batch.waiting.get(each.number)]
        if refused and not (skip_conflicts or force):
            raise IntegrityError(
                [batch.explain(reason, [each]) for each, reason in refused], _remedy(choices, force=False)
            )
        must_check |= batch.remake_concepts()
        net = trial.difference()
        errors = breakage(vocabulary, net, asked=batch.asked, restoring=not others) if must_check else []
        if errors and not force:
            shown = [batch.explain(_message(each), batch.behind(each, net)) for each in errors[:SHOWN]]
            raise IntegrityError([*shown, *map(_message, errors[SHOWN:])], _remedy(choices, force=True))
        batch.note_errors(errors, net)
        revised = revisions_in_words(vocabulary, batch.revised)
    session.log.append(batch.decisions, batch.revised)
    skipped = batch.skipped | {each.number: reason for each, reason in failed}
    concepts = [node.value for each in batch.decisions for node in made_by(each)]
    return Outcome(batch.decisions, skipped, list(map(_message, errors)), revised=revised, concepts=concepts)


def conflicts(vocabulary: StoredVocabulary, change: Change) -> list[Finding]:
    """The errors that accepting one change would add. None if it is stale."""
    with vocabulary.supposing() as trial, suppress(StaleError):
        apply_change(vocabulary, change, len(vocabulary.log.entries) + 1, now())
        return breakage(vocabulary, trial.difference(), asked=unparented([change]))
    return []


class _Batch:
    """One command's decisions, which are applied to the graph one by one while it is supposing."""

    def __init__(self, vocabulary: StoredVocabulary, who: str, checks_each: bool) -> None:
        self._graph, self._who, self._checks_each = vocabulary, who, checks_each
        self._first, self._when = len(vocabulary.log.entries) + 1, now()
        self._choices: list[Choice] = []
        self.decisions: list[Decision] = []
        self.revised: list[Decision] = []
        self.skipped: dict[int, str] = {}
        #: Those of a bulk decision that needed a parent which was not among its proposals.
        self.waiting: dict[int, str] = {}
        #: The concepts that may be left without a parent.
        self.asked: set[Term] = set()

    def reject(self, choices: Sequence[Choice]) -> None:
        """Rejecting what was accepted withdraws that acceptance, which is a rebase."""
        graph, log = self._graph, self._graph.log
        rulings = [graph.rulings.get(change_key(graph, each.change)) for each in choices]
        accepted = [log.entries[each[0] - 1] if each and each[1] == "accepted" else None for each in rulings]
        withdrawn = [
            each.number
            if each and each.action == "accept" and each.patch and each.patch.state != ABSORBED
            else 0
            for each in accepted
        ]
        if first := min(filter(None, withdrawn), default=0):
            self.asked |= withdrawn_links(log.entries[number - 1] for number in withdrawn if number)
            graph.rewind(first)
            self.revised = changed(replay(graph, log.about(graph.name, first), withdrawn), log)
        for choice, overrules in zip(choices, withdrawn, strict=True):
            ruling = graph.rulings.get(change_key(graph, choice.change))
            if overrules or not (ruling and ruling[1] == "rejected"):
                patch = apply_rejection(graph, choice.change, self._next, self._when)
                self.asked |= {link.subject for link in map(canonical, parsed(patch.removed))}
                self._log(choice, choice.change, patch).overrules = overrules

    def attempt(self, choice: Choice) -> str:
        """Gives why the choice cannot be made, or not yet."""
        graph, change = self._graph, choice.change
        status = status_of(graph.rulings.get(change_key(graph, change)))
        if choice.by != "number" and status != "pending":
            if status == "rejected":
                self.skipped[choice.number] = "it comes to a statement that was rejected or retracted"
            return ""
        if choice.by != "number" and choice.proposal and choice.proposal.overruled:
            self.skipped[choice.number] = choice.proposal.overruled
            return ""
        if choice.by == "score" and _merges(graph, change):
            self.skipped[choice.number] = "it merges two concepts, which takes a decision by number"
            return ""
        if choice.proposal and choice.proposal.obstacle and change.ends() & choice.proposal.ambiguous.keys():
            return choice.proposal.obstacle
        try:
            change, patch = apply_change(graph, change, self._next, self._when)
        except StaleError as error:
            if isinstance(error, WaitingError) and choice.by != "number":
                self.waiting[choice.number] = str(error)
            return "" if status == "accepted" else error.note() if choice.proposal else str(error)
        asked = unparented([change])
        is_idle = not (patch.added or patch.removed) and (status == "accepted" or not choice.proposal)
        errors = breakage(graph, NetPatch([], graph.steps[-1:]), asked=asked) if self._checks_each else []
        if is_idle or errors:
            graph.rewind(self._next)
            return _message(errors[0]) if errors else ""
        self.asked |= asked
        self._log(choice, change, patch)
        return ""

    def remake_concepts(self) -> bool:
        """Rebase if a term whose acceptance was rejected has now gained or lost a place. Tells if so."""
        graph, log = self._graph, self._graph.log
        if not (first := first_withdrawn(log, graph.name, self.decisions)):
            return False
        first = min([first, *(each.number for each in self.revised)])
        graph.rewind(first)
        replayed = replay(graph, [*log.about(graph.name, first), *self.decisions])
        self.revised = changed([each for each in replayed if each.number < self._first], log)
        self.decisions = [each for each in replayed if each.number >= self._first]
        return True

    def behind(self, error: Finding, net: NetPatch) -> list[Choice]:
        return [self._choices[each - self._first] for each in causes_of(error, net) if each >= self._first]

    def explain(self, message: str, causes: Sequence[Choice]) -> str:
        def line(proposal: Proposal) -> str:
            return f"    {proposal.number}: {' '.join(proposal.words(self._graph))}"

        return "\n".join([message, *(line(each.proposal) for each in causes[:SHOWN] if each.proposal)])

    def note_errors(self, errors: Sequence[Finding], net: NetPatch) -> None:
        despite = defaultdict(list)
        for error in errors:
            despite[max([*causes_of(error, net), self._first])].append(_message(error))
        for decision in self.decisions:
            decision.despite = despite.get(decision.number, ())

    @property
    def _next(self) -> int:
        return self._first + len(self.decisions)

    def _log(self, choice: Choice, change: Change, patch: Patch) -> Decision:
        decision = Decision(
            action=choice.action,
            target=self._graph.name,
            meant=change.to_json(),
            patch=patch,
            who=self._who,
            why=choice.why,
            when=self._when,
            prediction=choice.proposal.statement.value if choice.proposal else "",
            task=choice.proposal.task if choice.proposal else "",
            basis=choice.by if choice.proposal and choice.action == "accept" else "",
            number=self._next,
            batch=self._first,
        )
        decision.change = change
        self._choices.append(choice)
        self.decisions.append(decision)
        return decision


def _merges(graph: StoredVocabulary, change: Change) -> bool:
    if change.lead.predicate != KG.synonym or change.new_terms:
        return False
    return len({graph.survivor(end) for end in change.ends() if isinstance(end, Node)}) > 1


def _refuse_opposites(graph: StoredVocabulary, choices: Sequence[Choice]) -> None:
    if len({each.action for each in choices}) < 2:
        return
    seen: dict[str, Choice] = {}
    for choice in choices:
        if (first := seen.setdefault(change_key(graph, choice.change), choice)).action != choice.action:
            numbers = f"{first.number} and {choice.number}"
            raise KgtoolError(f"Proposals {numbers} say the same, yet one is accepted and one rejected.")


def _message(error: Finding) -> str:
    return f"{error.check}: {error.message}"


def _remedy(choices: Sequence[Choice], *, force: bool) -> str:
    if sum(each.action == "accept" for each in choices) < 2:
        return ""
    return "--skip-conflicts accepts the others" + ("; --force accepts these too." if force else ".")
