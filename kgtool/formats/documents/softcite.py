"""The annotations of the Softcite corpus, which are `rs` elements in TEI."""

import re
from dataclasses import replace
from typing import Any

from kgtool.formats.documents.document import Document, Mention, MentionRelation

#: Softcite tells no kinds or intentions apart, so software gets the commonest.
_LABELS = {
    "software": ("Application", "Usage"),
    "version": ("Version", ""),
    "publisher": ("Developer", ""),
    "url": ("URL", ""),
}
_ID = "{http://www.w3.org/XML/1998/namespace}id"
# Two of Unicode's noncharacters, which no text has.
_EDGE = re.compile("\ufdd0([0-9]+)\ufdd1")


class SoftciteMarks:
    """Writes each annotation's number at its edges, so that it is found again in the extracted text."""

    def __init__(self, article: Any) -> None:
        self._elements = [each for each in article.iter("{*}rs") if each.get("type") in _LABELS]
        self._edges: dict[int, list[int]] = {}
        for number, element in enumerate(self._elements):
            edge = f"\ufdd0{number}\ufdd1"
            element.text, element.tail = edge + (element.text or ""), edge + (element.tail or "")

    def without_edges(self, text: str) -> str:
        removed = 0
        for edge in _EDGE.finditer(text):
            self._edges.setdefault(int(edge[1]), []).append(edge.start() - removed)
            removed += len(edge[0])
        return _EDGE.sub("", text)

    def annotated(self, document: Document) -> Document:
        mentions, elements = [], []
        for number, edges in self._edges.items():
            marked = document.text[edges[0] : edges[-1]]
            if words := marked.strip():
                start, element = edges[0] + marked.index(words), self._elements[number]
                mentions.append(Mention(start, start + len(words), words, *_LABELS[element.get("type")]))
                elements.append(element)
        places = {f"#{each.get(_ID)}": at for at, each in enumerate(elements) if mentions[at].is_software}
        sentences = [document.sentence_number(each.start) for each in mentions]
        relations = tuple(
            MentionRelation(f"{mentions[at].type}_of", at, target)
            for at, each in enumerate(elements)
            if not mentions[at].is_software
            and (target := places.get(each.get("corresp"))) is not None
            and sentences[at] == sentences[target]
        )
        return replace(
            document, mentions=tuple(mentions), relations=relations, annotated=True, names_only=True
        ).keeping(lambda _: True)
