"""The log of review decisions. It only grows: an undo is a further entry."""

import getpass
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, parse, serialize

from kgtool.errors import KgtoolError, StoreError
from kgtool.namespaces import KG, PROV, RDF, XSD
from kgtool.store.catalogue import DECISIONS, GRAPHS, Catalogue, graph_node, new_journal_name, now
from kgtool.store.damage import checksum
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Term
from kgtool.store.journal import Journal
from kgtool.store.predictions import Change, reify
from kgtool.store.snapshots import Draft, Snapshot

Action = OneOf["accept", "reject", "retract", "undo"]

_ENDING_BYTES = 1000


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A decision holds its own copy of what was decided, so it outlives the run that proposed it."""

    action: Action
    target: str
    #: What was decided; the first change identifies it. An undo has none.
    changes: tuple[Change, ...] = ()
    #: The label of each concept in `changes` that the vocabulary did not have.
    new_concepts: Mapping[NamedNode, Literal] = field(default_factory=dict)
    who: str = ""
    why: str = ""
    when: str = field(default_factory=now)
    #: The IRI of the prediction that was decided on.
    prediction: str = ""
    undoes: int = 0
    number: int = 0
    #: The number of the first decision that the same command made.
    batch: int = 0

    @property
    def run(self) -> str:
        return self.prediction.removeprefix(GRAPHS).partition("#")[0]

    @property
    def node(self) -> NamedNode:
        return NamedNode(f"{DECISIONS.value}#{self.number}")


def in_force(decisions: Sequence[Decision]) -> list[Decision]:
    """The decisions that have not been undone, oldest first."""
    undone = {decision.undoes for decision in decisions}
    return [each for each in decisions if each.action != "undo" and each.number not in undone]


class DecisionLog:
    """A journal's decisions in memory, which follows what other processes append."""

    def __init__(self, folder: StoreFolder, catalogue: Catalogue) -> None:
        self.journal = Journal(folder.path / catalogue.journal)
        self._size, self._ending = 0, b""
        #: Oldest first. A decision's number is its place here, from 1.
        self.entries: list[Decision] = []
        self.in_force: dict[int, Decision] = {}

    def continues_in(self, catalogue: Catalogue) -> bool:
        """False if the store has been restored or replaced, so that its log must be read afresh."""
        if catalogue.journal != self.journal.path.name:
            return False
        self.journal.require(catalogue.mirrored)
        return self.journal.read(self._size - len(self._ending), self._size) == self._ending

    def follow(self) -> None:
        text = self.journal.read(self._size)
        for decision in parse_decisions(text, self.journal.path):
            self.entries.append(decision)
            if decision.action == "undo":
                self.in_force.pop(decision.undoes, None)
            else:
                self.in_force[decision.number] = decision
        self._size, self._ending = self._size + len(text), text[-_ENDING_BYTES:] or self._ending

    def last_batch(self, who: str) -> list[Decision]:
        """What is in force of a reviewer's last command."""
        newest_first = (each for each in reversed(self.in_force.values()) if each.who == who)
        return next((list(batch)[::-1] for _, batch in groupby(newest_first, lambda each: each.batch)), [])

    def numbered(self, decisions: Iterable[Decision]) -> list[Decision]:
        """As the next batch."""
        first = len(self.entries) + 1
        return [replace(each, number=number, batch=first) for number, each in enumerate(decisions, first)]

    def append(self, batch: Sequence[Decision]) -> None:
        """Durable when it returns. The journal must be locked, and followed to its end."""
        if batch:
            self.journal.write(_line(batch), at=self._size)


def reviewer(who: str | None) -> str:
    try:
        return who or os.environ.get("KGTOOL_REVIEWER") or getpass.getuser()
    except (KeyError, OSError):
        raise KgtoolError("This account has no name. Say who decides, in KGTOOL_REVIEWER.") from None


def hold_decisions(draft: Draft) -> DecisionLog:
    """The whole log, to which nobody adds before the draft is committed or discarded."""
    draft.held.enter_context(draft.journal.locked())
    draft.journal.require(draft.catalogue.mirrored)
    log = DecisionLog(StoreFolder(draft.store), draft.catalogue)
    log.follow()
    return log


def undo_in(draft: Draft, held: DecisionLog, reasons: Mapping[int, str]) -> None:
    """Undo decisions by their numbers, in a copy of the journal, so that it happens with the commit."""
    if not reasons:
        return
    who = reviewer(None)
    batch = held.numbered(
        Decision(action="undo", target=held.in_force[number].target, undoes=number, who=who, why=why)
        for number, why in reasons.items()
    )
    draft.catalogue.journal = new_journal_name()
    draft.journal.write(held.journal.read() + _line(batch), at=0)
    mirror_into(draft)


def read_decisions(snapshot: Snapshot) -> list[Decision]:
    """The whole log, oldest first."""
    return parse_decisions(snapshot.logged(), snapshot.journal.path)


