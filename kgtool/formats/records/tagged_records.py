"""Records whose lines start with a tag: RIS, Web of Science's plain text, and PubMed's MEDLINE format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.cells import visible
from kgtool.formats.files import read_text
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.record import Record

#: By the tag that starts a record: the form of a tagged line, and each part's tags, the preferred one first.
_DIALECTS = {
    "TY": (
        r"([A-Z][A-Z\d])\s{1,2}[-–—](?:\s|\Z)(.*)",
        {"title": "TI T1", "abstract": "AB N2", "identifier": "ID AN DO", "subjects": "KW", "type": "TY"},
    ),
    "PT": (
        r"([A-Z][A-Z\d])(?:\s|\Z)(.*)",
        {"title": "TI", "abstract": "AB", "identifier": "UT DI", "subjects": "DE", "type": "PT"},
    ),
    "PMID": (
        r"([A-Z]{2,4})\s{0,2}[-–—](?:\s|\Z)(.*)",
        {"title": "TI BTI", "abstract": "AB", "identifier": "PMID", "subjects": "MH OT"},
    ),
}
_FIRST = re.compile(r"^(?:(TY) {1,2}- |(PMID)- |(PT) [A-Z]\s*$)", re.MULTILINE)
_TYPES = {
    **dict.fromkeys(["JOUR", "EJOUR", "J"], "Article"),
    **dict.fromkeys(["BOOK", "EBOOK", "EDBOOK", "B"], "Book"),
    **dict.fromkeys(["CONF", "CPAPER", "C"], "Conference"),
    **{"RPRT": "Report", "THES": "Thesis"},
}


def read_tagged_records(path: Path, left_out: Repairs) -> Iterator[Record]:
    text = visible(read_text(path))
    if not (start := _FIRST.search(text)):
        raise InputError(path, "no record starts with RIS's TY, Web of Science's PT or PubMed's PMID")
    first = start[start.lastindex or 0]
    form, parts = _DIALECTS[first]
    for tagged in _tagged(text[start.start() :], re.compile(form), first):
        values = {
            part: next((tagged.pop(tag) for tag in tags.split() if any(tagged.get(tag, ()))), [])
            for part, tags in (parts | {"language": "LA"}).items()
        }
        for tag in tagged:
            left_out.name("Tags not read", tag)
        keywords = (
            each
            for value in values["subjects"]
            for each in re.split("[;\n]" if first == "TY" else ";", value)
        )
        yield Record(
            title=" ".join(" ".join(values["title"]).split()),
            abstract="\n".join(" ".join(each.split()) for each in values["abstract"]),
            language="".join(values["language"][:1]),
            type=_TYPES.get("".join(values.get("type", ())).strip(), ""),
            # MEDLINE stars a main topic, and puts qualifiers behind slashes.
            subjects=tuple(
                " ".join((each.replace("*", "").replace("/", "--") if first == "PMID" else each).split())
                for each in keywords
            ),
            identifier="".join(values["identifier"][:1]),
        )


def _tagged(text: str, form: re.Pattern[str], first: str) -> Iterator[dict[str, list[str]]]:
    """Each record's values by tag. A line without a tag goes on with the value before it."""
    record: defaultdict[str, list[str]] = defaultdict(list)
    tag = ""
    for line in text.split("\n"):
        if found := form.fullmatch(line):
            tag = found[1]
            if tag in (first, "ER", "EF") and record:
                yield record
                record = defaultdict(list)
            if tag == first or record:
                record[tag].append(found[2])
        elif record and line.strip():
            record[tag][-1] += "\n" + line.strip()
    if record:
        yield record
