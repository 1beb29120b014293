"""Differences as release notes, in Markdown or HTML, or as a table."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from pathlib import Path

from kgtool.formats.files import extension, replacing_packed
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table

NOTE_EXTENSIONS = (".md", ".html", *TABLE_EXTENSIONS)

_HEADINGS = {
    "added": "New concepts",
    "revived": "Concepts in use again",
    "gone": "Removed concepts",
    "deprecated": "Deprecated concepts",
    "merged": "Merged concepts",
    "moved": "Moved concepts",
    "relabelled": "Renamed concepts",
    "translated": "New translations",
    "related": "Related concepts",
    "restated": "Changes of form",
}
#: How the rest of an entry reads: with both what went and what came, with only the first, or only the second.
_SENTENCES = {
    "added": ("", "", "under {new}"),
    "revived": ("", "", "under {new}"),
    "gone": ("replaced by {new}", "was under {old}", "replaced by {new}"),
    "deprecated": ("replaced by {new}", "was under {old}", "replaced by {new}"),
    "merged": ("merged into {new}", "", "merged into {new}"),
    "moved": ("from {old} to {new}", "no longer under {old}", "now under {new}"),
    "relabelled": ("{old} is now {new}", "no longer {old}", "also {new}"),
    "translated": ("", "", "{new}"),
}
_OTHERWISE = ("added {new}; removed {old}", "removed {old}", "added {new}")
_STYLE = "body{font:16px/1.5 system-ui;max-width:50rem;margin:2rem auto;padding:0 1rem}"


@dataclass(frozen=True)
class Difference:
    #: `added`, `revived`, `gone`, `deprecated`, `merged`, `moved`, `relabelled`, `translated`, `synonyms`,
    #: `related`, `mappings`, `restated`, or the name of another property, such as `definition`.
    change: str
    concept: str
    label: str
    #: What only the old version has, and what only the new one has.
    old: str = ""
    new: str = ""
    #: The numbers of the decisions that made it or, of the old version's, that name its concept.
    decisions: tuple[int, ...] = ()
    #: What a new concept has besides its label and parents, such as its synonyms and definition.
    details: str = ""

    def sentence(self) -> str:
        """What follows the concept's label."""
        old, new = self.old, self.new
        form = _SENTENCES.get(self.change, _OTHERWISE)[0 if old and new else 1 if old else 2]
        return ". ".join(filter(None, [(old or new) and form.format(old=old, new=new), self.details]))


def sections(differences: Sequence[Difference]) -> list[tuple[str, list[Difference]]]:
    grouped = groupby(differences, lambda each: each.change)
    return [(_HEADINGS.get(kind, kind.capitalize()), list(entries)) for kind, entries in grouped]


def write_release_notes(path: Path, title: str, differences: Sequence[Difference]) -> None:
    if extension(path) in TABLE_EXTENSIONS:
        rows = (vars(each) | {"decisions": "; ".join(map(str, each.decisions))} for each in differences)
        write_table(path, [each.name for each in fields(Difference)], ([*row.values()] for row in rows))
        return
    with replacing_packed(path) as file:
        file.write((_markdown if extension(path) == ".md" else _html)(title, differences).encode())


def _markdown(title: str, differences: Sequence[Difference]) -> str:
    def text(plain: str) -> str:
        return re.sub(r"([\\`*_\[\]<>&~|$])", r"\\\1", " ".join(plain.split()))

    lines = [f"# {text(title)}", "", _summary(differences, text)]
    for heading, entries in sections(differences):
        lines += ["", f"## {text(heading)}", ""]
        lines += [
            f"- **{text(each.label)}**{': ' * bool(rest)}{rest}"
            for each in entries
            for rest in [text(each.sentence())]
        ]
    return "\n".join(lines) + "\n"


def _html(title: str, differences: Sequence[Difference]) -> str:
    text = html.escape
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">',
        f"<title>{text(title)}</title><style>{_STYLE}</style>",
        f"<h1>{text(title)}</h1><p>{_summary(differences, text)}</p>",
    ]
    for heading, entries in sections(differences):
        lines.append(f"<h2>{text(heading)}</h2><ul>")
        lines += [
            f'<li><b title="{text(each.concept)}">{text(each.label)}</b>{": " * bool(rest)}{rest}</li>'
            for each in entries
            for rest in [text(each.sentence())]
        ]
        lines.append("</ul>")
    return "\n".join([*lines, "</html>\n"])


def _summary(differences: Sequence[Difference], text: Callable[[str], str]) -> str:
    counts = [f"{text(heading)}: {len(entries):,}." for heading, entries in sections(differences)]
    return " ".join(counts) or "Nothing has changed."
