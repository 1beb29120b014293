"""The marks on the lines of an outline, as Markdown, word processors and chatbots write them."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from kgtool.formats.cells import visible
from kgtool.formats.parsed_source import Repairs
from kgtool.terms import clean_term

_TAB_WIDTH, _LONGEST = 4, 2000
_DRAWING = re.compile(r"[\s│┃║|]*(?:[├└┣┗╰┌╠╚][─━═\-┬>]*|[+`\\|](?:[-_]{2,}>?|- ))\s?")
# `# of citations` is a term, and so is `C#`.
_HEADING = re.compile(r"(?!# (?:of|OF|per) )(#{1,6}) +(.*?)(?: #+)?")
_BULLET = re.compile(r"(-+|\*+|[+•◦▪▫‣⁃●○■□–—·→➤►↳]) +(?:\[[ x]\] )?")
# `E. coli` is a name.
_NUMBER = re.compile(
    r"(?P<bold>\*\*)?\(?(?:(?P<dotted>\d+(?:\.\d+)+)[.)]?|(?P<number>\d{1,3})(?P<stop>[.)])?"
    r"|(?P<letters>[IVX]+(?=\)|\. +[^a-z])|[A-Z](?=\)|\. +[^a-z])|[ivx]+|[a-z])[.)])(?:\*\*)? +"
)
_BOLD = re.compile(r"(\*\*)(.+?)\1\s*([:–—(-].*)?")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,2}|`)(?=\S)([^*`]{1,200}?)(?<=\S)\1(?![\w*])")
_LINK = re.compile(r"\[([^][]+)\]\([^()\s]+\)")
_PICTURE = re.compile("^[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d]+ +")
_GLOSS = re.compile(r"(?:: | [-–—] )(?:[a-z]\S* .*|\S+ .*\.)$| \((?:e\.g\.|such as|for example).*\)$")
#: At one indent, each kind of line stands under those before it.
_KINDS = ("bold", "plain", "I", "A", "1", "a", "i", "bullet")


@dataclass
class Line:
    number: int
    text: str
    #: How many `#` make it a heading.
    heading: int = 0
    indent: int = 0
    kind: str = "plain"
    #: Of `1.2.3`, or of `-- `.
    depth: int = 0
    is_drawn: bool = False

    @property
    def is_marked(self) -> bool:
        return self.kind != "plain" or self.is_drawn or bool(self.heading)

    @property
    def rank(self) -> tuple[int, ...]:
        """A line's parent is the nearest one above it with a lower rank."""
        return (0, self.heading) if self.heading else (1, self.indent, _KINDS.index(self.kind), self.depth)


def is_comment(text: str) -> bool:
    return text.startswith("# ") and bool(_HEADING.fullmatch(text))


def marked_lines(texts: Sequence[tuple[int, str]]) -> list[Line]:
    """Each line without its indentation, heading mark, bullet and number."""
    lines = []
    for number, text in texts:
        text = text.expandtabs(_TAB_WIDTH)
        drawing = _DRAWING.match(text)
        body = text[drawing.end() if drawing else 0 :].lstrip()
        lines.append(Line(number, visible(body), indent=len(text) - len(body), is_drawn=bool(drawing)))
    _measure_indents(lines)
    for line in lines:
        if heading := _HEADING.fullmatch(line.text):
            line.heading, line.text = len(heading[1]), heading[2]
        elif bullet := _BULLET.match(line.text):
            line.kind, line.depth, line.text = "bullet", len(bullet[1]), line.text[bullet.end() :]
    _take_numbers(lines)
    for line in lines:
        if line.kind == "plain" and _BOLD.fullmatch(line.text):
            line.kind = "bold"
    return lines


def indents(cells: Iterable[str]) -> list[int]:
    """How far each cell of a column is indented. If the first is far from the margin, it is all padding."""
    lines = [
        Line(0, "", indent=len(cell.removesuffix(cell.lstrip()).expandtabs(_TAB_WIDTH))) for cell in cells
    ]
    _measure_indents(lines)
    return [0 if line is lines[0] or lines[0].indent > 1 else line.indent for line in lines]


