"""What a store holds. Replacing this one file is the commit point of every write."""

import hashlib
import json
import os
import re
import unicodedata
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pyoxigraph import NamedNode

from kgtool.errors import KgtoolError, StoreError
from kgtool.store.damage import check_seal, sealed
from kgtool.store.locks import patiently, sync_names

FORMAT = 3
FILE_NAME = "kgtool-catalogue.json"
GRAPHS = "urn:kgtool:graph:"
DECISIONS = NamedNode("urn:kgtool:decisions")

# A dot only before a digit, so that a name is never mistaken for a file's.
_NAME = re.compile(r"\w(?:[\w-]|\.(?=\d)){0,99}")


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def graph_node(name: str) -> NamedNode:
    return NamedNode(GRAPHS + name)


def new_journal_name() -> str:
    """Its own for each store, so that a server can tell when one has taken another's place."""
    return f"decisions-{uuid.uuid4().hex[:12]}.jsonl"


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise KgtoolError(
            f"{name!r} cannot be a name. Use up to 100 letters, digits, '-' and '_', such as 'ieee-2023'."
        )


def name_from(file: str) -> str:
    """A valid name that resembles a file's, whatever its format and whether or not it is gzipped."""
    # A Mac may spell `ü` as two characters, of which the second is no letter.
    text = unicodedata.normalize("NFC", Path(file.removesuffix(".gz")).stem)
    return "-".join(re.findall(r"\w+", text))[:80] or "source"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """Something that the store holds: a loaded source, a run of predictions, or a trained model."""

    name: str
    kind: Literal["source", "run", "model"]
    #: For a source `graph` or `pairs`; for a run or model, its task, such as `relations`.
    content: str
    #: SHA-256 of a source's triples, or of everything that decides a run's predictions.
    digest: str
    created: str = field(default_factory=now)
    state: Literal["complete", "unfinished"] = "complete"
    triples: int = 0

    # Sources only.
    format: str = ""
    files: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
    #: How the input spelt each language tag, since Oxigraph lower-cases them.
    language_tags: dict[str, str] = field(default_factory=dict)

    # Runs only.
    target: str = ""
    #: The digest of its target, from when that is dropped until the same is loaded again.
    dropped_target: str = ""
    items_done: int = 0
    predictions: int = 0

    # Runs and models.
    provenance: dict[str, str] = field(default_factory=dict)

    @property
    def graph(self) -> NamedNode:
        return graph_node(self.name)

    @property
    def stamp(self) -> str:
        """Tells a run from a later one of the same name, whose numbers mean other proposals."""
        return hashlib.sha256(f"{self.digest}{self.created}".encode()).hexdigest()[:6]


@dataclass
class Catalogue:
    version: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    #: The file that holds the decisions, and how many of its bytes this version's database also has.
    journal: str = field(default_factory=new_journal_name)
    mirrored: int = 0
    #: Of the database's own log of its files. Damaged, that could pass for an earlier state.
    manifest_checksum: str = ""
    #: The format that it was read in. It is always written in today's.
    format: int = FORMAT
    #: The entries that the database's default graph lacks, each with how many predictions its own graph has.
    deferred: dict[str, int] = field(default_factory=dict)
    #: The journal has had this many bytes, so with fewer it has lost decisions.
    logged: int = 0

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            close = get_close_matches(name, self.entries, 1)
            hint = f"Did you mean {close[0]!r}?" if close else "`kgtool list` shows what it holds."
            raise StoreError(f"The store holds nothing named {name!r}. {hint}")
        return self.entries[name]

    def whole_run(self, name: str) -> Entry:
        entry = self.entry(name)
        if entry.kind != "run":
            raise StoreError(f"{name!r} holds no proposals. Give a run's name, which `kgtool list` shows.")
        if entry.state != "complete":
            raise StoreError(f"The run {name!r} is unfinished. Start its command again to resume it.")
        return entry

    def to_json(self) -> str:
        entries = [asdict(entry) for entry in self.entries.values()]
        return sealed({**vars(self), "format": FORMAT, "entries": entries})

    @classmethod
    def from_json(cls, text: bytes, origin: Path) -> "Catalogue":
        try:
            data = json.loads(text)
            if data["format"] > FORMAT:
                raise StoreError(
                    f"{origin} was written by a newer kgtool (format {data['format']}; "
                    f"this one reads up to {FORMAT}). Upgrade kgtool to open it."
                )
            check_seal(data)
            entries = {entry["name"]: Entry(**entry) for entry in data["entries"]}
            journal = Path(data["journal"]).name
            return cls(
                int(data["version"]),
                entries,
                journal,
                int(data["mirrored"]),
                data.get("manifest_checksum", ""),
                int(data["format"]),
                dict(data.get("deferred", {})),
                int(data.get("logged", data["mirrored"])),
            )
        except (ValueError, KeyError, TypeError) as error:
            raise StoreError(
                f"The catalogue of {origin} is damaged ({error}). Restore a backup into a new store."
            ) from error

    @classmethod
    def read(cls, folder: Path) -> "Catalogue":
        return cls.from_json(patiently((folder / FILE_NAME).read_bytes), folder)

    def commit(self, folder: Path) -> None:
        draft = folder / f"{FILE_NAME}.new"
        with draft.open("w", encoding="utf-8") as file:
            file.write(self.to_json())
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: draft.replace(folder / FILE_NAME))
        # The write has happened, whatever this says.
        with suppress(OSError):
            sync_names(folder)
