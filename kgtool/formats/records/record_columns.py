"""The columns of a table of records, as Annif, reference managers, databases and repositories name them."""

import re
from collections import defaultdict
from dataclasses import replace

from kgtool.formats.input_file import data_of
from kgtool.formats.records.class_numbers import KNOWN_CODES
from kgtool.formats.tables import Table, TableFile, header_key

#: Of two headers for one part, the first listed wins.
_HEADERS = {
    "identifier": "document id, id, identifier, record id, ppn, idn, mms id, key, eid, ut unique wos id, "
    "pmid, uri, iri, identifier uri, doi",
    "title": "title, titel, haupttitel, article title, document title, titre",
    "subtitle": "subtitle, untertitel",
    "abstract": "text, abstract, abstract note, description abstract, summary, description, "
    "zusammenfassung, beschreibung, résumé",
    "language": "language, lang, language iso, language of original document, sprache",
    "type": "item type, type, record type, document type, typ",
    "subjects": "subject uris, subject uri, subject ids, subject id, gnd, gnd ids, gnd id, subjects, "
    "subject, subject headings, subject heading, schlagwörter, schlagworte, schlagwort, mesh terms, "
    "index keywords, keywords, keyword, author keywords, manual tags",
    "class": "notation, notations, class number, class numbers, classification, klassifikation",
    **{f"class {code}": f"{code}, subject {code}" + ", dewey" * (code == "ddc") for code in KNOWN_CODES},
}
_RANKS = {
    header_key(header): (part, rank)
    for part, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split(", "))
}
#: Its `ID` is no id, but keywords.
_WEB_OF_SCIENCE = {
    "TI": "title",
    "AB": "abstract",
    "UT": "identifier",
    "LA": "language",
    "DT": "type",
    "DE": "subjects",
}
# Dublin Core's prefix, and a language or a number: `dc.title[en]`, `Abstract (de)`, `subject 2`.
_DECORATED = re.compile(
    r"(?:dc(?:terms)?[.:_ ])?(.+?)(?:\[[\w-]*\]| ?[(@][a-z]{2}(?:-\w+)?\)?"
    r"|[ _](?!id|no|nr)[a-z]{2}|[ _.#-]*\d+)?",
    re.IGNORECASE,
)
_SEVERAL = ("title", "abstract", "subjects", "class")


def record_table(file: TableFile) -> Table | None:
    """Its columns are named `part#place`, since several may hold one part, in other languages or numbered."""
    # The lone column of a data frame goes by this name, whatever its own.
    if data_of(file.path) and (file.text or "").startswith("term\n"):
        return file.find(lambda header: "abstract#0" if header == "term" else None, bool)
    table = file.find(
        lambda header: tag if (tag := header.upper()) in ("PT", *_WEB_OF_SCIENCE) else None,
        {"PT", "TI"}.issubset,
    )
    if table:
        columns = {f"{_WEB_OF_SCIENCE[tag]}#{at}": at for tag, at in table.columns.items() if tag != "PT"}
        return replace(table, columns=columns)
    table = file.find(
        lambda header: header if _rank(header) else None,
        lambda headers: any((rank := _rank(each)) and rank[0] in ("title", "abstract") for each in headers),
    )
    if table is None:
        return None
    ranked: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for header, at in table.columns.items():
        if rank := _rank(header):
            ranked[rank[0]].append((rank[1], at))
    columns = {
        f"{part}#{at}": at
        for part, found in ranked.items()
        for rank, at in found
        if rank == min(found)[0] and (part.startswith(_SEVERAL) or at == min(found)[1])
    }
    return replace(table, columns=columns)


def _rank(header: str) -> tuple[str, int] | None:
    if len(header) > 80 or not (found := _DECORATED.fullmatch(header)):
        return None
    # DSpace names a subject's vocabulary: `dc.subject.lcsh`.
    base = "subject" if header.lower().startswith("dc.subject") else found[1]
    is_class = found[1].lower().removeprefix("subject.") in KNOWN_CODES
    return _RANKS.get(header_key(header)) or _RANKS.get(header_key(found[1] if is_class else base))
