"""The records that a language model may learn from or imitate."""

from collections.abc import Iterable
from typing import NamedTuple

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record
from kgtool.subjects.vocabulary import Vocabulary


class Example(NamedTuple):
    record: Record
    #: Its live subjects' numbers, in the record's order.
    subjects: list[int]


def examples_from(records: Iterable[Record], vocabulary: Vocabulary) -> list[Example]:
    numbered = (
        Example(record, [n for n in dict.fromkeys(map(vocabulary.number, record.subjects)) if n is not None])
        for record in records
        if record.title or record.abstract
    )
    if examples := [example for example in numbered if example.subjects]:
        return examples
    raise KgtoolError("No record has both text and a subject of this vocabulary.")
