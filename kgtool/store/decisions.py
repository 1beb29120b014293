"""The log of decisions. It only grows: an undo is a further entry, and a rebase a list of revisions."""

import getpass
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any
from typing import Literal as OneOf

from pyoxigraph import DefaultGraph, Literal, NamedNode, Triple

from kgtool.errors import KgtoolError, StoreError
from kgtool.namespaces import KG, PROV, RDF, XSD
from kgtool.store.catalogue import DECISIONS, GRAPHS, Catalogue, graph_node, new_journal_name, now
from kgtool.store.changes import Change, Patch
from kgtool.store.damage import checksum
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.journal import Journal
from kgtool.store.predictions import reify
from kgtool.store.snapshots import Draft, Snapshot

Action = OneOf["accept", "reject", "retract", "edit", "undo"]

_ENDING_BYTES = 1000


@dataclass(kw_only=True)
class Decision:
    """A decision holds its own copy of what was decided, so it outlives the run that proposed it."""

    action: Action
    target: str
    #: The change as JSON, which opening a vocabulary need not parse. An undo has none.
    meant: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: What it does now. None for an undo, and for a decision of format 1 that has not been compiled yet.
    patch: Patch | None = field(default=None, repr=False)
    who: str = ""
    why: str = ""
    when: str = field(default_factory=now)
    #: The IRI of the prediction that was decided on, and its run's task.
    prediction: str = ""
    task: str = ""
    #: How an accepted prediction was chosen: by `number`, `score` or `all`. Earlier releases did not say.
    basis: str = ""
    undoes: int = 0
    #: For a rejection, the acceptance that it withdraws.
    overrules: int = 0
    #: The errors that it was forced to add.
    despite: Sequence[str] = ()
    number: int = 0
    #: The number of the first decision that the same command made.
    batch: int = 0

    @cached_property
    def change(self) -> Change:
        return Change.from_json(self.meant)

    @property
    def run(self) -> str:
        return self.prediction.removeprefix(GRAPHS).partition("#")[0]

    @property
    def node(self) -> NamedNode:
        return NamedNode(f"{DECISIONS.value}#{self.number}")


class DecisionLog:
    """A journal's decisions in memory, which follows what other processes append."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._size, self._ending = 0, b""
        #: Oldest first. A decision's number is its place here, from 1.
        self.entries: list[Decision] = []
        self.in_force: dict[int, Decision] = {}
        #: Each decision that was made, undone or revised, in the order in which that happened.
        self.events: list[Decision] = []
        self._unsaved: dict[int, Decision] = {}

    @classmethod
    def of(cls, snapshot: Snapshot) -> "DecisionLog":
        log = cls(snapshot.journal)
        log._take(snapshot.logged())
        return log

    def continues_in(self, catalogue: Catalogue) -> bool:
        """False if the store has been restored or replaced, so that its log must be read afresh."""
        if catalogue.journal != self.journal.path.name:
            return False
        self.journal.require(catalogue.logged)
        return self.journal.read(self._size - len(self._ending), self._size) == self._ending

    def follow(self) -> None:
        self._take(self.journal.read(self._size))

    def about(self, target: str, first: int = 1) -> list[Decision]:
        """Those in force about a source, oldest first, from a number on."""
        later = self.entries[first - 1 :]
        return [each for each in later if each.target == target and each.number in self.in_force]

    def last_batch(self, who: str) -> list[Decision]:
        """What is in force of a reviewer's last command."""
        newest_first = (each for each in reversed(self.in_force.values()) if each.who == who)
        return next((list(batch)[::-1] for _, batch in groupby(newest_first, lambda each: each.batch)), [])

    def undos(self, reasons: Mapping[int, str], who: str) -> list[Decision]:
        """The next batch, if it is to undo these decisions."""
        first = len(self.entries) + 1
        return [
            Decision(action="undo", target=target, undoes=undone, who=who, why=why, number=at, batch=first)
            for at, (undone, why) in enumerate(reasons.items(), first)
            for target in [self.in_force[undone].target]
        ]

    def migrate(self, compiled: Iterable[Decision]) -> None:
        """Give decisions of format 1 their patches. A reader writes nothing, so the next batch saves them."""
        for decision in compiled:
            self._revise(decision)
            self._unsaved[decision.number] = decision

    def line(self, batch: Sequence[Decision], revised: Sequence[Decision] = ()) -> bytes:
        """A JSON list of revisions and decisions, and last the checksum of what stands before it."""
        listed = [_revision_json(each) for each in (*self._unsaved.values(), *revised)]
        if not (listed := listed + [_to_json(each) for each in batch]):
            return b""
        try:
            opening = json.dumps(listed, ensure_ascii=False).encode()[:-1]
        except UnicodeEncodeError:
            raise KgtoolError("The reviewer's name or reason is not valid Unicode text.") from None
        return opening + f', "{checksum(opening)}"]\n'.encode()

    def append(self, batch: Sequence[Decision], revised: Sequence[Decision] = ()) -> None:
        """Durable when it returns. The journal must be locked, and followed to its end."""
        if batch:
            self.journal.write(self.line(batch, revised), at=self._size)

    def _take(self, text: bytes) -> None:
        with _explaining_damage(self.journal.path):
            for fields in _listed(text):
                if number := fields.pop("revises", 0):
                    self._unsaved.pop(number, None)
                    fields["patch"] = Patch.from_json(fields["patch"])
                    self._revise(replace(self.entries[number - 1], **fields))
                    continue
                self.entries.append(decision := _from_json(fields))
                if decision.undoes:
                    self.in_force.pop(decision.undoes, None)
                else:
                    self.in_force[decision.number] = decision
                self.events.append(self.entries[(decision.undoes or decision.number) - 1])
        self._size, self._ending = self._size + len(text), text[-_ENDING_BYTES:] or self._ending

    def _revise(self, decision: Decision) -> None:
        self.entries[decision.number - 1] = decision
        if decision.number in self.in_force:
            self.in_force[decision.number] = decision
        self.events.append(decision)