def parse_decisions(text: bytes, origin: Path) -> list[Decision]:
    try:
        return [_from_json(each) for line in text.splitlines() for each in _unsealed(line)]
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError) as error:
        raise StoreError(
            f"The decisions in {origin} are damaged ({error}). Restore a backup into a new store."
        ) from error


def mirror_decisions(store: StorePath) -> None:
    """Bring the graph of decisions, which only queries read, up to date, unless somebody is writing."""
    folder = StoreFolder(store)
    if logged_bytes(folder) > folder.catalogue().mirrored:
        with suppress(StoreError), folder.write(wait=False) as draft:
            mirror_into(draft)


@contextmanager
def reading_with_decisions(store: StorePath, logged: int) -> Iterator[Snapshot]:
    """The current version or, if its graph of decisions ends before `logged`, a copy that has the rest."""
    with StoreFolder(store).read() as snapshot:
        if snapshot.catalogue.mirrored >= logged:
            yield snapshot
            return
        # Inside the version, which is ours while we read it and is swept even if this process is killed.
        with (
            TemporaryDirectory(dir=snapshot.folder, ignore_cleanup_errors=True) as scratch,
            closing(Draft(Path(scratch, "copy"), snapshot)) as draft,
        ):
            mirror_into(draft)
            yield draft


def logged_bytes(folder: StoreFolder) -> int:
    catalogue = folder.catalogue()
    return catalogue.mirrored + len(Journal(folder.path / catalogue.journal).read(catalogue.mirrored))


def mirror_into(draft: Draft) -> None:
    text = draft.journal.read(draft.catalogue.mirrored)
    decisions = parse_decisions(text, draft.journal.path)
    draft.add(DECISIONS, (triple for decision in decisions for triple in describe_decision(decision)))
    draft.catalogue.mirrored += len(text)


def _line(batch: Sequence[Decision]) -> bytes:
    """A JSON list of the decisions, and last the checksum of what stands before it."""
    try:
        opening = json.dumps([_to_json(each) for each in batch], ensure_ascii=False).encode()[:-1]
    except UnicodeEncodeError:
        raise KgtoolError("The reviewer's name or reason is not valid Unicode text.") from None
    return opening + f', "{checksum(opening)}"]\n'.encode()


def _unsealed(line: bytes) -> list[dict[str, Any]]:
    listed: list[Any] = json.loads(line)
    if isinstance(listed[-1], str) and listed.pop() != checksum(line.rpartition(b",")[0]):
        raise ValueError("a line's checksum does not match")
    return listed


def _to_json(decision: Decision) -> dict[str, Any]:
    fields = {key: value for key, value in vars(decision).items() if value}
    introduced = fields.pop("new_concepts", {})
    triples = [change.triple for change in fields.pop("changes", ())]
    triples += [Triple(concept, KG.newLabel, label) for concept, label in introduced.items()]
    # The changes come first among the triples; the labels of new concepts follow.
    return fields | {
        "removes": [change.removes for change in decision.changes],
        "triples": (serialize(triples, format=RdfFormat.N_TRIPLES) or b"").decode(),
    }


def _from_json(fields: dict[str, Any]) -> Decision:
    removes = fields.pop("removes")
    triples: list[Term] = [quad.triple for quad in parse(fields.pop("triples"), RdfFormat.N_TRIPLES)]
    return Decision(
        changes=tuple(map(Change, triples, removes)),
        new_concepts={each.subject: each.object for each in triples[len(removes) :]},
        **fields,
    )


def describe_decision(decision: Decision) -> Iterator[Triple]:
    node = decision.node
    yield Triple(node, RDF.type, KG.Decision)
    yield Triple(node, KG.number, Literal(decision.number))
    yield Triple(node, KG.batch, Literal(decision.batch))
    yield Triple(node, KG.action, Literal(decision.action))
    yield Triple(node, KG.target, graph_node(decision.target))
    yield Triple(node, KG.reviewer, Literal(decision.who))
    yield Triple(node, PROV.generatedAtTime, Literal(decision.when, datatype=XSD.dateTime))
    if decision.why:
        yield Triple(node, KG.reason, Literal(decision.why))
    if decision.prediction:
        yield Triple(node, PROV.wasDerivedFrom, NamedNode(decision.prediction))
    if decision.undoes:
        yield Triple(node, KG.undoes, NamedNode(f"{DECISIONS.value}#{decision.undoes}"))
    if decision.changes:
        statement = NamedNode(f"{node.value}-statement")
        yield Triple(node, KG.about, statement)
        yield from reify(statement, decision.changes)
    for place, (concept, label) in enumerate(decision.new_concepts.items(), 1):
        introduced = NamedNode(f"{node.value}-concept-{place}")
        yield Triple(node, KG.introduces, introduced)
        yield Triple(introduced, KG.denotes, concept)
        yield Triple(introduced, KG.newLabel, label)
