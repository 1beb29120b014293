"""brat's standoff format, and SoMeSci's folders of it with their split and entity links."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document, Mention, MentionRelation, Span
from kgtool.formats.documents.identities import year_in
from kgtool.formats.documents.labels import ATTRIBUTES, RELATION_PROPERTIES, split_label
from kgtool.formats.documents.offsets import countings
from kgtool.formats.documents.plain_text import read_plain_text
from kgtool.formats.files import read_text
from kgtool.formats.iris import mended_iri
from kgtool.formats.json_files import read_json
from kgtool.terms import encodable

SPLIT_FILE = "train_devel_test_split.json"
_LINK_FILES = {
    "artifacts.json": "software",
    "developer.json": "Developer",
    "license.json": "License",
    "citations.json": "Citation",
}
#: Ours: the IRI, title, year and journal of each text, which brat has no place for.
_IDENTITY_FILE = "kgtool-documents.json"
NOTE_FILES = (SPLIT_FILE, _IDENTITY_FILE, *_LINK_FILES)
_ENTITY = re.compile(r"(T\w+)\t(\S+) (\d{1,9}) (?:[\d ]*;[\d; ]* )?(\d{1,9})\t(.*)")
_RELATION = re.compile(r"R\w+\t(\S+) Arg1:(\w+) Arg2:(\w+)\s*")
_LINK = re.compile(r"N\w+\tReference (T\w+) IRI:(\S+)(?:\t(.*))?")


def read_brat(path: Path, annotations: Path) -> Document:
    """A text with the annotations beside it. A line that does not fit is left out, and named."""
    document = read_plain_text(path)
    mentions: dict[str, Mention] = {}
    relations, problems = [], []
    # Entities first, since other lines may name them before they are defined.
    lines = sorted(enumerate(read_text(annotations).split("\n"), 1), key=lambda each: each[1][:1] != "T")
    place = _counting(document.text, [found for _, line in lines if (found := _ENTITY.fullmatch(line))], path)
    places: dict[str, int] = {}
    for number, line in lines:
        try:
            if found := _ENTITY.fullmatch(line):
                mentions[found[1]] = _mention(document.text, found, place)
                places.setdefault(found[1], len(places))
            elif found := _RELATION.fullmatch(line):
                if found[1] not in RELATION_PROPERTIES:
                    raise ValueError(f"{found[1]!r} is not one of SoMeSci's relations")
                relations.append(MentionRelation(found[1], places[found[2]], places[found[3]]))
            elif found := _LINK.fullmatch(line):
                identity, program = mended_iri(found[2]).value, (found[3] or "").strip()
                mentions[found[1]] = replace(mentions[found[1]], identity=identity, program=program)
            elif line.strip() and line[0] not in "#AMNE*":
                raise ValueError("this is not a line of brat's standoff format")
        except (ValueError, KeyError) as error:
            cause = f"there is no mention {error}" if isinstance(error, KeyError) else str(error)
            problems.append(str(InputError(annotations, cause, line=number)))
    return replace(
        document,
        annotated=True,
        mentions=tuple(mentions.values()),
        relations=tuple(relations),
        problems=tuple(problems),
    ).keeping(lambda _: True)


def _counting(text: str, entities: list[re.Match[str]], path: Path) -> Callable[[int], int]:
    """The way of counting under which most annotations select their own words."""
    best: Callable[[int], int] = int
    most = 0
    for place in countings(text):
        fitting = sum(_span(text, found, place) is not None for found in entities)
        if fitting == len(entities):
            return place
        if fitting > most:
            best, most = place, fitting
    # What is left would pass for a text without software, and teach or score a model so.
    if len(entities) - most > max(most, 2):
        cause = f"only {most} of its {len(entities)} annotations select their own words"
        raise InputError(path, cause, remedy="Give the text as it was when it was annotated.")
    return best


def _span(text: str, found: re.Match[str], place: Callable[[int], int]) -> Span | None:
    start, end = place(int(found[3])), place(int(found[4]))
    selected, stated = (unicodedata.normalize("NFC", each).split() for each in (text[start:end], found[5]))
    return (start, end) if stated and selected == stated and start >= 0 and end <= len(text) else None


def _mention(text: str, found: re.Match[str], place: Callable[[int], int]) -> Mention:
    if not (span := _span(text, found, place)):
        raise ValueError(
            f"the offsets select {text[int(found[3]) : int(found[4])][:60]!r}, not {found[5][:60]!r}. "
            "Has the text changed since it was annotated"
        )
    return Mention(*span, text[span[0] : span[1]], *split_label(found[2]))


class CorpusNotes:
    """SoMeSci's split and links, which lie in a folder of documents or in the one above it."""

    def __init__(self, folder: Path) -> None:
        self._splits: dict[str, str] = {}
        #: By paper, kind and mention: the words before the mention, and what it is linked to.
        self._links: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
        self._identities: dict[str, dict[str, Any]] = {}
        root = next(
            (each for each in (folder, folder.resolve().parent) if (each / SPLIT_FILE).is_file()), folder
        )
        try:
            for name, (iri, title, *more) in dict(self._read(folder / _IDENTITY_FILE)).items():
                year, journal = more or (None, "")
                facts = {"title": str(title), "year": year_in(str(year)), "journal": str(journal)}
                self._identities[name] = {"iri": mended_iri(iri).value, **facts}
            self._splits = {
                name: part for part, names in self._read(root / SPLIT_FILE).items() for name in names
            }
            for name, described in _LINK_FILES.items():
                for link in self._read(root / "Linking" / name):
                    before = str(link.get("sentence", ""))[: link.get("beg", 0)]
                    target = str(link.get("link") or next(iter(link.get("links", ())), "") or "")
                    paper = link["paper_id"].rpartition("/")[2]
                    self._links[paper, described, link["mention"]].append((before, encodable(target)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(self._last, f"this is not JSON in SoMeSci's layout ({error})") from error

    def _read(self, path: Path) -> Any:
        self._last = path
        return read_json(path) if path.is_file() else {}

    def split_of(self, path: Path) -> str:
        return self._splits.get(path.stem, "")

    def applied(self, document: Document, path: Path) -> Document:
        mentions = tuple(self._linked(mention, document.text, path.stem) for mention in document.mentions)
        facts = self._identities.get(path.stem, {})
        return replace(document, mentions=mentions, split=self.split_of(path), **facts)

    def _linked(self, mention: Mention, text: str, paper: str) -> Mention:
        described = mention.type if mention.type in ATTRIBUTES else "software"
        links = self._links.get((paper, described, mention.text), [])
        # Their offsets count from the start of a sentence, so the words before tell which one is meant.
        exact = [target for before, target in links if text.endswith(before, 0, mention.start)]
        targets = exact or [target for _, target in links]
        return replace(mention, identity=_link_iri(targets[0])) if targets and targets[0] else mention


def _link_iri(link: str) -> str:
    """SoMeSci gives a name such as `CELLQUEST_01` to software that has no address."""
    try:
        return mended_iri(link).value
    except ValueError:
        return "urn:kgtool:software:somesci:" + re.sub(r"[^\w.-]+", "_", link, flags=re.ASCII)


def write_brat(folder: Path, documents: Iterable[Document]) -> None:
    taken: set[str] = set()
    identities, splits = {}, defaultdict(list)
    for number, document in enumerate(documents, 1):
        stem = re.sub(r"[^\w.-]+", "_", Path(document.name.removesuffix(".gz")).stem).lstrip(".")[:100]
        while not stem or stem.lower() in taken:
            stem += f"_{number}"
        taken.add(stem.lower())
        (folder / f"{stem}.txt").write_bytes(document.text.encode())
        (folder / f"{stem}.ann").write_bytes("".join(_standoff(document)).encode())
        identities[stem] = document.iri, document.title, document.year, document.journal
        if document.split:
            splits[document.split].append(stem)
    for name, notes in ((_IDENTITY_FILE, identities), (SPLIT_FILE, splits)):
        if notes:
            (folder / name).write_text(json.dumps(notes, indent=1), encoding="ascii")


def _standoff(document: Document) -> Iterator[str]:
    for number, mention in enumerate(document.mentions, 1):
        # brat wants a mention that runs over a line end in one fragment a line.
        parts = list(re.finditer(r"[^\r\n]+", mention.text))
        spans = ";".join(f"{mention.start + part.start()} {mention.start + part.end()}" for part in parts)
        words = " ".join(part[0] for part in parts)
        yield f"T{number}\t{mention.label} {spans}\t{words}\n"
        if mention.identity:
            name = " ".join(mention.program.split())
            yield f"N{number}\tReference T{number} IRI:{mention.identity}\t{name}\n"
    for number, relation in enumerate(document.relations, 1):
        yield f"R{number}\t{relation.type} Arg1:T{relation.source + 1} Arg2:T{relation.target + 1}\t\n"
