"""A document's text with its sentences, the mentions in it, and the relations between those."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from kgtool.formats.documents.identities import doi_of
from kgtool.formats.documents.labels import KINDS

Span = tuple[int, int]
#: Kinds of text that were not mined, each with its extent.
LeftOut = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Mention:
    """`text` is what `start` and `end` select in the document's text."""

    start: int
    end: int
    text: str
    #: A kind of software, such as `Application`, or an attribute, such as `Version`.
    type: str
    intention: str = ""
    #: The IRI of the program that is meant, and that program's usual name.
    identity: str = ""
    program: str = ""
    #: None for a mention that was annotated, or that a language model listed.
    score: float | None = None
    #: In a stored run, the number of its proposal.
    number: int = 0

    @property
    def is_software(self) -> bool:
        return self.type in KINDS

    def is_among(self, given: str | None) -> bool:
        """Whether it is part of the input where `software`, or all `mentions`, are given."""
        return given == "mentions" or (given == "software" and self.is_software)

    @property
    def label(self) -> str:
        return f"{self.type}_{self.intention}" if self.intention else self.type


@dataclass(frozen=True, slots=True)
class MentionRelation:
    """The mention at position `source` is, say, the `Version_of` the one at `target`."""

    type: str
    source: int
    target: int
    score: float | None = None
    number: int = 0


@dataclass(frozen=True, kw_only=True)
class Document:
    #: The input's path.
    name: str
    iri: str
    text: str
    #: In order. Text outside them, such as a reference list, is not mined.
    sentences: tuple[Span, ...]
    title: str = ""
    year: int | None = None
    journal: str = ""
    #: In the order of the text.
    mentions: tuple[Mention, ...] = ()
    relations: tuple[MentionRelation, ...] = ()
    #: Whether somebody has marked its mentions, so that having none says something.
    annotated: bool = False
    #: Whether they marked only some attributes, and gave software no kind or intention, as in Softcite.
    names_only: bool = False
    #: `train`, `devel` or `test`, in a corpus that says so.
    split: str = ""
    #: Whether each sentence is a line of tokens between spaces, as in the SOMD files.
    tokenised: bool = False
    #: What went wrong with single sentences, which were left out.
    problems: tuple[str, ...] = ()
    left_out: LeftOut = ()
    #: What else the extraction has to report, such as the spans that a language model invented.
    counts: tuple[tuple[str, int], ...] = ()

    @property
    def id(self) -> str:
        """The DOI, or else the IRI."""
        return doi_of(self.iri) or self.iri

    def sentence_number(self, offset: int) -> int:
        return max(0, bisect_right(self.sentences, offset, key=lambda span: span[0]) - 1)

    def by_sentence(self) -> Iterator[tuple[Span, list[int]]]:
        """Each sentence that has mentions, with their positions."""
        groups: dict[int, list[int]] = {}
        for position, mention in enumerate(self.mentions):
            groups.setdefault(self.sentence_number(mention.start), []).append(position)
        return ((self.sentences[number], positions) for number, positions in groups.items())

    def keeping(self, wanted: Callable[[Mention], bool]) -> "Document":
        """With only some mentions, in the order of the text, and the relations between those."""
        kept = sorted(
            (position for position, mention in enumerate(self.mentions) if wanted(mention)),
            key=lambda position: (self.mentions[position].start, self.mentions[position].end),
        )
        moved = {old: new for new, old in enumerate(kept)}
        relations = (
            replace(each, source=moved[each.source], target=moved[each.target])
            for each in self.relations
            if each.source in moved and each.target in moved
        )
        return replace(
            self,
            mentions=tuple(self.mentions[position] for position in kept),
            relations=tuple(sorted(relations, key=lambda each: (each.source, each.target, each.type))),
        )

    def with_whole_mentions(self) -> "Document":
        """With sentences joined or widened wherever a mention would not lie inside one."""
        spans = [*self.sentences, *((mention.start, mention.end) for mention in self.mentions)]
        return replace(self, sentences=_merged(spans)) if self.mentions else self

    def as_json(self) -> dict[str, Any]:
        return {
            "document": self.name,
            "id": self.id,
            "title": self.title or None,
            "year": self.year,
            "journal": self.journal or None,
            "mentions": [self._mention_json(mention) for mention in self.mentions],
            "relations": [
                {"type": each.type, "source": each.source, "target": each.target, "score": each.score}
                for each in self.relations
            ],
        }

    def _mention_json(self, mention: Mention) -> dict[str, Any]:
        start, end = self.sentences[self.sentence_number(mention.start)]
        return {
            "start": mention.start,
            "end": mention.end,
            "text": mention.text,
            "type": mention.type,
            "intention": mention.intention or None,
            "identity": mention.identity or None,
            "program": mention.program or None,
            "score": mention.score,
            "sentence": self.text[start:end],
            "sentence_start": start,
        }


def _merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)
