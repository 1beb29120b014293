"""Lists of terms, one a line, in which indentation shows the parent."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import visible
from kgtool.formats.files import extension
from kgtool.formats.schemes import Conversion
from kgtool.namespaces import SKOS
from kgtool.terms import clean_term, concept_node

_BULLET = re.compile(r"^[-*•] ")
_HEADING = re.compile(r"#+ ")
_THESAURUS_CODE = re.compile(r"\s+(BT|NT|UF|USE):?\s")
_TAB_WIDTH = 4


class Item(NamedTuple):
    line: int
    indent: int
    term: str


def read_outline(path: Path, text: str) -> list[Item]:
    """The lines of a list that is indented with spaces, tabs or dots, or not at all."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if visible(line)]
    is_markdown = extension(path) == ".md"
    if is_markdown and lines and _HEADING.match(lines[0][1]):
        del lines[0]  # the document's title
    for number, line in lines:
        if is_markdown and _HEADING.match(line):
            remedy = "Make it an item of the list, or delete it."
            raise InputError(
                path, "it is not clear whether this heading is a term", line=number, remedy=remedy
            )
        if _THESAURUS_CODE.match(line):
            cause = "this is a thesaurus display, in which indentation does not show the parent"
            remedy = (
                "Save it as a table with the columns subject, predicate (BT, NT, RT, UF, USE) and object."
            )
            raise InputError(path, cause, line=number, remedy=remedy)
        if "\t" in line.strip():
            cause = "there is a tab within the line, but no header that names columns"
            remedy = "Keep to one term a line, or add a header such as: term, parent, synonyms."
            raise InputError(path, cause, line=number, remedy=remedy)
    texts = [line.expandtabs(_TAB_WIDTH) for _, line in lines]
    dots = [len(text.lstrip()) - len(text.lstrip().lstrip(".")) for text in texts]
    if step := _step(dots):
        # What is left over belongs to the term, as in `.NET`.
        indents = [count // step for count in dots]
        terms = [text.lstrip()[depth * step :] for text, depth in zip(texts, indents, strict=True)]
    else:
        spaces = [len(text) - len(text.lstrip()) for text in texts]
        margin = min(spaces, default=0)
        spaces = [count - margin for count in spaces]
        # One stray space is padding, unless the whole list is indented by single spaces.
        indents = spaces if _step(spaces) == 1 else [count // 2 for count in spaces]
        terms = texts
    return [
        Item(number, indent, term)
        for (number, _), indent, text in zip(lines, indents, terms, strict=True)
        if (term := _BULLET.sub("", clean_term(visible(text))))
    ]


def _step(widths: Sequence[int]) -> int:
    """The width of one level, from the first line that is indented beyond doubt; 0 if there is none."""
    for above, width in pairwise(widths):
        if width > 1:
            return 1 if (above, width) == (1, 2) else width
    return 0


def outline_triples(path: Path, items: Iterable[Item], conversion: Conversion) -> Iterator[Triple]:
    """A term that stands in several places is one concept with several parents."""
    scheme, base = conversion.scheme(), conversion.concept_base
    ancestors: list[tuple[int, NamedNode]] = []
    seen = set()
    for line, indent, term in items:
        node = concept_node(base, term)
        if node in seen:
            conversion.repairs.note("Terms listed more than once, read as one concept", term)
        else:
            seen.add(node)
            yield from scheme.concept(node, [conversion.text(term)])
        sibling_indent = indent
        while ancestors and ancestors[-1][0] >= indent:
            sibling_indent = ancestors.pop()[0]
        if sibling_indent != indent:
            cause = f"{term!r} is indented differently from every level above it"
            raise InputError(path, cause, line=line, remedy="Line it up with its siblings.")
        if ancestors:
            scheme.link(node, SKOS.broader, ancestors[-1][1])
        ancestors.append((indent, node))
