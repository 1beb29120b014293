"""Records in simple Dublin Core, as repositories give them through OAI-PMH."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.class_numbers import in_repository
from kgtool.formats.records.record import Record
from kgtool.formats.xml_stream import discard, local_name, xml_events

_READ = {"title", "description", "abstract", "language", "type", "subject", "identifier"}
#: By a part of the names that DRIVER, DINI, DSpace and EPrints have for them.
_TYPES = {
    "Thesis": "thesis|dissertation",
    "Conference": "conference",
    "Report": "report|working ?paper",
    "Article": "article|preprint",
    "Book": "book|monograph",
}


def read_dublin_core(path: Path, left_out: Repairs) -> Iterator[Record]:
    """A record's id is that of its OAI header, or else its first `dc:identifier`."""
    identifier = ""
    for _, element in xml_events(path, "end"):
        if (name := local_name(element)) == "header":
            identifier = (element.findtext("{*}identifier") or "").strip()
            if element.get("status") == "deleted":
                left_out.note("Deleted records left out", identifier)
        elif name == "dc" and not any(local_name(each) == "about" for each in element.iterancestors()):
            yield _record(element, identifier, left_out)
            identifier = ""
            discard(element)
        elif name == "resumptionToken" and (element.text or "").strip():
            left_out.note("Answers of OAI-PMH that hold only a part of their list", path.name)


def _record(element: Any, identifier: str, left_out: Repairs) -> Record:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for child in element:
        if (name := local_name(child)) not in _READ:
            left_out.name("Dublin Core elements not read", name)
        elif (text := " ".join("".join(child.itertext()).split())) and text not in values[name]:
            values[name].append(text)
    types = " ".join(values["type"]).lower()
    subjects = [each.strip() for text in values["subject"] for each in text.split(";")]
    return Record(
        title=" = ".join(values["title"]),
        abstract="\n".join(values["abstract"] + values["description"]),
        language="".join(values["language"][:1]).rpartition("/")[2],
        type=next((kind for kind, names in _TYPES.items() if re.search(names, types)), ""),
        subjects=tuple(each for each in subjects if not in_repository(each)),
        class_numbers=tuple(filter(None, map(in_repository, subjects))),
        identifier=identifier or "".join(values["identifier"][:1]),
    )
