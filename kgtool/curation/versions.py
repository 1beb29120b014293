"""The two occasions for a rebase: an undo, and a new version of a source."""

from collections.abc import Sequence
from itertools import takewhile

from kgtool.checks.breakage import breakage, causes_of
from kgtool.curation.decisions import SHOWN, IntegrityError, Outcome, refusal
from kgtool.curation.history import decision_in_words, revisions_in_words, withdrawn_links
from kgtool.curation.session import ReviewSession
from kgtool.errors import KgtoolError, StoreError
from kgtool.namespaces import SKOS
from kgtool.store.decisions import Decision, DecisionLog, amend_in, reviewer
from kgtool.store.folder import StoreFolder
from kgtool.store.snapshots import Draft
from kgtool.vocabulary.links import canonical, parents
from kgtool.vocabulary.rebase import ABSORBED, StoredVocabulary, absorb_idle, carried_over, changed, replay
from kgtool.vocabulary.withdrawals import first_withdrawn


def undo_decisions(
    session: ReviewSession,
    numbers: Sequence[int] = (),
    *,
    batch: int | None = None,
    who: str | None = None,
    why: str = "",
) -> Outcome:
    """Cancel decisions by their numbers in the log, or a batch; by default, this reviewer's last one."""
    who = reviewer(who)
    with session.deciding():
        log = session.log
        if batch is not None:
            logged = takewhile(lambda each: each.batch == batch, log.entries[batch - 1 :])
            numbers = [
                *numbers,
                *([each.number for each in logged if each.number in log.in_force] or [batch]),
            ]
        if unknown := [number for number in numbers if number not in log.in_force]:
            raise KgtoolError(
                f"Decision {unknown[0]} is not in force. `kgtool review log` shows those that are."
            )
        numbers = sorted(set(numbers)) or [each.number for each in log.last_batch(who)]
        if not numbers:
            raise KgtoolError(f"{who} has no decision to undo.")
        undone, revised, named = [], [], []
        for target in sorted({log.in_force[number].target for number in numbers}):
            vocabulary = session.vocabulary(target)
            own = [each for number in numbers if (each := log.in_force[number]).target == target]
            undone += [
                decision_in_words(each, vocabulary)
                + ", which the loaded version holds all the same" * _is_absorbed(each)
                for each in own
            ]
            revised += (rebased := _without(vocabulary, own))
            named += revisions_in_words(vocabulary, rebased)
        entries = log.undos(dict.fromkeys(numbers, why), who)
        log.append(entries, revised)
        return Outcome(entries, undone=undone, revised=named)


def _without(vocabulary: StoredVocabulary, undone: Sequence[Decision]) -> list[Decision]:
    """The decisions that do otherwise without these."""
    numbers, log = {each.number for each in undone}, vocabulary.log
    first = min(each.overrules or each.number for each in undone)
    first = min(first, first_withdrawn(log, vocabulary.name, undone) or first)
    with vocabulary.supposing() as trial:
        vocabulary.rewind(first)
        replayed = replay(
            vocabulary, [each for each in log.about(vocabulary.name, first) if each.number not in numbers]
        )
        net = trial.difference()
        errors = breakage(vocabulary, net, asked=withdrawn_links(undone), restoring=True)
    if errors:
        later = sorted({number for each in errors for number in causes_of(each, net)} - numbers)
        remedy = f"Undo it together with {', '.join(map(str, later[:SHOWN]))}." if later else ""
        raise IntegrityError([f"{each.check}: {each.message}" for each in errors], remedy)
    return changed(replayed, log)


def rebase_onto(draft: Draft, name: str, log: DecisionLog, *, undo_conflicts: bool) -> list[str]:
    """Compile a source's decisions again, on the draft's version of it. Gives what to tell the user."""
    with StoreFolder(draft.store).read() as current:
        old, new = StoredVocabulary(current, name, log), StoredVocabulary(draft, name, log)
        old.follow()
        standing = {each.number: each for each in carried_over(old, new, log.about(name))}
        conflicts: dict[int, str] = {}
        while True:
            with new.supposing() as trial:
                replayed = replay(new, list(standing.values()))
                net = trial.difference()
                links = (link for link in map(canonical, net.lost) if link.predicate == SKOS.broader)
                asked = {
                    link.subject
                    for link in links
                    if old.describes(link.subject) and not parents(old, link.subject)
                }
                # Of decisions that conflict only together, the later gives way. One that was forced stays.
                blamed = {
                    causes[-1]: f"{error.check}: {error.message}"
                    for error in breakage(new, net, asked=asked)
                    if (causes := causes_of(error, net))
                    and not any(standing[each].despite for each in causes)
                }
            if not blamed:
                break
            conflicts |= blamed
            standing = {number: each for number, each in standing.items() if number not in blamed}
        refused = [
            f"{decision_in_words(log.in_force[each], old)}: {conflicts[each]}" for each in sorted(conflicts)
        ]
        if refused and not undo_conflicts:
            lead = f"Nothing was loaded, because review decisions would break this version of {name}:"
            remedy = "Add --undo-conflicts to load it and undo these. All other decisions carry over."
            raise StoreError(refusal(lead, refused, remedy))
        absorb_idle(new, replayed)
        revised = changed(replayed, log)
        told = [f"Undid {line}" for line in refused] + [
            "D" + line[1:] for line in revisions_in_words(old, revised)
        ]
        if absorbed := sum(
            _is_absorbed(each) and not _is_absorbed(log.in_force[each.number]) for each in revised
        ):
            told.append(f"The new version holds {absorbed:,} of the decisions, which are now absorbed.")
        amend_in(
            draft,
            log,
            {each: f"contradicted by a new version: {why}" for each, why in sorted(conflicts.items())},
            revised,
        )
    return told


def _is_absorbed(decision: Decision) -> bool:
    return decision.patch is not None and decision.patch.state == ABSORBED
