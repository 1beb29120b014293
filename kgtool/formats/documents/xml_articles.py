"""Articles in JATS, and in TEI as GROBID writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import html5
from pathlib import Path
from typing import Any

from lxml import etree

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import document_iri
from kgtool.formats.documents.sentences import split_sentences
from kgtool.formats.files import opened
from kgtool.formats.xml_stream import explained

_NUMBERS = re.compile(r"\s*\d[\d\s,–−-]*")


@dataclass(frozen=True)
class _Schema:
    """Paths are ElementPath, and the sets hold local names."""

    title: str
    doi: str
    pmc: str
    parts: tuple[str, ...]
    #: These start a block of their own.
    blocks: frozenset[str]
    #: These may stand in the middle of a paragraph, which goes on after them.
    asides: frozenset[str]
    left_out: frozenset[str]


_JATS = _Schema(
    title="{*}front/{*}article-meta/{*}title-group/{*}article-title",
    doi="{*}front/{*}article-meta/{*}article-id[@pub-id-type='doi']",
    pmc="{*}front/{*}article-meta/{*}article-id[@pub-id-type='pmc']",
    parts=(
        *(f"{{*}}front/{{*}}article-meta/{{*}}{name}" for name in ("abstract", "custom-meta-group")),
        *("{*}front/{*}notes", "{*}body", "{*}back", "{*}floats-group"),
    ),
    blocks=frozenset(["p", "title", "sec", "list-item", "def-item", "tr", "meta-value", "disp-quote"]),
    asides=frozenset(
        ["fig", "fig-group", "table-wrap", "fn", "caption", "boxed-text", "supplementary-material"]
    ),
    left_out=frozenset(
        [
            *("ref-list", "mixed-citation", "element-citation", "label", "object-id", "meta-name"),
            *("math", "tex-math", "disp-formula", "permissions"),
        ]
    ),
)
_TEI = _Schema(
    title="{*}teiHeader/{*}fileDesc/{*}titleStmt/{*}title",
    doi="{*}teiHeader/{*}fileDesc//{*}idno[@type='DOI']",
    pmc="{*}teiHeader/{*}fileDesc//{*}idno[@type='PMCID']",
    parts=("{*}teiHeader/{*}profileDesc/{*}abstract", "{*}text"),
    blocks=frozenset(["p", "head", "div", "item", "row", "figDesc"]),
    asides=frozenset(["figure", "note", "table"]),
    left_out=frozenset(["listBibl", "biblStruct", "formula", "label"]),
)
#: What follows these elements' text. A bar keeps a number in the next cell from reading as a version.
_AFTER = {**dict.fromkeys(["td", "th", "cell"], " | "), **dict.fromkeys(["s", "break", "lb", "term"], " ")}


def read_xml_article(path: Path) -> Document:
    """The text is the title and each block, with blank lines between. Asides follow their paragraph."""
    root = _parsed(path)
    if _name(root) == "pmc-articleset":
        if len(articles := root.findall("{*}article")) != 1:
            raise InputError(path, f"it holds {len(articles)} articles", remedy="Give each article a file.")
        root = articles[0]
    schema = {"article": _JATS, "TEI": _TEI}.get(_name(root))
    if schema is None:
        raise InputError(path, f"<{_name(root)}> starts neither a JATS article nor a TEI document")
    title = " ".join(text for element in root.findall(schema.title)[:1] for text in _blocks(element, schema))
    parts = (element for part in schema.parts for element in root.findall(part))
    text = "\n\n".join(filter(None, [title, *(block for part in parts for block in _blocks(part, schema))]))
    doi, pmc = (
        root.findtext(schema.doi) or root.findtext(schema.doi.replace("DOI", "doi")) or "",
        root.findtext(schema.pmc) or root.findtext(schema.pmc.replace("'pmc'", "'pmcid'")) or "",
    )
    iri = document_iri(text, doi=doi, pmc=pmc, file_name=path.name)
    return Document(name=str(path), iri=iri, title=title, text=text, sentences=tuple(split_sentences(text)))


def _parsed(path: Path) -> Any:
    # Unlike other XML, articles use the entities of a DTD that is never fetched, so they stay unresolved.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    with opened(path) as file:
        try:
            return etree.fromstring(file.read(), parser)
        except etree.XMLSyntaxError as error:
            raise explained(error, path) from error


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _blocks(element: Any, schema: _Schema) -> Iterator[str]:
    pieces: list[str] = []
    asides: list[Any] = []
    blocks: list[str] = []

    def finish() -> None:
        if text := " ".join("".join(pieces).split()):
            blocks.append(text)
        blocks.extend(block for aside in asides for block in _blocks(aside, schema))
        pieces.clear()
        asides.clear()

    def walk(parent: Any) -> None:
        pieces.append(parent.text or "")
        for child in parent:
            name = _name(child)
            if child.tag is etree.Entity:
                pieces.append(html5.get(f"{child.name};", " "))
            elif name in schema.left_out:
                pieces.append(" ")
            elif name in schema.asides:
                asides.append(child)
            elif name in schema.blocks:
                finish()
                walk(child)
                finish()
            elif name in ("xref", "ref", "sup") and (marker := _marker(child, pieces)) is not None:
                pieces.append(marker)
            else:
                walk(child)
                pieces.append(_AFTER.get(name, ""))
            pieces.append(child.tail or "")

    walk(element)
    finish()
    return iter(blocks)


def _marker(element: Any, before: list[str]) -> str | None:
    """A raised number as it reads: in "SPSS¹²" it is the citation [12], or a footnote, and not a version."""
    kinds = {each.get("ref-type") or each.get("type") for each in element.iter()}
    if kinds & {"fn", "foot", "table-fn"}:
        return ""
    text = "".join(element.itertext())
    preceding = "".join(before[-8:])
    # A power follows a symbol or a unit, and not a word.
    after_word = _name(element) == "sup" and re.search(r"[^\W\d]{4}\Z", preceding[-4:])
    if not (("bibr" in kinds or after_word) and _NUMBERS.fullmatch(text)):
        return None
    raised = any(_name(each) == "sup" for each in element.iter())
    in_brackets = re.search(r"[\[(][\d\s,;–−-]*\Z", preceding[-80:])
    return f" [{text.strip()}]" if not in_brackets and (raised or preceding[-1:].isalpha()) else None
