"""Articles in JATS, and in TEI as GROBID writes it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import html5
from pathlib import Path
from typing import Any

from lxml import etree

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import document_iri
from kgtool.formats.documents.paratext import LICENCE, REFERENCES, mined_sentences
from kgtool.formats.documents.words import CITED_NUMBERS, raised_number
from kgtool.formats.files import opened, opened_as_utf8
from kgtool.formats.input_file import stated_encoding
from kgtool.formats.xml_stream import explained

_HEADERS = {"article": "{*}front", "TEI": "{*}teiHeader"}
_UNMINED = {
    **dict.fromkeys(["ref-list", "listBibl"], REFERENCES),
    **dict.fromkeys(["permissions", "license", "copyright-statement"], LICENCE),
    **dict.fromkeys(["sub-article", "response"], "Peer reviews and other sub-articles"),
    **dict.fromkeys(["math", "tex-math", "disp-formula", "formula"], "Formulas"),
}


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
            *("math", "tex-math", "disp-formula", "permissions", "license", "copyright-statement"),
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


def read_xml_articles(path: Path) -> list[Document]:
    """The one article, or those in a wrapper such as PMC's article set or OAI-PMH."""
    root = _parsed(path)
    wrapped = (
        each for each in root.iter("{*}article", "{*}TEI") if each.find(_HEADERS[_name(each)]) is not None
    )
    articles = [root] if _name(root) in _HEADERS else list(wrapped)
    if not articles:
        cause = f"<{_name(root)}> starts neither a JATS article nor a TEI document"
        if "elsevier.com" in root.tag:
            cause = "this is Elsevier's XML, which is not read"
        raise InputError(path, cause, remedy="Give the article as JATS, TEI, PDF or text.")
    if len(articles) == 1:
        return [_article(articles[0], str(path), path.name)]
    return [_article(each, f"{path}#{number}", "") for number, each in enumerate(articles, 1)]


def _article(root: Any, name: str, file_name: str) -> Document:
    """The text is the title and each block, with blank lines between. Asides follow their paragraph."""
    schema = _JATS if _name(root) == "article" else _TEI
    title = " ".join(text for element in root.findall(schema.title)[:1] for text in _blocks(element, schema))
    parts = (element for part in schema.parts for element in root.findall(part))
    text = "\n\n".join(filter(None, [title, *(block for part in parts for block in _blocks(part, schema))]))
    doi, pmc = (
        root.findtext(schema.doi) or root.findtext(schema.doi.replace("DOI", "doi")) or "",
        root.findtext(schema.pmc) or root.findtext(schema.pmc.replace("'pmc'", "'pmcid'")) or "",
    )
    sentences, in_text = mined_sentences(text)
    sizes = Counter[str]()
    for element in root.iter(*(f"{{*}}{each}" for each in _UNMINED)):
        if not any(_name(each) in _UNMINED for each in element.iterancestors()):
            sizes[_UNMINED[_name(element)]] += len(" ".join("".join(element.itertext()).split()))
    left_out = [*in_text, *((part, f"{size:,} characters") for part, size in (+sizes).items())]
    if root.find(".//{*}body") is None:
        left_out.append(("Bodies that the XML lacks", "only its front and back were read"))
    return Document(
        name=name,
        iri=document_iri(text, doi=doi, pmc=pmc, file_name=file_name),
        title=title,
        text=text,
        sentences=sentences,
        left_out=tuple(left_out),
    )


def _parsed(path: Path) -> Any:
    # Unlike other XML, articles use the entities of a DTD that is never fetched, so they stay unresolved.
    stated = stated_encoding(path) and "utf-8"
    parser = etree.XMLParser(
        encoding=stated, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    with opened_as_utf8(path) if stated else opened(path) as file:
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
            elif name in ("xref", "ref", "sup", "hi") and (marker := _marker(child, pieces)) is not None:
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
    preceding = "".join(before[-8:])[-80:]
    if not CITED_NUMBERS.fullmatch(text) or re.search(r"[\[(][\d\s,;–−-]*\Z", preceding):
        return None
    if "bibr" in kinds:
        return None if re.fullmatch(r"\s*\d{4}\s*", text) else f" [{text.strip()}]"
    # Before a letter, it is an isotope's mass.
    leads = (element.tail or "")[:1].isalpha() and not preceding[-1:].isalpha()
    is_raised = _name(element) == "sup" or element.get("rend", "").startswith("sup")
    return raised_number(text, preceding) if is_raised and not leads else None
