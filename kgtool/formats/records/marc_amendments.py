"""Which fields a record gains for its accepted subjects, and which it loses for the retracted ones."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kgtool.formats.cells import visible
from kgtool.formats.records.class_numbers import CLASS_TAGS, class_field, in_field
from kgtool.formats.records.marc_fields import CHAIN, SOURCES, Field, heading_key
from kgtool.formats.records.marc_records import PARTLY_BY_MACHINE, MarcRecord
from kgtool.formats.records.subject_systems import address, control_number, system_of

PROVENANCE = "883"
_NOT_IN_MARC = re.compile("[\x00-\x1f\ufffe\uffff]")
_INDICATORS = {code: indicator for indicator, code in SOURCES.items()}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Heading:
    iri: str
    label: str
    #: The program, and the day of the decision as yyyymmdd.
    process: str
    day: str
    score: float | None
    #: The IRI of the prediction that was accepted.
    prediction: str
    #: How much of it was a machine's doing, as the 883's first indicator.
    method: str = PARTLY_BY_MACHINE


@dataclass(frozen=True)
class Amendment:
    added: Sequence[Field] = ()
    #: Places among the record's data fields.
    removed: Collection[int] = ()
    #: New indicators, by the same places.
    renumbered: Mapping[int, str] = field(default_factory=dict)


def retraction(record: MarcRecord, subjects: Collection[str]) -> Amendment:
    """Takes out the headings that name only these, and each 883 that speaks only of those headings."""
    keys, fields = set(map(address, subjects)), dict(enumerate(record.fields))
    gone = set()
    for place, each in fields.items():
        own = {address(visible(subject)) for subject in each.subjects()} if each.is_subject else set()
        if own and own <= keys:
            gone.add(place)
        elif own & keys:
            log.warning(
                "Record %s keeps a %s that joins the retracted %s to other subjects. Edit it by hand.",
                record.control.get("001", "without a number"),
                each.tag,
                min(subject for subject in subjects if address(subject) in own),
            )
    renumbered = {}
    if any(fields[place].tag == CHAIN for place in gone):
        renumbered = dict(_chains(record, gone))
        gone |= {place for place, each in fields.items() if each.tag == CHAIN and place not in renumbered}
    kept = (each for place, each in fields.items() if place not in gone and each.tag != PROVENANCE)
    cut = {link for place in gone for link in fields[place].links()}
    cut -= {link for each in kept for link in each.links()}
    gone |= {
        place for place, each in fields.items() if each.tag == PROVENANCE and set() < each.links() <= cut
    }
    changed = {place: new for place, new in renumbered.items() if new != fields[place].indicators}
    return Amendment(removed=gone, renumbered=changed)


def _chains(record: MarcRecord, gone: Collection[int]) -> Iterator[tuple[int, str]]:
    """The 689s that stay, numbered without gaps. A chain's closing field goes with its last heading."""
    chains: defaultdict[str, list[int]] = defaultdict(list)
    for place, each in enumerate(record.fields):
        if each.tag == CHAIN and place not in gone:
            chains[each.indicators[:1]].append(place)
    left = [chain for chain in chains.values() if any(record.fields[at].subjects() for at in chain)]
    for number, chain in enumerate(left):
        position = 0
        for place in chain:
            first, second = record.fields[place].indicators[:1], record.fields[place].indicators[1:]
            if second.isdecimal():
                second, position = str(min(position, 9)), position + 1
            yield place, (str(number) if first.isdecimal() else first) + second


def new_fields(
    record: MarcRecord, headings: Sequence[Heading], forms: Mapping[str, Field], source_code: str | None
) -> list[Field]:
    """A subject field and an 883 for each heading that the record lacks, tied by an unused link number.

    `forms` has each heading's tag and name, by its IRI.
    """
    present = [each for each in record.fields if each.is_subject]
    numbers = {number for each in record.fields for number in in_field(each)}
    link = max(
        (int(n) for each in record.fields for n in each.links() if n.isdecimal() and len(n) < 6), default=0
    )
    fields = []
    for heading in headings:
        if (form := forms[heading.iri]).tag in CLASS_TAGS:
            new = _class_field(heading.iri, form, source_code)
            if numbers.issuperset(in_field(new)):
                continue
        else:
            new = _subject_field(heading.iri, form, source_code)
            if any(_names(each, heading, new) for each in present):
                continue
            present.append(new)
        link += 1
        tie = "8", f"{link}\\p"
        confidence = [] if heading.score is None else [("c", f"{heading.score:.3f}")]
        provenance = [("a", heading.process), *confidence, ("d", heading.day), ("u", heading.prediction)]
        fields.append(new._replace(subfields=[tie, *new.subfields]))
        fields.append(
            Field(PROVENANCE, heading.method + " ", [tie, *(each for each in provenance if each[1])])
        )
    return sorted(fields, key=lambda each: each.tag)


def _class_field(iri: str, form: Field, source_code: str | None) -> Field:
    if source_code:
        form = class_field(source_code, form.all("a")[0])
    subfields = [(code, _NOT_IN_MARC.sub(" ", text)) for code, text in form.subfields]
    # An IRI that kgtool made up means nothing to a catalogue.
    subfields[1:1] = [("0", iri)] * iri.startswith("http")
    return form._replace(subfields=subfields)


def _subject_field(iri: str, form: Field, source_code: str | None) -> Field:
    own = "".join(form.all("2")) or (system.code if (system := system_of(iri)) else "")
    source = own if own == "gnd" else source_code or own
    subfields = [(code, _NOT_IN_MARC.sub(" ", text)) for code, text in form.subfields if code != "2"]
    subfields += [("0", each) for each in (control_number(iri), iri) if each]
    indicator = _INDICATORS.get(source, "7") if source else "4"
    return Field(form.tag, form.indicators[0] + indicator, subfields + [("2", source)] * (indicator == "7"))


def _names(old: Field, heading: Heading, new: Field) -> bool:
    """Whether a field has the subject already: by id, or by text if it is not of another vocabulary."""
    cited = old.iris()
    if address(heading.iri) in map(address, cited):
        return True
    if (new.source and old.source != new.source) or any(
        system_of(each) == system_of(heading.iri) for each in cited
    ):
        return False
    texts = old.subjects() if not cited else [old.heading()]
    return bool({*map(heading_key, texts)} & {heading_key(new.heading()), heading_key(heading.label)} - {""})
