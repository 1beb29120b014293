"""An indexer whose models are on the workers of a Dask cluster."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

from kgtool.cluster import ClusterModel, on_cluster
from kgtool.formats.records.record import Record, subject_key
from kgtool.formats.records.results import Result
from kgtool.store.folder import StoreFolder
from kgtool.subjects.headings import Headings
from kgtool.subjects.indexer import Indexer, Settings


class ClusterIndexer:
    def __init__(self, model: ClusterModel[Indexer]) -> None:
        self._model = model
        self.provenance = model.provenance
        self.reviewed: frozenset[str] = model.ask(attrgetter("reviewed"))
        self.batch_size: int = model.ask(attrgetter("batch_size"))
        self.headings: Headings = model.ask(attrgetter("headings"))
        self._labels: dict[str, tuple[str, str]] = model.ask(_labels)

    def label_of(self, subject: str) -> tuple[str, str] | None:
        return self._labels.get(subject_key(subject))

    def label_language(self, iri: str) -> str:
        return self._labels[subject_key(iri)][1]

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        return self._model.stream(Indexer.index, records, self.batch_size)


@contextmanager
def indexer_on(address: str, settings: Settings) -> Iterator[ClusterIndexer]:
    with on_cluster(address, replace(settings, store=StoreFolder(settings.store).path).open) as model:
        yield ClusterIndexer(model)


def _labels(indexer: Indexer) -> dict[str, tuple[str, str]]:
    subjects = indexer.subjects
    return {key: subjects.label(number, indexer.language) for key, number in subjects.numbers.items()}
