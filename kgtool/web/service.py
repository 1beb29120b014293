"""What a server holds between requests."""

import asyncio
import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request

from kgtool.child_process import Limits, in_child_process
from kgtool.curation.reports import FindingGroup
from kgtool.curation.session import ReviewSession
from kgtool.errors import KgtoolError, StoreError
from kgtool.querying.sparql_protocol import Question, answer
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import record_journal_size, reviewer
from kgtool.store.folder import StorePath
from kgtool.web.jobs import Jobs
from kgtool.web.loaded_models import LoadedModels
from kgtool.web.origins import checked_origin

Result = TypeVar("Result")

QUERY_MEMORY_BYTES = 2**31
RESULT_BYTES = 2**26
_QUERIES_AT_ONCE = 4
_REPORTS_AT_ONCE = 2


class Service:
    def __init__(
        self,
        store: StorePath,
        *,
        llm: str | None = None,
        query_timeout: float = 30,
        who: str | None = None,
        origins: Sequence[str] = (),
    ) -> None:
        self.origins = list(map(checked_origin, origins))
        self.session = ReviewSession(store)
        self.folder = self.session.folder
        self.models = LoadedModels(self.folder, llm)
        self.llm, self.jobs = llm, Jobs()
        #: The batch that each of the latest requests with a receipt has logged.
        self.receipts: dict[str, int | None] = {}
        #: The latest check, by all that it depends on, so that its further pages come at once.
        self.last_findings: dict[Hashable, tuple[str, list[FindingGroup]]] = {}
        self.query_limits = Limits(query_timeout, QUERY_MEMORY_BYTES, niceness=19)
        self.result_bytes = RESULT_BYTES
        # Each has threads of its own, so that however many wait, reviewers find a free one.
        self._queries, self._reports = CapacityLimiter(_QUERIES_AT_ONCE), CapacityLimiter(_REPORTS_AT_ONCE)
        self.who = ""
        with suppress(KgtoolError):
            self.who = reviewer(who)

    def entry(self, name: str, kind: str, content: str | None = None) -> Entry:
        """The only way from a name in a request to the library, where a name might also be a file's."""
        entry = self.folder.catalogue().entries.get(name)
        if entry is None or entry.kind != kind or content not in (None, entry.content):
            raise HTTPException(
                404, f"The store has no {f'{content} ' if content else ''}{kind} named {name!r}."
            )
        return entry

    def prepare(self, name: str, kind: str) -> None:
        self.entry(name, kind)
        self.session.prepare(name)

    @contextmanager
    def reading(self, name: str, kind: str = "run") -> Iterator[ReviewSession]:
        self.prepare(name, kind)
        with self.session.reading():
            yield self.session

    async def query(self, request: Request, question: Question) -> tuple[str, bytes]:
        asking = partial(answer, question, self.folder, most_bytes=self.result_bytes)
        return await _while_awaited(request, asking, self.query_limits, self._queries)

    async def report(
        self,
        request: Request,
        function: Callable[..., Result],
        *arguments: object,
        warnings: list[str] | None = None,
    ) -> Result:
        """For a job that reads a whole graph. In this process, it would slow every reviewer."""

        def hear(level: int, message: str) -> None:
            if level >= logging.WARNING and warnings is not None:
                warnings.append(message)

        job = partial(in_child_process, function, *arguments, listener=hear)
        return await _while_awaited(request, job, Limits(), self._reports)

    def close(self) -> None:
        self.jobs.close()
        self.session.close()
        with suppress(StoreError):
            record_journal_size(self.folder.path)


async def _while_awaited(
    request: Request, job: Callable[..., Result], limits: Limits, threads: CapacityLimiter
) -> Result:
    """Run a job in a thread. Its process is killed if the client leaves."""
    abandoned = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        abandoned.set()

    watching = asyncio.create_task(watch())
    try:
        return await to_thread.run_sync(
            partial(job, limits=replace(limits, abandoned=abandoned)), limiter=threads
        )
    finally:
        watching.cancel()
        abandoned.set()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
