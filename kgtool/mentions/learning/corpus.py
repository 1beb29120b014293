"""Annotated documents as training sees them: each with the lexicon of all the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kgtool.formats.documents.document import Document, Span
from kgtool.mentions.learning.conventions import Conventions
from kgtool.mentions.lexicon import Lexicon, Roles, roles_in
from kgtool.mentions.tagger import Sentence, annotated_sentences

FOLDS = 4
#: With fewer sentences of either sort, nothing can be held out to tell what a gate or a judge should do.
_ENOUGH = 100
#: A corpus of few files is cut into about so many documents, or none would have others to learn words from.
_FEW_FILES, _PIECES, _SHORTEST_PIECE = 20, 300, 4


@dataclass(frozen=True)
class Annotated:
    document: Document
    sentences: list[Sentence]
    roles: Roles
    #: The SOMD files of subtask 1 say nothing of attributes, and those of subtask 2 nothing of relations.
    has_attributes: bool
    has_relations: bool


@dataclass(frozen=True)
class Corpus:
    documents: Sequence[Annotated]
    lexicon: Lexicon

    def __iter__(self) -> Iterator[tuple[Annotated, Lexicon]]:
        return ((each, self.lexicon.without(each.roles)) for each in self.documents)

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for each in self.documents for sentence in each.sentences]

    @property
    def is_small(self) -> bool:
        positive = sum(map(has_software, self.sentences))
        return min(positive, len(self.sentences) - positive) < _ENOUGH


def has_software(sentence: Sentence) -> bool:
    return any(mark.is_software for mark in sentence.marks)


def annotated_documents(documents: Sequence[Document]) -> Iterator[Annotated]:
    pieces = [(piece, annotated_sentences(piece), said) for piece, said in _pieces(documents)]
    conventions = Conventions(one for piece, found, _ in pieces if not piece.names_only for one in found)
    for piece, found, said in pieces:
        sentences = list(map(conventions.recut, found)) if piece.names_only else found
        yield Annotated(piece, sentences, roles_in(sentences), *said)


def _pieces(documents: Sequence[Document]) -> Iterator[tuple[Document, tuple[bool, bool]]]:
    """A sentence that several SOMD files hold is taken from the one that says most."""
    size = max(_SHORTEST_PIECE, sum(len(each.sentences) for each in documents) // _PIECES)
    taken: set[str] = set()
    for document in sorted(map(Document.with_whole_mentions, documents), key=layers, reverse=True):
        said, spans = layers(document), list(document.sentences)
        if document.tokenised:
            spans = [(start, end) for start, end in spans if document.text[start:end] not in taken]
            taken.update(document.text[start:end] for start, end in spans)
        step = size if document.tokenised or len(documents) < _FEW_FILES else max(1, len(spans))
        for first in range(0, len(spans), step):
            yield _only(document, spans[first : first + step]), said


def layers(document: Document) -> tuple[bool, bool]:
    """Whether all its attributes are marked, and all its relations."""
    if not document.tokenised:
        return not document.names_only, not document.names_only
    return not all(each.is_software for each in document.mentions), bool(document.relations)


def _only(document: Document, spans: Sequence[Span]) -> Document:
    wanted = set(spans)
    kept = document.keeping(lambda each: document.sentences[document.sentence_number(each.start)] in wanted)
    return replace(kept, sentences=tuple(spans))
