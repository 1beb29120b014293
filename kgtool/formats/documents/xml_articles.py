"""Articles in JATS, in TEI as GROBID writes it, and in Elsevier's XML."""

import re
from collections import Counter
from collections.abc import Iterator
from html.entities import html5
from itertools import islice
from pathlib import Path
from typing import Any

from lxml import etree

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import document_iri, year_in
from kgtool.formats.documents.paratext import LICENCE, REFERENCES, mined_sentences
from kgtool.formats.documents.softcite import SoftciteMarks
from kgtool.formats.documents.words import CITED_NUMBERS, raised_number
from kgtool.formats.documents.xml_schemas import ELSEVIER, JATS, TEI, Schema
from kgtool.formats.xml_stream import local_name, xml_file

_UNMINED = {
    **dict.fromkeys(["ref-list", "listBibl", "bibliography", "further-reading"], REFERENCES),
    **dict.fromkeys(["permissions", "license", "copyright-statement"], LICENCE),
    **dict.fromkeys(["sub-article", "response"], "Peer reviews and other sub-articles"),
    **dict.fromkeys(["math", "tex-math", "disp-formula", "formula"], "Formulas"),
}
#: What follows these elements' text. A bar keeps a number in the next cell from reading as a version.
_AFTER = {
    **dict.fromkeys(["td", "th", "cell", "entry"], " | "),
    **dict.fromkeys(["s", "break", "lb", "term", "hsp", "br"], " "),
}
_MARKERS = ("xref", "ref", "sup", "hi", "cross-ref", "cross-refs")


def read_xml_articles(path: Path) -> list[Document]:
    """The one article, or those in a wrapper such as PMC's article set, OAI-PMH or a TEI corpus."""
    root = _parsed(path)
    articles = list(_articles(root, is_root=True))
    if not articles:
        cause = f"<{local_name(root)}> holds neither a JATS article, nor one in TEI or Elsevier's XML"
        raise InputError(path, cause, remedy="Give the article's full text as XML, PDF or text.")
    is_softcite = local_name(root) == "teiCorpus" and root.find(".//{*}rs[@type='software']") is not None
    if len(articles) == 1:
        return [_article(*articles[0], str(path), path.name, is_softcite)]
    return [_article(*each, f"{path}#{number}", "", is_softcite) for number, each in enumerate(articles, 1)]


def _articles(element: Any, *, is_root: bool = False) -> Iterator[tuple[Any, Schema]]:
    name = local_name(element)
    if name == "full-text-retrieval-response" or element.find("{*}item-info") is not None:
        yield element, ELSEVIER
    elif name == "article" and (is_root or element.find("{*}front") is not None):
        yield element, JATS
    elif name == "TEI" and (is_root or element.find("{*}teiHeader") is not None):
        yield element, TEI
    else:
        yield from (found for child in element.iterchildren("{*}*") for found in _articles(child))


def _values(root: Any, paths: tuple[str, ...]) -> list[str]:
    """Of the first path that has any. One that ends in `/@name` selects an attribute."""
    for path in paths:
        elements, _, attribute = path.partition("/@")
        texts = (
            each.get(attribute, "") if attribute else "".join(each.itertext())
            for each in root.iterfind(elements)
        )
        if found := [" ".join(text.split()) for text in texts if text.strip()]:
            return found
    return [""]


def _article(root: Any, schema: Schema, name: str, file_name: str, is_softcite: bool) -> Document:
    """The text is the title and each block, with blank lines between. Asides follow their paragraph."""
    titles = (element for path in schema.title for element in root.iterfind(path))
    title = " ".join(text for element in islice(titles, 1) for text in _blocks(element, schema))
    marks = SoftciteMarks(root) if is_softcite else None
    parts = [element for part in schema.parts for element in root.findall(part)]
    parts = parts or [element for part in schema.summary for element in root.findall(part)]
    blocks = (block for part in parts for block in _blocks(part, schema))
    # Softcite's titles are not annotated.
    text = "\n\n".join(filter(None, ["" if marks else title, *blocks]))
    text = marks.without_edges(text) if marks else text
    doi, pmc, journal = (_values(root, paths)[0] for paths in (schema.doi, schema.pmc, schema.journal))
    sentences, in_text = mined_sentences(text)
    sizes = Counter[str]()
    for element in root.iter(*(f"{{*}}{each}" for each in _UNMINED)):
        if not any(local_name(each) in _UNMINED for each in element.iterancestors()):
            sizes[_UNMINED[local_name(element)]] += len(" ".join("".join(element.itertext()).split()))
    left_out = [*in_text, *((part, f"{size:,} characters") for part, size in (+sizes).items())]
    if root.find(".//{*}body") is None:
        left_out.append(("Bodies that the XML lacks", "only its front and back were read"))
    document = Document(
        name=name,
        iri=document_iri(text, doi=doi, pmc=pmc, file_name=file_name),
        title=title,
        year=year_in(" ".join(_values(root, schema.dates))),
        journal=journal,
        text=text,
        sentences=sentences,
        left_out=tuple(left_out),
    )
    return marks.annotated(document) if marks else document


class _NoDtd(etree.Resolver):  # type: ignore[misc]
    """Without `collect_ids`, libxml2 opens a document's DTD."""

    def resolve(self, url: str, public_id: str, context: Any) -> Any:
        return self.resolve_string("", context)


def _parsed(path: Path) -> Any:
    # Unlike other XML, articles use the entities of a DTD that is never fetched, so they stay unresolved.
    with xml_file(path) as (file, options):
        # Softcite has ids that XML forbids.
        parser = etree.XMLParser(resolve_entities=False, collect_ids=False, **options)
        parser.resolvers.add(_NoDtd())
        return etree.fromstring(file.read(), parser)


def _blocks(element: Any, schema: Schema) -> Iterator[str]:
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
            name = local_name(child)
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
            elif name in _MARKERS and (marker := _marker(child, pieces)) is not None:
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
    # Elsevier's references tell their kind only by their target's id, such as bib7, b0035 or fn1.
    target = element.get("refid", "").lower()
    kinds |= {"bibr"} if re.match(r"bi?b|b\d|ref", target) else {"fn"} if "fn" in target else set()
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
    is_raised = local_name(element) == "sup" or element.get("rend", "").startswith("sup")
    return raised_number(text, preceding) if is_raised and not leads else None
