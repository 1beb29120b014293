"""A document's IRI: from its DOI, else its PMC id, else its text. And that of a program without a link."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, unquote

_DOI_BASE = "https://doi.org/"
SOFTWARE_BASE = "urn:kgtool:software:"
PMC_BASE = "https://www.ncbi.nlm.nih.gov/pmc/articles/"
_DOI = re.compile(r"10\.\d{4,9}/\S+")
# With its label, up to the end of its line or the next item, and over a line break inside it.
_STATED_DOI = re.compile(
    r"(?i:\b(?:doi|digital object identifier):? *"
    r"|(?:doi:? *)?(?:https?://|\b)(?:(?:dx\.)?doi\.org|www\.[\w.]{1,40}/(?:cgi/)?doi)/)"
    r"(10\.\d{4,9}/(?:[./-](?:\r\n?|\n)(?=[a-z\d])|\S)++)(?=[ \t]*(?:[\r\n]|\Z)| +[A-Z|©])"
)
_LEADS_TO_LINK = re.compile(r"\b(?:at|from|in|on|via|see|under|is):?\s*\Z")
# At the start of a line, or after the page numbers of the paper's own citation.
_BEFORE_OWN_DOI = re.compile(r"(?:\A|[\r\n|]|\d[.,])[ \t]*\Z")
#: Dryad, Zenodo, figshare, OSF, Dataverse, Mendeley Data and PANGAEA hold a paper's data, and not the paper.
_REPOSITORIES = ("10.5061/", "10.5281/", "10.6084/", "10.17605/", "10.7910/", "10.17632/", "10.1594/")
_PMC_FILE = re.compile(r"PMC(\d+)(?:\.[a-z]+)*", re.IGNORECASE)


def document_iri(text: str, *, doi: str = "", pmc: str = "", file_name: str = "") -> str:
    """A file that is named `PMC123.txt` has that PMC id."""
    if found := _DOI.search(doi):
        # DOIs ignore case, so one article would otherwise have several identities.
        return _DOI_BASE + quote(found[0].rstrip(".,;").lower(), safe="/():;")
    if found := re.search(r"([0-9]+)", pmc) or _PMC_FILE.fullmatch(file_name):
        return f"{PMC_BASE}PMC{found[1]}"
    return "urn:kgtool:document:" + short_hash(" ".join(unicodedata.normalize("NFC", text).split()), 24)


def stated_doi(front: str, *, within: int) -> str:
    """The DOI that a paper's front matter gives as its own, if there is just one."""
    stated = set()
    for found in _STATED_DOI.finditer(front, 0, within + 200):
        before, doi = front[max(0, found.start() - 40) : found.start()], "".join(found[1].split())
        is_own = _BEFORE_OWN_DOI.search(before) and not _LEADS_TO_LINK.search(before)
        if found.start() < within and is_own and not doi.startswith(_REPOSITORIES):
            stated.add(doi.rstrip(".").lower())
    return stated.pop() if len(stated) == 1 else ""


def letters(text: str) -> str:
    """What is left of a title in any layout."""
    return re.sub(r"[^a-z]", "", unicodedata.normalize("NFKD", text).lower())


def doi_of(iri: str) -> str:
    return unquote(iri.removeprefix(_DOI_BASE)) if iri.startswith(_DOI_BASE) else ""


def squashed(words: Iterable[str]) -> str:
    """A name without case, spaces and punctuation. C, C++ and C# stay apart."""
    return re.sub(r"[^\w+#]|_", "", unicodedata.normalize("NFKC", "".join(words)).lower())


def unlinked_iri(name: str) -> str:
    """The identity of a program that has no link."""
    return SOFTWARE_BASE + quote(squashed(name) or name, safe="")


def year_in(dates: str) -> int | None:
    """The earliest."""
    return min(map(int, re.findall(r"(?<!\d)(?:1[6-9]|20)\d\d(?!\d)", dates)), default=None)


def short_hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