def _measure_indents(lines: list[Line]) -> None:
    dots = [len(line.text) - len(line.text.lstrip(".")) for line in lines]
    # A term may start with dots too.
    rivals = max(sum(line.indent > lines[0].indent for line in lines), len(lines) // 10)
    if sum(map(bool, dots)) > rivals and (step := _step(dots)):
        for line, count in zip(lines, dots, strict=True):
            # What is left over belongs to the term, as in `.NET`.
            line.indent, line.text = count // step, line.text[count - count % step :].lstrip()
        return
    margin = min((line.indent for line in lines), default=0)
    # One stray space is padding, unless the whole list is indented by single spaces.
    unit = 1 if _step([line.indent - margin for line in lines]) == 1 else 2
    for line in lines:
        line.indent = (line.indent - margin) // unit


def _step(widths: Sequence[int]) -> int:
    """The width of one level, from the first line that is indented beyond doubt; 0 if there is none."""
    for above, width in pairwise(widths):
        if width > 1:
            return 1 if (above, width) == (1, 2) else width
    return 0


def _take_numbers(lines: list[Line]) -> None:
    """A number is part of the term, as in `802.11 networks` or `1. FC Köln`, unless the list counts."""
    found = [(line, mark) for line in lines if (mark := _NUMBER.match(line.text))]
    seen = {mark["dotted"] or mark["number"] or mark["letters"] for _, mark in found}
    bare = {mark["number"] for _, mark in found if not mark["stop"]}
    above = {mark["dotted"].rpartition(".")[0] for _, mark in found if mark["dotted"]}
    is_outline = any(line.is_marked or line.indent for line in lines)
    letter = ""
    for line, mark in found:
        if mark["letters"]:
            # After `H.`, `I.` is a letter too.
            is_roman = mark["letters"][0] in "IVXivx" and ord(mark["letters"][0]) != ord(letter or " ") + 1
            kind = "I" if is_roman else "A"
            kind, letter = (
                kind if mark["letters"].isupper() else kind.lower(),
                "" if is_roman else mark["letters"],
            )
            counts = kind in seen and (is_outline or len(found) == len(lines))
        elif mark["stop"]:
            kind, counts = "1", "1" in seen and (is_outline or bool({"2", "1.1", "A", "a"} & (seen - bare)))
        else:
            kind, counts = "1", bool(above & (seen if mark["dotted"] else bare)) and "1.1" in seen
            counts = counts and _has_place(mark["dotted"] or mark["number"], seen, above)
        if counts:
            opens_bold = mark[0].count("**") == 1
            line.text = "**" * opens_bold + line.text[mark.end() :]
            line.depth += (mark["dotted"] or "").count(".")
            if line.kind == "plain":
                line.kind = "bold" if opens_bold and kind == "1" else kind


def _has_place(number: str, seen: Container[str], above: Container[str]) -> bool:
    """Whether it has a parent, a child or an elder sibling, as `802.11` in an outline has not."""
    parent, dot, last = number.rpartition(".")
    return parent in seen or number in above or f"{parent}{dot}{int(last[:9]) - 1}" in seen


def has_glosses(lines: Sequence[Line]) -> bool:
    """Whether a colon or a dash starts an explanation here. Where that is rare, it is part of a term."""
    return 20 * sum(bool(_GLOSS.search(line.text[:_LONGEST])) for line in lines) >= len(lines)


def bare_term(text: str, repairs: Repairs, *, glossed: bool = False) -> str:
    """Without Markdown, and without the gloss in `**Oaks**: trees with acorns`."""
    text = _PICTURE.sub("", _LINK.sub(r"\1", clean_term(text)))
    if bold := _BOLD.fullmatch(text) or re.fullmatch(r"(\*\*)([^*]+:)\*\*(.*)", text):
        term, gloss = bold[2], bold[3] or ""
        if gloss.startswith("(") and not _GLOSS.search(" " + gloss):
            term, gloss = f"{term} {gloss}", ""
    else:
        found = _GLOSS.search(text) if glossed and len(text) < _LONGEST else None
        term, gloss = (text[: found.start()], found[0]) if found else (text, "")
    if gloss.strip(": "):
        repairs.note("Explanations after a term left out", text)
    return _PICTURE.sub("", _EMPHASIS.sub(r"\2", term)).strip().removesuffix(":").strip()
