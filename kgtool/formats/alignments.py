"""The Alignment API's format, in which OAEI publishes its references. It is seldom valid RDF."""

from collections.abc import Iterator
from pathlib import Path

from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import score_in
from kgtool.formats.schemes import Conversion
from kgtool.formats.xml_stream import discard, xml_events
from kgtool.namespaces import RDF, SKOS

_RELATIONS = {"=": SKOS.exactMatch, "<": SKOS.broadMatch, ">": SKOS.narrowMatch, "~": SKOS.relatedMatch}


def read_alignment(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    return "OAEI alignment", (triple for triple, _ in alignment_rows(path, conversion))


def alignment_rows(path: Path, conversion: Conversion) -> Iterator[tuple[Triple, float | None]]:
    """Each cell with its measure."""
    for _, cell in xml_events(path, "end", tag="{*}Cell"):
        ends = [each.get(f"{{{RDF.iri}}}resource") for n in "12" for each in cell.iterfind(f"{{*}}entity{n}")]
        relation, line = _RELATIONS.get(cell.findtext("{*}relation", "=").strip()), cell.sourceline
        if relation and len(ends) == 2 and all(ends):
            try:
                triple = Triple(NamedNode(ends[0].strip()), relation, NamedNode(ends[1].strip()))
            except ValueError as error:
                raise InputError(path, f"an entity is not an IRI ({error})", line=line) from error
            yield triple, score_in(cell.findtext("{*}measure", "").strip(), path, line)
        else:
            conversion.repairs.note("Cells left out, which are no plain mappings", f"line {line}")
        discard(cell)
