"""Models that stay in memory, until the store has a newer one."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from anyio import to_thread

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import KG
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import DecisionLog
from kgtool.store.folder import StoreFolder
from kgtool.store.journal import Journal

if TYPE_CHECKING:
    from kgtool.mentions import Extractor
    from kgtool.relations.verdicts import PairClassifier
    from kgtool.subjects.model import SubjectModel

Model = TypeVar("Model")

_LARGEST_BATCH = 200


class _Request(NamedTuple):
    work: Callable[..., Sequence[Any]]
    options: Hashable
    items: Sequence[Any]
    answer: asyncio.Future[Any]


class Loaded(Generic[Model]):
    """One model. Requests that arrive while it works are answered together, which costs far less."""

    def __init__(self, opening: Callable[[], Model]) -> None:
        self._opening = opening
        self._model: Model | None = None
        self._waiting: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None

    async def ask(
        self, work: Callable[..., Sequence[Any]], items: Sequence[Any], options: Hashable = None
    ) -> Any:
        """`work(model, items, options)` gives one result for each item, whichever others are beside it."""
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(work, options, items, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work_through())
        return await answer

    async def _work_through(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            try:
                results = iter(await to_thread.run_sync(self._run, batch))
            except Exception as error:  # It is raised again in each request.
                for request in batch:
                    if not request.answer.done():
                        request.answer.set_exception(error)
                continue
            for request in batch:
                own = list(islice(results, len(request.items)))
                if not request.answer.done():
                    request.answer.set_result(own)

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and those that ask the same of other items."""
        oldest, waiting, self._waiting = self._waiting[0], self._waiting, []
        batch, size = [], 0
        for request in waiting:
            if (request.work, request.options) == (oldest.work, oldest.options) and size < _LARGEST_BATCH:
                batch.append(request)
                size += len(request.items)
            else:
                self._waiting.append(request)
        return batch

    def _run(self, batch: list[_Request]) -> Sequence[Any]:
        if self._model is None:
            self._model = self._opening()
        items = [item for request in batch for item in request.items]
        return batch[0].work(self._model, items, batch[0].options)


class LoadedModels:
    def __init__(self, folder: StoreFolder, llm: str | None) -> None:
        self._folder, self._llm = folder, llm
        self._loaded: dict[Hashable, tuple[Hashable, Loaded[Any]]] = {}
        self._log: DecisionLog | None = None
        self._last_deprecation: dict[str, int] = {}

    def subjects(self, entry: Entry) -> "Loaded[SubjectModel]":
        def opening() -> "SubjectModel":
            from kgtool.subjects.model_files import open_model

            return open_model(entry.name, store=self._folder.path).model

        vocabulary = entry.provenance.get("vocabulary")
        return self._keep(entry.name, (entry.digest, vocabulary and self._deprecations(vocabulary)), opening)

    def pairs(self, entry: Entry | None, language: str) -> "Loaded[PairClassifier]":
        from kgtool.relations.strategies import open_classifier
        from kgtool.relations.trained import built_in_model

        def opening() -> "PairClassifier":
            if entry:
                return open_classifier(model=entry.name, store=self._folder.path)
            return open_classifier(llm=self._llm, language=language, store=self._folder.path)

        default = ("pairs", self._llm or built_in_model(language))
        return self._keep(entry.name if entry else default, entry and entry.digest, opening)

    def mentions(self, entry: Entry | None) -> "Loaded[Extractor]":
        def opening() -> "Extractor":
            from kgtool.mentions import Settings

            return Settings(model=entry.name if entry else None, store=self._folder.path).open()

        return self._keep(entry.name if entry else ("mentions",), entry and entry.digest, opening)

    def _keep(self, key: Hashable, version: Hashable, opening: Callable[[], Model]) -> Loaded[Model]:
        if key not in self._loaded or self._loaded[key][0] != version:
            self._loaded[key] = version, Loaded(opening)
        return self._loaded[key][1]

    def _deprecations(self, vocabulary: str) -> Hashable:
        """Changes whenever a stored vocabulary may deprecate other concepts, which must not be suggested."""
        catalogue = self._folder.catalogue()
        if self._log is None or not self._log.continues_in(catalogue):
            self._log, self._last_deprecation = (
                DecisionLog(Journal(self._folder.path / catalogue.journal)),
                {},
            )
        known = len(self._log.events)
        self._log.follow()
        for event, decision in enumerate(self._log.events[known:], known):
            if any(
                triple.predicate in (KG.synonym, *DEPRECATION) for triple, _ in decision.change.operations
            ):
                self._last_deprecation[decision.target] = event
        entry = catalogue.entries.get(vocabulary)
        return entry and entry.digest, catalogue.journal, self._last_deprecation.get(vocabulary)