def reviewer(who: str | None) -> str:
    try:
        return who or os.environ.get("KGTOOL_REVIEWER") or getpass.getuser()
    except (KeyError, OSError):
        raise KgtoolError("This account has no name. Say who decides, in KGTOOL_REVIEWER.") from None


def hold_decisions(draft: Draft) -> DecisionLog:
    """The whole log, to which nobody adds before the draft is committed or discarded."""
    draft.held.enter_context(draft.journal.locked())
    draft.journal.require(draft.catalogue.logged)
    log = DecisionLog(draft.journal)
    log.follow()
    return log


def amend_in(
    draft: Draft, held: DecisionLog, reasons: Mapping[int, str], revised: Sequence[Decision] = ()
) -> None:
    """Undo and revise decisions in a copy of the journal, so that it happens with the commit."""
    if line := held.line(held.undos(reasons, reviewer(None)) if reasons else [], revised):
        draft.catalogue.journal = new_journal_name()
        draft.journal.write(held.journal.read() + line, at=0)
        mirror_into(draft)


def record_journal_size(store: StorePath) -> None:
    """Let the catalogue tell if the latest decisions go missing, unless somebody is writing."""
    folder = StoreFolder(store)
    if logged_bytes(folder) > folder.catalogue().logged:
        with suppress(StoreError), folder.write(wait=False) as draft:
            draft.catalogue.logged = logged_bytes(folder)


def logged_bytes(folder: StoreFolder) -> int:
    catalogue = folder.catalogue()
    return catalogue.logged + len(Journal(folder.path / catalogue.journal).read(catalogue.logged))


def mirror_into(draft: Draft) -> None:
    text = draft.journal.read(draft.catalogue.mirrored)
    with _explaining_damage(draft.journal.path):
        decisions = [_from_json(fields) for fields in _listed(text) if "revises" not in fields]
    draft.add(chain.from_iterable(map(describe_decision, decisions)), DECISIONS, DefaultGraph())
    draft.catalogue.mirrored += len(text)
    draft.catalogue.logged = max(draft.catalogue.logged, draft.catalogue.mirrored)


@contextmanager
def _explaining_damage(origin: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StoreError(
            f"The decisions in {origin} are damaged ({error}). Restore a backup into a new store."
        ) from error


def _listed(text: bytes) -> Iterator[dict[str, Any]]:
    for line in text.splitlines():
        listed: list[Any] = json.loads(line)
        if isinstance(listed[-1], str) and listed.pop() != checksum(line.rpartition(b",")[0]):
            raise ValueError("a line's checksum does not match")
        yield from listed


def _to_json(decision: Decision) -> dict[str, Any]:
    fields = {key: value for key in Decision.__dataclass_fields__ if (value := getattr(decision, key))}
    return fields | ({"patch": decision.patch.to_json()} if decision.patch else {})


def _revision_json(decision: Decision) -> dict[str, Any]:
    fields = _to_json(decision)
    revisable = ("meant", "patch", "overrules")
    return {"revises": fields["number"], **{key: fields[key] for key in revisable if key in fields}}


def _from_json(fields: dict[str, Any]) -> Decision:
    if "triples" in fields:  # Format 1 has the change alone.
        fields["meant"] = {"triples": fields.pop("triples"), "removes": fields.pop("removes"), "plain": True}
    if "patch" in fields:
        fields["patch"] = Patch.from_json(fields["patch"])
    return Decision(**fields)


def describe_decision(decision: Decision) -> Iterator[Triple]:
    node = decision.node
    yield Triple(node, RDF.type, KG.Decision)
    yield Triple(node, KG.number, Literal(decision.number))
    yield Triple(node, KG.batch, Literal(decision.batch))
    yield Triple(node, KG.action, Literal(decision.action))
    yield Triple(node, KG.target, graph_node(decision.target))
    yield Triple(node, KG.reviewer, Literal(decision.who))
    yield Triple(node, PROV.generatedAtTime, Literal(decision.when, datatype=XSD.dateTime))
    yield from (Triple(node, KG.despite, Literal(error)) for error in decision.despite)
    if decision.why:
        yield Triple(node, KG.reason, Literal(decision.why))
    if decision.prediction:
        yield Triple(node, PROV.wasDerivedFrom, NamedNode(decision.prediction))
    if decision.undoes:
        yield Triple(node, KG.undoes, NamedNode(f"{DECISIONS.value}#{decision.undoes}"))
        return
    statement = NamedNode(f"{node.value}-statement")
    yield Triple(node, KG.about, statement)
    yield from reify(statement, decision.change.operations)
    for place, (concept, label) in enumerate(decision.change.new_terms.items(), 1):
        introduced = NamedNode(f"{node.value}-concept-{place}")
        yield Triple(node, KG.introduces, introduced)
        yield Triple(introduced, KG.denotes, concept)
        yield Triple(introduced, KG.newLabel, label)
