"""Class numbers: a notation behind the code of its classification, `(ddc)595.7`, or alone."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from kgtool.formats.records.marc_fields import Field
from kgtool.formats.records.subject_systems import address

#: MARC's code for a classification that has none.
OTHER = "z"
#: Classifications with fields of their own. Any other has 084, and its code in `$2`.
_CODES = {"080": "udc", "082": "ddc", "083": "ddc"}
CLASS_TAGS = (*_CODES, "084")
#: By how their IRIs start.
_BASES = {
    "dewey.info/": "ddc",
    "id.oclc.org/worldcat/ddc/": "ddc",
    "udcdata.info/": "udc",
    "urn.fi/URN:NBN:fi:au:ykl:": "ykl",
    "rvk.uni-regensburg.de/": "rvk",
    "uri.gbv.de/terminology/bk/": "bkl",
    "msc2020.org/": "msc",
}
KNOWN_CODES = frozenset(_BASES.values())
_CODED = re.compile(r"\(([a-z][\w-]*)\)(.+)")
_IN_REPOSITORY = re.compile(rf"(?i)(?:info:eu-repo/classification/)?({'|'.join(KNOWN_CODES)})[:/] ?(\S.*)")


def class_number(code: str, notation: str) -> str:
    if code == "ddc":
        # Marks show where a number may be cut, and a caption may follow it.
        notation = re.sub(r"[/'’\[\]]", "", notation).strip().partition(" ")[0]
    return f"({code}){notation}" if code and notation else notation


def in_repository(subject: str) -> str | None:
    """From a `dc:subject` such as `ddc:595`."""
    found = _IN_REPOSITORY.fullmatch(subject)
    return class_number(found[1].lower(), found[2]) if found else None


def in_field(field: Field) -> list[str]:
    # An 083 with `$z` holds a number of an auxiliary table.
    if field.tag not in CLASS_TAGS or field.all("z"):
        return []
    code = _CODES.get(field.tag) or "".join(field.all("2")[:1]).lower().partition("/")[0] or OTHER
    return [class_number(code, notation) for notation in field.all("a")]


def class_field(code: str, notation: str) -> Field:
    if code == "ddc":
        return Field("082", "04", [("a", notation)])
    if code == "udc":
        return Field("080", "  ", [("a", notation)])
    return Field("084", "  ", [("a", notation), ("2", code)])


def classification_of(iri: str) -> str:
    return next((code for base, code in _BASES.items() if address(iri).startswith(base)), "")


@dataclass(frozen=True)
class Classification:
    #: Empty for a vocabulary that is not known to be a classification.
    code: str
    #: By IRI.
    notations: Mapping[str, str]
    #: Whether these are all of its classes, so that a longer number belongs to the nearest above it.
    is_whole: bool = True

    def own(self, numbers: tuple[str, ...]) -> Iterator[str]:
        """The notations of those numbers that are of this classification."""
        for number in numbers if self.notations else ():
            if not (coded := _CODED.fullmatch(number)):
                yield number
            elif coded[1] == self.code:
                yield coded[2]

    def find(self, notation: str) -> str | None:
        candidates = [_key(notation)]
        if self.is_whole and (decimal := re.fullmatch(r"(\d+)(?:\.\d+)*", candidates[0])):
            candidates += [decimal[0][:end] for end in range(len(decimal[0]) - 1, len(decimal[1]) - 1, -1)]
            if self.code == "ddc":
                # A spreadsheet makes 4 of 004.
                candidates = [each.zfill(len(each) + 3 - len(decimal[1])) for each in candidates]
                candidates += [candidates[-1][:end].ljust(3, "0") for end in (2, 1)]
        return next((self._iris[each] for each in candidates if each in self._iris), None)

    @cached_property
    def _iris(self) -> dict[str, str]:
        return {_key(notation): iri for iri, notation in self.notations.items()}


def _key(notation: str) -> str:
    """A spreadsheet may have written it as a number, with a decimal comma."""
    return re.sub(r"\A(\d+),(\d+)\Z", r"\1.\2", "".join(unicodedata.normalize("NFKC", notation).split()))
