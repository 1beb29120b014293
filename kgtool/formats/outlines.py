"""Lists of terms, one a line, in which indentation, marks, numbers or paths show the parent."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import visible
from kgtool.formats.known_formats import FORMATS, format_of
from kgtool.formats.list_markup import Line, bare_term, has_glosses, marked_lines
from kgtool.formats.parsed_source import MERGED, Repairs
from kgtool.formats.schemes import Conversion
from kgtool.formats.tree_codes import (
    code_key,
    coded_terms,
    is_tree_number,
    only_count,
    parent_code,
    paths_in,
)
from kgtool.namespaces import SKOS
from kgtool.terms import clean_term

_THESAURUS_CODE = re.compile(r"\s+(BT|NT|UF|USE):?\s")
_RULE = re.compile(r"[-=*_─━ ]{3,}|[│┃|. ]+|#+")
_SENTENCE_END = re.compile(r"(?:(?<!\betc)(?<!\.\w)\.|[!?…:])[^\w]{0,6}$")
_CHAT = re.compile(r"(?i)(?:here|below|sure|certainly|of course|hope|let me|feel free|this|i)\b[ ,'’]")
_TO_THE_READER = re.compile(r"(?i)\b(?:you|your|i|me)\b")
_AFTERWORD = re.compile(r"(?i)\W*(?:notes?|tips?|explanation|remarks|summary|next steps)\W*(?::.*)?")
_TITLE_WORD = re.compile(
    r"(?i)\b(?:taxonom|hierarch|outline|vocabular|thesaur|classification|overview|draft|propos|suggest"
    r"|(?:terms|topics|categories|concepts|list|structure)\b)"
)
_MOST_TITLES = 2
_NOT_TERMS = "Titles, comments and sentences left out"

NumberedLine = tuple[int, str]


class Item(NamedTuple):
    term: str
    parent: str | None = None
    notation: str | None = None
    parent_notation: str | None = None


def is_outline(text: str) -> bool:
    """Whether most of the first lines have marks, so that `- Terms, Definitions` among them is no header."""
    top = [line for line in text[: 2**14].split("\n") if line.strip()][:30]
    lines = marked_lines(list(enumerate(top)))
    marked = (each.is_marked or (each.indent and "\t" not in top[each.number]) for each in lines)
    return 2 * sum(map(bool, marked)) > len(top) + sum(each.heading == 1 for each in lines) * 2


def read_outline(path: Path, text: str, repairs: Repairs) -> list[Item]:
    """Each term with its parent. Of a plain list, every line is a term as it is spelt."""
    found = format_of(path)
    texts = [(number, line) for number, line in enumerate(text.split("\n"), 1) if visible(line)]
    if found is FORMATS["terms"]:
        return [Item(clean_term(visible(line))) for _, line in texts]
    written = {number: visible(line) for number, line in texts}
    lines = marked_lines([each for each in texts if not _RULE.fullmatch(written[each[0]])])
    kept = _without_titles(_without_prose(lines, written), found is FORMATS["markdown"])
    for titles in range(min(_MOST_TITLES, len(kept) // 3) + 1):
        if items := coded_items([written[line.number] for line in kept[titles:]], repairs):
            kept = kept[titles:]
            break
    else:
        _refuse_tables(path, texts)
        is_marked, glossed = _is_marked(kept), has_glosses(kept)
        for line in kept:
            is_markup = is_marked or line.is_marked
            line.text = bare_term(line.text, repairs, glossed=glossed) if is_markup else clean_term(line.text)
        items = nested_items(path, [line for line in kept if line.text])
    numbers = {line.number for line in kept}
    for line in lines:
        if line.number not in numbers:
            repairs.note(_NOT_TERMS, written[line.number])
    return items


def _is_marked(lines: list[Line]) -> bool:
    """A stray dash does not make Markdown of a long list."""
    return 10 * sum(line.is_marked and line.heading != 1 for line in lines) >= len(lines)


def _without_prose(lines: list[Line], written: dict[int, str]) -> list[Line]:
    """Without what a chatbot says before, between and after the terms."""
    is_marked = _is_marked(lines)
    kept: list[Line] = []
    for at, line in enumerate(lines):
        words, end = len(line.text.split(maxsplit=20)), _SENTENCE_END.search(line.text[-12:])
        if kept and is_marked and not line.indent and _begins_afterword(line, lines[at + 1 : at + 2]):
            break
        if line.is_marked or not end:
            is_wordy = words > 14 or (words > 2 and bool(_CHAT.match(line.text)))
            is_prose = is_marked and not line.is_marked and is_wordy
        elif not kept and not line.indent:
            is_apart = is_marked or ":" in end[0] or line.number + 1 not in written
            is_prose = is_apart and (words > 2 or "!" in end[0]) and line is not lines[-1]
        else:
            # In a list without marks, a sentence stands apart, and only sentences follow it.
            is_last = not line.indent and line.number - 1 not in written and len(lines) - at < 6
            is_last = is_last and all(_SENTENCE_END.search(each.text[-12:]) for each in lines[at:])
            is_prose = (is_marked or is_last) and (words > 3 + (":" in end[0]) or "!" in end[0])
        if not is_prose:
            kept.append(line)
    return kept


def _begins_afterword(line: Line, following: list[Line]) -> bool:
    if not (line.heading or line.kind in ("plain", "bold")) or line.is_drawn:
        return False
    if _AFTERWORD.fullmatch(line.text):
        return any(len(each.text.split()) > 5 for each in (line, *following))
    return (
        line.text.endswith((":", "?"))
        and len(line.text.split()) > 3
        and bool(_TO_THE_READER.search(line.text))
    )


def _without_titles(lines: list[Line], is_markdown: bool) -> list[Line]:
    others = [line for line in lines if line.heading != 1]
    if others and not is_markdown and not any(line.is_marked for line in others):
        return others  # In a plain list, `#` starts a comment.
    if len(lines) < 2:
        return lines
    first, rest = lines[0], lines[1:]
    if first.heading and first.number == 1 and not any(line.heading for line in rest):
        return rest
    # A title has all the rest under it, or none of it.
    is_apart = rest[0].rank <= first.rank or all(line.rank > first.rank for line in rest)
    heads_marks = first.kind in ("plain", "bold") and rest[0].is_marked and not rest[0].indent
    return rest if is_apart and (first.heading or heads_marks) and _TITLE_WORD.search(first.text) else lines


def _refuse_tables(path: Path, texts: Sequence[NumberedLine]) -> None:
    for number, line in texts:
        if _THESAURUS_CODE.match(line):
            cause = "this is a thesaurus display, in which indentation does not show the parent"
            remedy = (
                "Save it as a table with the columns subject, predicate (BT, NT, RT, UF, USE) and object."
            )
            raise InputError(path, cause, line=number, remedy=remedy)
        # A word processor puts a tab after a bullet or a number.
        if "\t" in re.sub(r"^(?:\W+|\w{1,4}[.)])\t", "", line.strip()):
            cause = "there is a tab within the line, but no header that names columns"
            remedy = "Keep to one term a line, or add a header such as: term, parent, synonyms."
            raise InputError(path, cause, line=number, remedy=remedy)


def coded_items(texts: Sequence[str], repairs: Repairs) -> list[Item]:
    """The terms of lines such as `1.2 Trees` or `Breast;A01.236`, in any order; else none."""
    coded = coded_terms(texts) or []
    terms = {code_key(code): bare_term(term, repairs) if "**" in term else term for code, term in coded}
    is_count = only_count(terms)
    notations = {} if is_count else {code_key(code): code.rstrip(".") for code, _ in coded}
    items = []
    for code, _ in coded:
        if is_count:
            repairs.note("Outline numbers read as the tree, and not kept", code)
        key, above = code_key(code), parent_code(code_key(code), terms) or ""
        items.append(Item(terms[key], terms.get(above), notations.get(key), notations.get(above)))
    return items


def nested_items(path: Path, lines: Sequence[Line]) -> list[Item]:
    items, ancestors = [], list[Line]()
    for line in lines:
        sibling = line
        while ancestors and ancestors[-1].rank >= line.rank:
            sibling = ancestors.pop()
        has_level = sibling.indent == line.indent or (ancestors and ancestors[-1].indent == line.indent)
        if not (has_level or line.heading or (line.kind in ("plain", "bold") and sibling.is_marked)):
            cause = f"{line.text!r} is indented differently from every level above it"
            raise InputError(path, cause, line=line.number, remedy="Line it up with its siblings.")
        items.append(Item(line.text, ancestors[-1].text if ancestors else None))
        ancestors.append(line)
    return items if any(item.parent for item in items) else _paths([item.term for item in items]) or items


def _paths(texts: list[str]) -> list[Item]:
    """Lines such as `Plants > Trees`, each perhaps behind an id, as in Google's product taxonomy."""
    ids = [re.fullmatch(r"(\d+) - (.+)", text) for text in texts]
    coded = [(each[1], each[2]) for each in ids if each] if all(ids) else [(None, text) for text in texts]
    if not (found := paths_in([text for _, text in coded])):
        return []
    notations = {found[text]: code for code, text in coded}
    paths = dict.fromkeys(steps[:depth] for steps in notations for depth in range(1, len(steps) + 1))
    return [
        Item(
            steps[-1], steps[-2] if len(steps) > 1 else None, notations.get(steps), notations.get(steps[:-1])
        )
        for steps in paths
    ]


def outline_triples(items: Sequence[Item], conversion: Conversion) -> Iterator[Triple]:
    """A term that stands in several places is one concept with several parents, unless its codes differ."""
    scheme, seen = conversion.scheme(), set()
    coded = {
        (each.term, each.notation) for each in items if each.notation and not is_tree_number(each.notation)
    }
    codes = Counter(term for term, _ in coded)

    def node_of(term: str, notation: str | None) -> NamedNode:
        return conversion.node_of(term, notation if notation and codes[term] > 1 else "")

    for term, parent, notation, parent_notation in items:
        node = node_of(term, notation)
        if node in seen:
            conversion.repairs.note(MERGED, term)
        else:
            seen.add(node)
            yield from scheme.concept(node, [conversion.text(term)])
        if notation:
            yield Triple(node, SKOS.notation, Literal(notation))
        if parent:
            scheme.link(node, SKOS.broader, node_of(parent, parent_notation))
