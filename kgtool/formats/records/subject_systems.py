"""The vocabularies that catalogues know by a code, and the ways in which MARC cites their concepts."""

import re
from functools import lru_cache
from typing import NamedTuple

from kgtool.formats.gnd import gnd_node
from kgtool.namespaces import GND


class System(NamedTuple):
    #: Among MARC's subject source codes.
    code: str
    #: How its IRIs start.
    base: str
    #: That of its headings, where it has only one.
    language: str = ""
    #: The field of a concept whose kind the vocabulary does not state.
    tag: str = "650"


_LOC, _FAST, _MESH = (
    "http://id.loc.gov/authorities/",
    "http://id.worldcat.org/fast/",
    "http://id.nlm.nih.gov/mesh/",
)
_STW = "http://zbw.eu/stw/descriptor/"
_SYSTEMS = (
    System("gnd", GND, "de"),
    System("lcsh", _LOC + "subjects/", "en"),
    System("lcsh", _LOC + "names/", "en"),
    System("lcsh", _LOC + "sh", "en"),
    System("cyac", _LOC + "childrensSubjects/", "en"),
    System("lcgft", _LOC + "genreForms/", "en", "655"),
    System("fast", _FAST, "en"),
    System("mesh", _MESH, "en"),
    System("nal", "https://lod.nal.usda.gov/nalt/", "en"),
    System("stw", _STW),
    System("yso", "http://www.yso.fi/onto/yso/"),
    System("aat", "http://vocab.getty.edu/aat/"),
    System("tgn", "http://vocab.getty.edu/tgn/", tag="651"),
    System("agrovoc", "http://aims.fao.org/aos/agrovoc/"),
    System("eurovoc", "http://eurovoc.europa.eu/"),
    System("unescot", "http://vocabularies.unesco.org/thesaurus/"),
    System("homoit", "https://homosaurus.org/"),
)
#: A control number, and the IRI that it stands for.
_NUMBERS = [
    (re.compile(pattern, re.IGNORECASE), iri)
    for pattern, iri in (
        (r"(?:\(OCoLC\))?fst0*(\d+)", _FAST + r"\1"),
        (r"(?:\(FAST\)|https?://id\.worldcat\.org/fast/)(?:fst)?0*(\d+)/?", _FAST + r"\1"),
        # A qualifier's id may follow the descriptor's.
        (r"(?:\(DNLM\)|https?://id\.nlm\.nih\.gov/mesh/)([CD]\d{6,9})Q\d{6,9}", _MESH + r"\1"),
        (r"\(DNLM\)([CD]\d{6,9})", _MESH + r"\1"),
        (r"(?:\(DLC\))?(sh\d{8,10})", _LOC + r"subjects/\1"),
        (r"\(DLC\)(sj\d{8,10})", _LOC + r"childrensSubjects/\1"),
        (r"\(DLC\)(gf\d{8,10})", _LOC + r"genreForms/\1"),
        (r"\(DLC\)(n[a-z]?\d{8,10})", _LOC + r"names/\1"),
        (r"\(DE-(?:2867|STW)\)(\d+-\d)", _STW + r"\1"),
    )
]
_IRI = re.compile(r"(?:\(uri\))?((?:https?://|urn:)\S+?)\.?", re.IGNORECASE)


@lru_cache(maxsize=2**16)
def cited_iri(text: str) -> str | None:
    """The IRI that a `$0` or `$1` means. None for a catalogue's own number."""
    text = "".join(text.split())
    text = found[1] if (found := _IRI.fullmatch(text)) else text.removesuffix(".")
    if node := gnd_node(text):
        return node.value
    for pattern, iri in _NUMBERS:
        if number := pattern.fullmatch(text):
            return number.expand(iri)
    return text if found else None


def control_number(iri: str) -> str | None:
    """As catalogues write it beside the IRI."""
    key = address(iri)
    if key.startswith(address(GND)):
        return "(DE-588)" + key.rpartition("/")[2]
    if found := re.fullmatch(re.escape(address(_FAST)) + r"(\d+)", key):
        return f"(OCoLC)fst{found[1]:0>8}"
    return "(DNLM)" + key.rpartition("/")[2] if key.startswith(address(_MESH)) else None


@lru_cache(maxsize=2**16)
def system_of(iri: str) -> System | None:
    key = address(iri)
    return next((each for each in _SYSTEMS if key.startswith(address(each.base))), None)


def address(iri: str) -> str:
    """Without `http` or `https`, which catalogues and vocabularies mix."""
    return (node.value if "gnd" in iri and (node := gnd_node(iri)) else iri).partition("://")[2] or iri
