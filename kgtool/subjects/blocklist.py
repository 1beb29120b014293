"""The concepts that a library never wants suggested."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.files import read_text
from kgtool.formats.records.record import subject_key, subject_term
from kgtool.graphs.inputs import PathLike, one_or_more
from kgtool.subjects.vocabulary import Subjects
from kgtool.terms import folded


def blocked_iris(block: PathLike | Iterable[PathLike], subjects: Subjects) -> list[str]:
    """Each item is an IRI, a GND id, a preferred label, or a file with one of those starting each line.

    What names no subject is an error, since a typing mistake would let the concept through.
    """
    found: set[str] = set()
    by_label: dict[str, list[str]] = {}
    for item in _items(one_or_more(block)):
        if (number := subjects.numbers.get(subject_key(subject_term(item).value))) is not None:
            found.add(subjects.iris[number])
            continue
        if not by_label:
            for labels in subjects.labels.values():
                for iri, label in zip(subjects.iris, labels, strict=True):
                    by_label.setdefault(folded(label), []).append(iri)
        if folded(item) not in by_label:
            raise KgtoolError(
                f"Cannot block {item!r}: it is no file, and no live subject has that IRI or label."
            )
        found.update(by_label[folded(item)])
    return sorted(found)


def _items(block: Iterable[PathLike]) -> Iterator[str]:
    for item in block:
        lines = read_text(Path(item)).splitlines() if Path(item).is_file() else [str(item)]
        starts = (visible(line.lstrip().partition("\t")[0]) for line in lines)
        yield from (start for start in starts if start and not start.startswith("#"))
