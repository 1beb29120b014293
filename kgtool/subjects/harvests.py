"""The `subjects harvest` verb."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx

from kgtool.errors import KgtoolError
from kgtool.formats.files import extension, head, replacing_packed
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.outputs import check_output
from kgtool.subjects.oai_pmh import ExpiredToken, Page, list_records
from kgtool.version import __version__

_SILENCE_SECONDS = 300
_TABLES = """
CREATE TABLE IF NOT EXISTS records (identifier TEXT PRIMARY KEY, xml BLOB NOT NULL);
-- `began` is the day on which the unfinished list began, and `whole` that of the last finished one.
CREATE TABLE IF NOT EXISTS lists (request TEXT NOT NULL, token TEXT, began TEXT, whole TEXT);
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Harvest:
    #: All that the file now holds.
    records: int
    #: What this call was sent, new or changed, and what it took out.
    received: int
    deleted: int


def harvest(
    address: str,
    output: PathLike,
    *,
    prefix: str = "oai_dc",
    set_spec: str | None = None,
    since: str | None = None,
) -> Harvest:
    """Copy the records of an OAI-PMH repository to one XML file, which is replaced only when they are whole.

    Each page is committed to a hidden database beside the file. So the same call resumes a harvest that was
    stopped, and brings a finished one up to date. `prefix` is the metadata format, and `since` a day.
    """
    path, url = Path(output), _base(address)
    if extension(path) != ".xml":
        raise KgtoolError(f"{path}: the name must end in .xml or .xml.gz.")
    check_output(path)
    stated = {"metadataPrefix": prefix, "set": set_spec, "from": since}
    arguments = {name: value for name, value in stated.items() if value}
    request = json.dumps([str(url.copy_with(userinfo=b"")), arguments])
    mark = f"<!-- kgtool harvest {hashlib.sha256(request.encode()).hexdigest()[:16]} -->".encode()
    _check_own(path, mark)
    state = path.with_name(f".{path.name}.harvest")
    headers = {"User-Agent": f"kgtool/{__version__}"}
    try:
        with (
            closing(sqlite3.connect(state)) as database,
            httpx.Client(headers=headers, timeout=_SILENCE_SECONDS, follow_redirects=True) as client,
        ):
            # Held to the end, so that a second harvest into this file stops.
            database.executescript(f"PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; {_TABLES} COMMIT;")
            token, whole = _place(database, request, state)
            arguments |= {"from": max(whole, since or "")} if whole else {}
            received = deleted = 0
            for is_first, page in _pages(client, url, arguments, token):
                if is_first and not (whole or page.records or page.token):
                    raise KgtoolError(
                        "The repository has no such records. Check --set, --since and --prefix."
                    )
                with database:
                    if is_first:
                        database.execute("DELETE FROM lists")
                        database.execute("INSERT INTO lists VALUES (?, '', ?, ?)", [request, page.day, whole])
                    deleted += _keep(database, page)
                received += sum(map(bool, page.records.values()))
                log.info("Records received: %s", f"{received:,}")
            _check_own(path, mark)
            return Harvest(_write(database, path, mark), received, deleted)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise KgtoolError(
                f"There is no room for {state}. Make some, and the same command goes on."
            ) from error
        raise KgtoolError(f"{state} cannot be used, or another harvest is using it: {error}.") from error


def _base(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise KgtoolError("Give the repository's address, starting with https:// or http://.")
    if {"metadataPrefix", "set", "from", "until", "resumptionToken"} & {*url.params}:
        raise KgtoolError("Give the base address, and choose records with --prefix, --set and --since.")
    return url.copy_remove_param("verb")


def _check_own(path: Path, mark: bytes) -> None:
    if path.exists() and path.stat().st_size and mark not in head(path):
        raise KgtoolError(
            f"{path} is not a copy that this harvest made. Choose another name, or delete it first."
        )


def _place(database: sqlite3.Connection, request: str, state: Path) -> tuple[str, str]:
    earlier = database.execute("SELECT request, token, whole FROM lists").fetchone() or (request, "", "")
    if earlier[0] != request:
        raise KgtoolError(
            f"This file is the harvest of {earlier[0]}. Choose another, or delete {state} to start anew."
        )
    return earlier[1], earlier[2]


def _pages(
    client: httpx.Client, url: httpx.URL, arguments: dict[str, str], token: str
) -> Iterator[tuple[bool, Page]]:
    """Each beside whether it starts the list. After an expired token, the list is read again, once."""
    may_restart, last = True, None
    while True:
        try:
            page = list_records(client, url, {"resumptionToken": token} if token else arguments)
        except ExpiredToken:
            if not (may_restart and token):
                raise
            log.info("The repository has forgotten where the harvest stopped, so its list is read again.")
            may_restart, token = False, ""
            continue
        # Some repositories keep one token for a whole list.
        if last and token and (page.token, page.records) == (last.token, last.records):
            raise KgtoolError("The repository sends the same page again and again.")
        yield not token, page
        if not page.token:
            return
        token, last = page.token, page


def _keep(database: sqlite3.Connection, page: Page) -> int:
    """Gives the number of records that were taken out."""
    live = [(identifier, xml) for identifier, xml in page.records.items() if xml]
    gone = [(identifier,) for identifier, xml in page.records.items() if not xml]
    database.executemany("REPLACE INTO records VALUES (?, ?)", live)
    database.execute("UPDATE lists SET token = ?", [page.token])
    database.execute("UPDATE lists SET whole = began WHERE token = ''")
    return max(0, database.executemany("DELETE FROM records WHERE identifier = ?", gone).rowcount)


def _write(database: sqlite3.Connection, path: Path, mark: bytes) -> int:
    with replacing_packed(path) as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n' + mark + b"\n")
        file.write(b'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>\n')
        file.writelines(
            xml + b"\n" for (xml,) in database.execute("SELECT xml FROM records ORDER BY identifier")
        )
        file.write(b"</ListRecords></OAI-PMH>\n")
    return int(database.execute("SELECT count(*) FROM records").fetchone()[0])
