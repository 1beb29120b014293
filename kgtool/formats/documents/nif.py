"""Documents and their mentions as NIF triples in SoMeSci's model, and back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.formats.documents.document import Document, Mention, MentionRelation, Span
from kgtool.formats.documents.identities import PMC_BASE, document_iri, doi_of, short_hash, year_in
from kgtool.formats.documents.labels import (
    INTENTION_CLASSES,
    INTENTION_NAMES,
    KINDS,
    RELATION_NAMES,
    RELATION_PROPERTIES,
    TYPE_CLASSES,
    TYPE_NAMES,
)
from kgtool.formats.documents.sentences import split_sentences
from kgtool.namespaces import DCTERMS, ITS, KG, NIF, PRISM, RDF, RDFS, XSD
from kgtool.store.graph import Graph, Term, text_of

#: A sentence that claims to start further on than this is put straight after the one before.
_FURTHEST_START = 10**8


class Anchored:
    """The nodes of a document, of some of its sentences, and of its mentions. IRIs derive from the text."""

    def __init__(self, document: Document, *, all_sentences: bool = False) -> None:
        self.document = document = document.with_whole_mentions()
        self.node = NamedNode(document.iri)
        self._inside = dict(document.by_sentence())
        self.sentences = {
            (start, end): NamedNode(
                f"{document.iri.partition('#')[0]}#{start}-{short_hash(document.text[start:end], 8)}"
            )
            for start, end in (document.sentences if all_sentences else self._inside)
        }
        self.mentions = {
            position: NamedNode(
                f"{self.sentences[span].value}/{mention.start - span[0]}-{mention.end - span[0]}"
            )
            for span, positions in self._inside.items()
            for position in positions
            for mention in [document.mentions[position]]
        }

    def text_triples(self) -> Iterator[Triple]:
        """What is a fact of the text, whoever is right about the mentions."""
        document = self.document
        yield Triple(self.node, RDF.type, NIF.Context)
        if document.title:
            yield Triple(self.node, DCTERMS.title, Literal(document.title))
        if document.year:
            yield Triple(self.node, DCTERMS.issued, Literal(f"{document.year:04}", datatype=XSD.gYear))
        if document.journal:
            yield Triple(self.node, PRISM.publicationName, Literal(document.journal))
        if doi_of(document.iri) or document.iri.startswith(PMC_BASE):
            yield Triple(self.node, DCTERMS.identifier, Literal(document.id.removeprefix(PMC_BASE)))
        for (start, end), sentence in self.sentences.items():
            yield Triple(sentence, RDF.type, NIF.Sentence)
            yield Triple(sentence, NIF.isString, Literal(document.text[start:end]))
            yield Triple(sentence, NIF.beginIndex, Literal(start))
            yield Triple(sentence, NIF.broaderContext, self.node)
            for position in self._inside.get((start, end), ()):
                mention, phrase = document.mentions[position], self.mentions[position]
                yield Triple(phrase, RDF.type, NIF.Phrase)
                yield Triple(phrase, NIF.anchorOf, Literal(mention.text))
                yield Triple(phrase, NIF.beginIndex, Literal(mention.start - start))
                yield Triple(phrase, NIF.endIndex, Literal(mention.end - start))
                yield Triple(phrase, NIF.referenceContext, sentence)

    def mention_triples(self, position: int) -> list[Triple]:
        """Its type, then any intention and identity."""
        mention, phrase = self.document.mentions[position], self.mentions[position]
        triples = [Triple(phrase, ITS.taClassRef, TYPE_CLASSES[mention.type])]
        if mention.intention:
            triples.append(Triple(phrase, ITS.taClassRef, INTENTION_CLASSES[mention.intention]))
        if mention.identity:
            triples.append(Triple(phrase, ITS.taIdentRef, NamedNode(mention.identity)))
        return triples

    def relation_triple(self, relation: MentionRelation) -> Triple:
        described, describing = self.mentions[relation.target], self.mentions[relation.source]
        return Triple(described, RELATION_PROPERTIES[relation.type], describing)


def corpus_triples(document: Document, *, all_sentences: bool = True) -> Iterator[Triple]:
    """An annotated document with its mentions asserted."""
    anchored = Anchored(document, all_sentences=all_sentences)
    yield from anchored.text_triples()
    if document.split:
        yield Triple(anchored.node, KG.split, Literal(document.split))
    for position in anchored.mentions:
        yield from anchored.mention_triples(position)
    named = {each.identity: each.program for each in document.mentions if each.identity and each.program}
    yield from (Triple(NamedNode(iri), RDFS.label, Literal(name)) for iri, name in named.items())
    yield from map(anchored.relation_triple, anchored.document.relations)


@dataclass
class Claims:
    """What is said of one phrase: each property's values, with the score and number of a prediction."""

    values: dict[Term, dict[Term, tuple[float | None, int]]] = field(default_factory=dict)

    def add(self, predicate: Term, value: Term, score: float | None = None, number: int = 0) -> None:
        self.values.setdefault(predicate, {})[value] = score, number

    def first(self, predicate: NamedNode, among: Mapping[Term, str] | None = None) -> Term | None:
        found = (each for each in self.values.get(predicate, ()) if among is None or each in among)
        return min(found, key=str, default=None)

    def text(self, predicate: NamedNode) -> str:
        return text_of(term) if (term := self.first(predicate)) is not None else ""


