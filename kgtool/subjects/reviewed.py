"""What review adds to the next training: the subjects that were accepted or retracted in a store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from kgtool.formats.records.record import Record, records_from, subject_key, text_digest
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import DCTERMS
from kgtool.store.decisions import DecisionLog
from kgtool.store.folder import StoreFolder
from kgtool.subjects.vocabulary import Vocabulary


@dataclass(frozen=True)
class Reviewed:
    #: Without the subjects that it came with, which may be somebody's test data.
    record: Record
    source: str
    #: Whether each subject was added or taken away, by its key.
    verdicts: dict[str, bool]

    def applied_to(self, record: Record) -> Record:
        standing = dict.fromkeys(map(subject_key, record.subjects), True) | self.verdicts
        return replace(record, subjects=tuple(key for key, stands in standing.items() if stands))


#: By IRI and text, since two files may both have a record 1.
Review = dict[tuple[str, str], Reviewed]


def read_review(folder: StoreFolder, vocabulary: Vocabulary) -> Review:
    """The records, in any source of the store, that have accepted changes to subjects of this vocabulary."""
    found: Review = {}
    if not folder.exists():
        return found
    with folder.read() as snapshot:
        targets = {decision.target for decision in DecisionLog.of(snapshot).in_force.values()}
        for entry in snapshot.catalogue.entries.values():
            if entry.content != "records" or entry.name not in targets:
                continue
            source = OpenGraph(entry.name, snapshot)
            verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
            for decision, stands in source.verdicts():
                record, predicate, subject = decision.change.lead
                is_known = predicate == DCTERMS.subject and vocabulary.number(subject.value) is not None
                if is_known and decision.action != "reject":
                    verdicts[record.value][subject_key(subject.value)] = stands
            for record in records_from(source.written()):
                if record.iri in verdicts:
                    bare = Reviewed(replace(record, subjects=()), entry.name, {})
                    found.setdefault(_identity(record), bare).verdicts.update(verdicts[record.iri])
    return found


def with_review(records: Iterable[Record], review: Review) -> Iterator[tuple[Record, str]]:
    """The records and then the other reviewed ones, each beside the source in which it was reviewed."""
    waiting = dict(review)
    for record in records:
        reviewed = waiting.pop(_identity(record), None) if waiting else None
        yield (reviewed.applied_to(record), reviewed.source) if reviewed else (record, "")
    yield from ((each.applied_to(each.record), each.source) for each in waiting.values())


def without_retracted(records: Iterable[Record], review: Review) -> Iterator[Record]:
    """For a model that cannot remember which records it learnt in review, and so gains none from it."""
    for record in records:
        verdicts = found.verdicts if review and (found := review.get(_identity(record))) else {}
        yield replace(
            record, subjects=tuple(s for s in record.subjects if verdicts.get(subject_key(s), True))
        )


def _identity(record: Record) -> tuple[str, str]:
    return record.iri, text_digest(record)
