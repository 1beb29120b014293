"""The files of the SOMD 2024 shared task: a sentence a line, with its tags or relations in files beside."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document, Mention, MentionRelation, Span
from kgtool.formats.documents.identities import document_iri
from kgtool.formats.documents.labels import RELATION_PROPERTIES, split_label
from kgtool.formats.documents.words import word_spans
from kgtool.formats.files import read_text

_NAME = re.compile(r"(.+)\.(data|info|labels)\.txt(\.gz)?", re.IGNORECASE)
_TOKEN = re.compile(r"[^ \t\r\n]+")


def somd_file(path: Path, part: str = "data") -> Path | None:
    """The `data`, `info` or `labels` file of the set that this one belongs to, if there is one."""
    found = _NAME.fullmatch(path.name)
    if found and found[2].lower() == part:
        return path
    names = (f"{found[1]}.{part}.{ending}" for ending in ("txt", "TXT", "txt.gz")) if found else ()
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def somd_split(path: Path) -> str:
    """The part that a name such as `subtask2_test.data.txt` states."""
    found = re.search(r"[_.-](train|dev|test)(?:el)?\.data\.", path.name.lower())
    return found[1].replace("dev", "devel") if found else ""


def read_somd(path: Path, *, annotations: bool = True) -> Document:
    """The whole file as one document, since it does not say where its articles end."""
    text = read_text(path, as_written=True)
    lines = [
        [token.span() for token in _TOKEN.finditer(text, *line.span())]
        for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    ]
    parts = ("info", "labels") if annotations else ()
    files = {file: read_text(file).split("\n") for part in parts if (file := somd_file(path, part))}
    for file, rows in files.items():
        worded = max((number for number, tokens in enumerate(lines, 1) if tokens), default=0)
        if len(rows) < worded or any(row.strip() for row in rows[len(lines) :]):
            raise InputError(file, f"it does not have a line for each of the {len(lines):,} in {path.name}")
    mentions: list[Mention] = []
    relations: list[MentionRelation] = []
    problems = []
    for number, tokens in enumerate(lines):
        by_token: dict[int, int] = {}
        for file, rows in files.items():
            row = rows[number].strip() if tokens else ""
            try:
                if "_of" in row:
                    relations += list(_relations(row, by_token))
                elif row:
                    for first, mention in list(_mentions(row.split(), tokens, text)):
                        by_token[first] = len(mentions)
                        mentions.append(mention)
            except ValueError as error:
                problems.append(str(InputError(file, str(error), line=number + 1)))
    return Document(
        name=str(path),
        iri=document_iri(text),
        text=text,
        sentences=tuple((tokens[0][0], tokens[-1][1]) for tokens in lines if tokens),
        mentions=tuple(mentions),
        relations=tuple(relations),
        annotated=bool(files),
        split=somd_split(path),
        tokenised=True,
        problems=tuple(problems),
    ).keeping(lambda _: True)


def _mentions(tags: Sequence[str], tokens: Sequence[Span], text: str) -> Iterator[tuple[int, Mention]]:
    if len(tags) != len(tokens):
        raise ValueError(f"there are {len(tags)} tags for {len(tokens)} tokens")
    first = 0
    for at, (tag, following) in enumerate(zip_longest(tags, tags[1:])):
        if tag != "O" and tag[:2] not in ("B-", "I-"):
            raise ValueError(f"{tag!r} is not O, and starts with neither B- nor I-")
        if tag == "O" or following != f"I-{tag[2:]}":
            if tag != "O":
                start, end = tokens[first][0], tokens[at][1]
                yield first, Mention(start, end, text[start:end], *split_label(tag[2:]))
            first = at + 1


def _relations(row: str, by_token: dict[int, int]) -> Iterator[MentionRelation]:
    # The training files put two semicolons between relations, and the test files one.
    for stated in filter(str.strip, row.split(";")):
        name, *ends = stated.split()
        if name not in RELATION_PROPERTIES or len(ends) != 2 or not all(map(str.isdecimal, ends)):
            raise ValueError(f"{stated!r} is not a relation with the numbers of two tokens")
        if not all(int(end) in by_token for end in ends):
            raise ValueError(f"{stated!r} names a token at which no mention starts")
        yield MentionRelation(name, by_token[int(ends[0])], by_token[int(ends[1])])


def write_somd(folder: Path, documents: Iterable[Document]) -> None:
    """The files of all three subtasks, each with a line for every sentence."""
    contents = {
        **{f"subtask{number}.data": "tokens" for number in (1, 2, 3)},
        **{"subtask1.labels": "software", "subtask2.info": "software", "subtask2.labels": "attributes"},
        **{"subtask3.info": "mentions", "subtask3.labels": "relations"},
    }
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f"{name}.txt").open("wb")) for name in contents}
        for document in documents:
            for row in _rows(document.with_whole_mentions()):
                for name, content in contents.items():
                    files[name].write(row[content].encode() + b"\n")


def _rows(document: Document) -> Iterator[dict[str, str]]:
    inside = dict(document.by_sentence())
    outgoing: dict[int, list[MentionRelation]] = {}
    for relation in document.relations:
        outgoing.setdefault(relation.source, []).append(relation)
    for sentence in document.sentences:
        mentions = {position: document.mentions[position] for position in inside.get(sentence, ())}
        tokens = (
            [token.span() for token in _TOKEN.finditer(document.text, *sentence)]
            if document.tokenised
            else word_spans(document.text, sentence, [(each.start, each.end) for each in mentions.values()])
        )
        first = {
            position: next(at for at, token in enumerate(tokens) if token[1] > mention.start)
            for position, mention in mentions.items()
        }
        yield {
            "tokens": " ".join("".join(document.text[start:end].split()) for start, end in tokens),
            "software": _tags(tokens, mentions.values(), lambda mention: mention.is_software),
            "attributes": _tags(tokens, mentions.values(), lambda mention: not mention.is_software),
            "mentions": _tags(tokens, mentions.values(), lambda _: True),
            "relations": ";".join(
                f"{each.type}\t{first[position]}\t{first[each.target]}"
                for position in mentions
                for each in outgoing.get(position, ())
                if each.target in first
            ),
        }


def _tags(tokens: Sequence[Span], mentions: Iterable[Mention], wanted: Callable[[Mention], bool]) -> str:
    tags = ["O"] * len(tokens)
    for mention in filter(wanted, mentions):
        covered = [
            at for at, (start, end) in enumerate(tokens) if start < mention.end and end > mention.start
        ]
        for at in covered:
            tags[at] = f"{'B' if at == covered[0] else 'I'}-{mention.label}"
    return " ".join(tags)
