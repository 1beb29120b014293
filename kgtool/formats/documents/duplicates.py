"""One identity for a PDF and the XML of the same article, where they do not both state its DOI."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import doi_of, letters
from kgtool.formats.documents.plain_text import FRONT_MATTER

#: In letters. Many papers share a shorter title.
_SHORTEST_TITLE = 25


class Twins:
    """The articles in XML, by their titles."""

    def __init__(self) -> None:
        self._titles: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._lengths: dict[str, int] = {}

    def add(self, articles: Iterable[Document]) -> None:
        for each in articles:
            self._lengths[each.iri] = len(each.text)
            if len(key := letters(each.title)) >= _SHORTEST_TITLE:
                self._titles[key[:_SHORTEST_TITLE]].add((each.iri, each.title))

    def identified(self, pdf: Document) -> Document:
        """With the identity of the one article whose title fills some of its first lines."""
        lines = [letters(line) for line in re.split(r"\n+", pdf.text[:FRONT_MATTER])]
        runs = {"".join(lines[at : at + count]) for at in range(len(lines)) for count in range(1, 6)}
        found = {
            (iri, title)
            for run in runs
            for iri, title in self._titles.get(run[:_SHORTEST_TITLE], ())
            if letters(title) == run and (iri == pdf.iri or not (doi_of(iri) and doi_of(pdf.iri)))
        }
        if len(found) != 1:
            return pdf
        [(iri, title)] = found
        return replace(pdf, iri=iri, title=title)

    def covers(self, pdf: Document) -> bool:
        """Whether its XML has its text too, and not just the abstract."""
        return 2 * self._lengths.get(pdf.iri, 0) > len(pdf.text)
