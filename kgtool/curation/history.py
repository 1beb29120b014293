"""Past decisions in words."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from kgtool.curation.session import ReviewSession
from kgtool.namespaces import DCTERMS, SKOS
from kgtool.store.changes import Change, Patch
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.folder import StorePath
from kgtool.store.graph import Term, in_memory, parsed
from kgtool.store.predictions import Operation
from kgtool.tasks.proposals import in_words
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import canonical
from kgtool.vocabulary.rebase import ABSORBED, SUPERSEDED, StoredVocabulary

_SHOWN = 3


@dataclass(frozen=True)
class LogRow:
    number: int
    action: str
    statement: str
    #: `in force`, `undone`, `superseded` by a later decision, `absorbed` by a new version of the source,
    #: or `suspended` with the reason.
    state: str
    vocabulary: str
    run: str
    who: str
    when: str
    why: str
    #: The errors that it was forced to add.
    despite: list[str]
    #: The number of the first decision of its command.
    batch: int


def log(vocab: str | None = None, *, store: StorePath = None) -> list[LogRow]:
    """Every decision, or those about one vocabulary or made on one run, oldest first."""
    with closing(ReviewSession(store)) as session, session.reading():
        logged, entries = session.log, session.catalogue.entries
        chosen = {each.number for each in logged.entries if not vocab or vocab in (each.target, each.run)}
        chosen |= {each.number for each in logged.entries if each.undoes in chosen}
        if vocab and not chosen:
            session.catalogue.entry(vocab)
        rows = []
        for target in {logged.entries[number - 1].target for number in chosen}:
            is_held = target in entries and entries[target].kind == "source"
            graph = session.vocabulary(target) if is_held else CuratedGraph(in_memory(()))
            own = (each for each in logged.entries if each.number in chosen and each.target == target)
            rows += log_rows(graph, logged, own)
        return sorted(rows, key=lambda row: row.number)


def log_rows(graph: CuratedGraph, logged: DecisionLog, decisions: Iterable[Decision]) -> list[LogRow]:
    standing = {number for number, _ in graph.rulings.values()}

    def state(decision: Decision) -> str:
        if decision.number not in logged.in_force:
            return "" if decision.undoes else "undone"
        return (decision.patch and decision.patch.state) or (
            "in force" if decision.number in standing else SUPERSEDED
        )

    return [
        LogRow(
            each.number,
            each.action,
            f"decision {each.undoes}" if each.undoes else statement_of(each, graph),
            state(each),
            each.target,
            each.run,
            each.who,
            each.when,
            each.why,
            list(each.despite),
            each.batch,
        )
        for each in decisions
    ]


def statement_of(decision: Decision, graph: CuratedGraph) -> str:
    task = decision.task
    if (
        not task
        and isinstance(graph, StoredVocabulary)
        and (run := graph.snapshot.catalogue.entries.get(decision.run))
    ):
        task = run.content  # Format 1 did not log it.
    return " ".join(in_words(decision.change, task, graph))


def decision_in_words(decision: Decision, graph: CuratedGraph) -> str:
    sense = "rejecting: " if decision.action == "reject" else ""
    return f"decision {decision.number} ({sense}{statement_of(decision, graph)})"


def revisions_in_words(graph: StoredVocabulary, revised: Sequence[Decision]) -> list[str]:
    """Those that do something other than the log has them do, but for being absorbed or overruled."""
    lines, overruled = [], {each.overrules for each in revised}
    for decision in (each for each in revised if not each.overrules and each.number not in overruled):
        was, now = (each.patch or Patch() for each in (graph.log.entries[decision.number - 1], decision))
        if now.state in (ABSORBED, SUPERSEDED) or (was.state, _lines(was)) == (now.state, _lines(now)):
            continue
        state = (
            f"is {now.state}"
            if now.state
            else "applies again"
            if was.state
            else f"now changes other statements: {_otherwise(graph, was, now)}"
        )
        lines.append(f"{decision_in_words(decision, graph)} {state}")
    return lines


def _otherwise(graph: CuratedGraph, was: Patch, now: Patch) -> str:
    (took, gave), (takes, gives) = _lines(was), _lines(now)
    differences = {
        "it removes": takes - took,
        "it adds": gives - gave,
        "it no longer removes": took - takes,
        "it no longer adds": gave - gives,
    }
    said = [
        f"{lead} {' '.join(in_words(Change((Operation(triple),)), '', graph))}"
        for lead, lines in differences.items()
        for triple in sorted(set(map(canonical, parsed(lines))), key=str)
    ]
    return "; ".join(said[:_SHOWN]) + f"; and {len(said) - _SHOWN:,} more" * (len(said) > _SHOWN)


def withdrawn_links(decisions: Iterable[Decision]) -> set[Term]:
    """The concepts to which these gave a parent. Whoever takes the decisions back asks for that to go."""
    added = (link for each in decisions if each.patch for link in map(canonical, parsed(each.patch.added)))
    return {link.subject for link in added if link.predicate == SKOS.broader}


def _lines(patch: Patch) -> list[set[str]]:
    return [
        {line for line in lines if str(DCTERMS.modified) not in line}
        for lines in (patch.removed, patch.added)
    ]
