"""An RDF file as part of a source: as written, unless it is IEEE's or the GND's own dialect."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from pyoxigraph import RdfFormat, Triple

from kgtool.errors import InputError
from kgtool.formats import gnd, ieee
from kgtool.formats.files import head, holds_any
from kgtool.formats.known_formats import format_of
from kgtool.formats.language_tags import unusual_spellings
from kgtool.formats.rdf_reader import RdfFile
from kgtool.formats.schemes import Conversion

_IEEE_MARK, _GND_MARK = b"ieee-thesaurus.org", b"preferredName"


def read_rdf(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    found = format_of(path)
    syntax = (found and RdfFormat.from_extension(found.suffixes[0][1:])) or RdfFormat.TURTLE
    if syntax == RdfFormat.RDF_XML and b"<Ontology" in head(path) and b"ontologyIRI=" in head(path):
        raise InputError(path, "this is OWL/XML, which is not RDF", remedy="Save it as RDF/XML or Turtle.")
    blanks, context = f"f{conversion.files.index(path)}b", conversion.context
    file = RdfFile(path, syntax, conversion.repairs, blanks, conversion.base, context, conversion.prefixes)
    # A dialect is told from all triples, so that their order has no effect. Most files lack its very name.
    texts = [path, *([context] if context else [])]
    rest: Iterable[Triple] = file.triples()
    if holds_any(texts, _IEEE_MARK) and ieee.is_ieee_rdf(rest := list(rest)):
        return "IEEE Thesaurus RDF", ieee.ieee_rdf_triples(rest, conversion)
    if holds_any(texts, _GND_MARK) and gnd.is_gnd_rdf(file.triples()):
        return "GND RDF", gnd.gnd_rdf_triples(rest, conversion)
    first = next(rest := iter(rest), None)
    if first is None and syntax == RdfFormat.JSON_LD:
        cause = "this JSON holds no JSON-LD statements, and is not a list of GND subjects"
        raise InputError(path, cause, remedy="If it needs a context, name one with --context FILE.")
    conversion.language_tags.update(unusual_spellings(path, syntax))
    return syntax.name, chain([first] if first else [], rest)
