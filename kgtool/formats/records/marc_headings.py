"""A concept's label as a MARC heading: its tag, first indicator and subfields."""

import re
from collections.abc import Callable

from kgtool.formats.records.marc_fields import Field
from kgtool.formats.records.places import is_place
from kgtool.formats.records.subject_systems import system_of
from kgtool.namespaces import Namespace

#: The Library of Congress's property for a heading in this form: `151  $aBerlin`.
MARC_KEY = Namespace("http://id.loc.gov/ontologies/bflc/").marcKey
PERSON, BODY, MEETING, WORK, PERIOD, TOPIC, PLACE, GENRE = (
    "600",
    "610",
    "611",
    "630",
    "648",
    "650",
    "651",
    "655",
)
#: By the last word of a class or scheme of the GND, MADS, FAST, MeSH, YSO, Getty or schema.org.
TAGS = {
    name: tag
    for tag, names in {
        PERSON: "Person DifferentiatedPerson UndifferentiatedPerson CollectivePseudonym Pseudonym Gods "
        "Spirits LiteraryOrLegendaryCharacter RoyalOrMemberOfARoyalHouse Family PersonalName FamilyName "
        "facet-Personal",
        BODY: "CorporateBody Company FictiveCorporateBody MusicalCorporateBody OrganOfCorporateBody "
        "ProjectOrProgram ReligiousAdministrativeUnit ReligiousCorporateBody CorporateName Organization "
        "facet-Corporate",
        MEETING: "ConferenceOrEvent SeriesOfConferenceOrEvent ConferenceName facet-Meeting",
        WORK: "Work CollectiveManuscript Expression Manuscript MusicalWork VersionOfAMusicalWork Title "
        "facet-Title",
        "647": "facet-Event",
        PERIOD: "Temporal facet-Chronological",
        PLACE: "PlaceOrGeographicName AdministrativeUnit BuildingOrMemorial Country FictivePlace "
        "ExtraterrestrialTerritory MemberState NameOfSmallGeographicUnitLyingWithinAnotherGeographicUnit "
        "NaturalGeographicUnit ReligiousTerritory TerritorialCorporateBodyOrAdministrativeUnit "
        "WayBorderOrLine Geographic HierarchicalGeographic GeographicalDescriptor Place places "
        "facet-Geographic",
        GENRE: "GenreForm PublicationType facet-FormGenre",
    }.items()
    for name in names.split()
}
_SUBDIVIDED = re.compile(r" ?-- ?")
_QUALIFIED = re.compile(r"([^<>]+?)(?: <([^<>]+)>)?")
_BRACKETED = re.compile(r"(.+?) \(([^()]+)\)")
_DATES = re.compile(r"(.+?,) ((?:[a-z]+\.? )*-?\d{3,4}\??(?:-.*)?)")
_PERIOD = re.compile(r"(?:To |Early works to )?\d.*|.+, (?:ca\. )?\d{3,4}(?:-\d*)?")
_FORMS = re.compile(
    r"(?:Juvenile )?(?i:fiction|literature|poetry|drama)|Abstracts|Atlases|Bibliography|Biography"
    r"|Case studies|Catalogs|Congresses|Correspondence|Diaries|Dictionaries|Directories|Early works to 1800"
    r"|Exhibitions|Guidebooks|Handbooks, manuals, etc\.?|Indexes|Interviews|Maps|Periodicals"
    r"|Pictorial works|Encyclopedias|Popular works|Problems, exercises, etc\.?|Sources|Statistics"
    r"|Terminology|Textbooks"
)


def heading_field(
    iri: str,
    label: str,
    *,
    tag: str | None = None,
    tag_of_label: Callable[[str], str | None] = lambda _: None,
    marks_qualifiers: bool = False,
) -> Field:
    """Without subfields where the label cannot be cut into them for certain.

    `marks_qualifiers` says that a GND label without brackets has no qualifier.
    """
    system = system_of(iri)
    code, (main, *parts) = system.code if system else "", _SUBDIVIDED.split(label)
    in_english = code in ("lcsh", "cyac", "fast", "mesh")

    def tag_of(text: str) -> str | None:
        return tag_of_label(text) or (PLACE if in_english and is_place(text) else None)

    tag = tag or (tag_of(main) if parts or in_english else None) or (system.tag if system else TOPIC)
    if code == "gnd":
        subfields = [] if tag == WORK else _gnd_subfields(label, tag, marks_qualifiers)
    elif not main or not all(parts):
        subfields = [("a", label)]
    else:
        dated = _DATES.fullmatch(main) if tag == PERSON else None
        subfields = [("a", dated[1]), ("d", dated[2])] if dated else [("a", main)]
        for part in parts:
            # What follows a place and is no known topic is a place within it, as in FAST's `France--Paris`.
            kind = tag_of(part) or (PLACE if (code, tag) == ("fast", PLACE) else "")
            kind = GENRE if _FORMS.fullmatch(part) else PERIOD if _PERIOD.fullmatch(part) else kind
            subfields.append(({GENRE: "v", PERIOD: "y", PLACE: "z"}.get(kind, "x"), part))
    first = {PERSON: "1" if "," in label.split(" <")[0] else "0", BODY: "2", MEETING: "2", WORK: "0"}
    return Field(tag, first.get(tag, " ") + " ", subfields)


def _gnd_subfields(label: str, tag: str, marks_qualifiers: bool) -> list[tuple[str, str]]:
    """From `Bank <Möbel>`, as the GND's RDF has it, or `Bank (Möbel)`. Its JSON has `Bank Möbel`."""
    subfields: list[tuple[str, str]] = []
    for part in label.split(" / "):
        found = (None if "<" in label else _BRACKETED.fullmatch(part)) or _QUALIFIED.fullmatch(part)
        if not found or ("<" not in label and " (" in found[1]):
            return []
        if " " in part and not found[2] and not marks_qualifiers:
            return []
        subfields.append(("x" if subfields else "a", found[1]))
        subfields += [("c" if tag == PERSON else "g", found[2])] if found[2] else []
    return subfields


def marc_key(field: Field) -> str:
    subfields = (f"${code}{text.replace('$', '{dollar}')}" for code, text in field.subfields)
    return field.tag + field.indicators + "".join(subfields)


def from_marc_key(key: str) -> Field | None:
    """As a subject or class field, also from an authority's 1XX."""
    found = re.fullmatch(r"(?:08[024]|[16](00|1[01]|30|4[78]|5[015]))([^$]{0,2})((?:\$[a-z2][^$]+)*)", key)
    if not found:
        return None
    subfields = [(part[0], part[1:].replace("{dollar}", "$")) for part in found[3].split("$")[1:]]
    indicators = found[2].replace("#", " ").ljust(2)
    if not found[1]:
        return Field(key[:3], indicators, subfields)
    # A title's non-filing characters are in an authority's second indicator, and in a subject's first.
    return Field("6" + found[1], indicators[key[:3] == "130"] + " ", subfields)
