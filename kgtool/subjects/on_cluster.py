"""An indexer whose models are on the workers of a Dask cluster."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

from kgtool.cluster import ClusterModel, on_cluster
from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result
from kgtool.store.folder import StoreFolder
from kgtool.subjects.headings import Headings
from kgtool.subjects.indexing import Indexer, Settings


class ClusterIndexer:
    def __init__(self, model: ClusterModel[Indexer]) -> None:
        self._model = model
        self.provenance = model.provenance
        self.reviewed: frozenset[str] = model.ask(attrgetter("reviewed"))
        self.batch_size: int = model.ask(attrgetter("batch_size"))
        self.headings: Headings = model.ask(attrgetter("headings"))
        self.label_language = model.ask(_label_languages).__getitem__

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        return self._model.stream(Indexer.index, records, self.batch_size)


@contextmanager
def indexer_on(address: str, settings: Settings) -> Iterator[ClusterIndexer]:
    with on_cluster(address, replace(settings, store=StoreFolder(settings.store).path).open) as model:
        yield ClusterIndexer(model)


def _label_languages(indexer: Indexer) -> dict[str, str]:
    return {iri: indexer.label_language(iri) for iri in indexer.subjects.iris}