class NifReader:
    """Reads the documents of a graph. A phrase without a class is no mention."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def documents(self) -> Iterator[Document]:
        """NIF calls sentences contexts too, and in SoMeSci a document has a broader context as well."""
        graph = self._graph
        contexts = {triple.subject for triple in graph.match(None, RDF.type, NIF.Context)}
        parts: dict[Term, list[Term]] = defaultdict(list)
        for part, _, whole in graph.match(None, NIF.broaderContext):
            if whole in contexts or graph.has(part, RDF.type, NIF.Sentence):
                parts[whole].append(part)
        sentences = {part for each in parts.values() for part in each if part not in parts}
        for node in sorted((contexts | parts.keys()) - sentences, key=str):
            own = [part for part in parts.get(node, ()) if part in sentences]
            if own or node not in parts:
                yield self._article(node, own)

    def _article(self, node: Term, sentences: list[Term]) -> Document:
        """Under its article's IRI, so that it is the same paper as that article's file."""
        stated = self._stated(node)
        # In plain NIF, phrases count their offsets in the whole text.
        is_whole = not sentences and stated.text(NIF.isString)
        document = self.document(node, [node] if is_whole else sentences)
        if is_whole:
            spans = tuple(split_sentences(document.text))
            document = replace(document, sentences=spans).with_whole_mentions()
        if isinstance(node, BlankNode):
            return replace(document, iri=document_iri(document.text))
        article = stated.text(NIF.broaderContext).rstrip("/")
        return replace(document, iri=article) if article.startswith(PMC_BASE) else document

    def document(self, node: Term, sentences: Iterable[Term]) -> Document:
        """Sentences stand at their offsets where the graph gives them, with line ends for what it lacks."""
        pieces: list[str] = []
        spans: list[Span] = []
        phrases: dict[Term, tuple[Mention, Claims]] = {}
        problems = []
        described = [(each, self._stated(each)) for each in sentences]
        for sentence, stated in sorted(described, key=lambda each: _place(*each)):
            text, length = stated.text(NIF.isString), spans[-1][1] if spans else 0
            start = _index(stated, NIF.beginIndex)
            start = start if length <= start < _FURTHEST_START else length + bool(spans)
            pieces += ["\n" * (start - length), text]
            spans.append((start, start + len(text)))
            for phrase in (each.subject for each in self._graph.match(None, NIF.referenceContext, sentence)):
                claims = self.claims(phrase)
                if mention := self._mention(claims, start):
                    if 0 <= mention.start - start < mention.end - start <= len(text) and (
                        text[mention.start - start : mention.end - start] == mention.text
                    ):
                        phrases[phrase] = mention, claims
                    else:
                        problems.append(f"{phrase}: the offsets do not select {mention.text[:60]!r}.")
                elif unknown := claims.values.get(ITS.taClassRef, {}).keys() - INTENTION_NAMES.keys():
                    problems.append(f"{phrase}: {min(map(str, unknown))} is not one of SoMeSci's types.")
        about = self._stated(node)
        return Document(
            name=text_of(node),
            iri=text_of(node),
            title=about.text(DCTERMS.title),
            year=year_in(about.text(DCTERMS.issued)),
            journal=about.text(PRISM.publicationName),
            annotated=True,
            split=about.text(KG.split),
            text="".join(pieces),
            sentences=tuple(spans),
            mentions=tuple(mention for mention, _ in phrases.values()),
            relations=tuple(_relations({phrase: claims for phrase, (_, claims) in phrases.items()})),
            problems=tuple(problems),
        ).keeping(lambda _: True)

    def claims(self, phrase: Term) -> Claims:
        return self._stated(phrase)

    def _stated(self, node: Term) -> Claims:
        claims = Claims()
        for triple in self._graph.match(node):
            claims.add(triple.predicate, triple.object)
        return claims

    def _mention(self, claims: Claims, sentence_start: int) -> Mention | None:
        if (kind := claims.first(ITS.taClassRef, TYPE_NAMES)) is None:
            return None
        start, end = (sentence_start + _index(claims, each) for each in (NIF.beginIndex, NIF.endIndex))
        score, number = claims.values[ITS.taClassRef][kind]
        mention = Mention(start, end, claims.text(NIF.anchorOf), TYPE_NAMES[kind], score=score, number=number)
        if mention.type in KINDS:
            intention = claims.first(ITS.taClassRef, INTENTION_NAMES)
            mention = replace(mention, intention=INTENTION_NAMES[intention] if intention else "Mention")
        if isinstance(identity := claims.first(ITS.taIdentRef), NamedNode):
            names = (label.value for label in self._graph.literals(identity, RDFS.label))
            mention = replace(mention, identity=identity.value, program=min(names, default=""))
        return mention


def _relations(phrases: Mapping[Term, Claims]) -> Iterator[MentionRelation]:
    positions = {phrase: position for position, phrase in enumerate(phrases)}
    for phrase, claims in phrases.items():
        for predicate in claims.values.keys() & RELATION_NAMES.keys():
            for source, (score, number) in claims.values[predicate].items():
                if source in positions:
                    name = RELATION_NAMES[predicate]
                    yield MentionRelation(name, positions[source], positions[phrase], score, number)


def _index(claims: Claims, predicate: NamedNode) -> int:
    text = claims.text(predicate)
    return int(text) if text.isdecimal() and len(text) < 12 else -1


def _place(sentence: Term, stated: Claims) -> tuple[int, list[int], str]:
    """Without offsets, `sentence9` comes before `sentence10`."""
    numbers = [int(digits) for digits in re.findall(r"\d{1,9}", str(sentence))]
    return _index(stated, NIF.beginIndex), numbers, str(sentence)
