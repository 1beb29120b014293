"""A document's IRI: from its DOI, else its PMC id, else its text."""

import hashlib
import re
from urllib.parse import quote, unquote

_DOI_BASE = "https://doi.org/"
PMC_BASE = "https://www.ncbi.nlm.nih.gov/pmc/articles/"
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_PMC_FILE = re.compile(r"PMC(\d+)(?:\.[a-z]+)*", re.IGNORECASE)


def document_iri(text: str, *, doi: str = "", pmc: str = "", file_name: str = "") -> str:
    """A file that is named `PMC123.txt` has that PMC id."""
    if found := _DOI.search(doi):
        # DOIs ignore case, so one article would otherwise have several identities.
        return _DOI_BASE + quote(found[0].rstrip(".,;").lower(), safe="/():;")
    if found := re.search(r"([0-9]+)", pmc) or _PMC_FILE.fullmatch(file_name):
        return f"{PMC_BASE}PMC{found[1]}"
    return "urn:kgtool:document:" + short_hash(" ".join(text.split()), 24)


def doi_of(iri: str) -> str:
    return unquote(iri.removeprefix(_DOI_BASE)) if iri.startswith(_DOI_BASE) else ""


def short_hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
