"""Documents as the contents of a run, and back."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.identities import short_hash
from kgtool.formats.documents.nif import Anchored, Claims, NifReader
from kgtool.namespaces import DCTERMS, KG, RDF, RDFS
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Operation, Prediction

TASK = "mentions"
_SHOWN_AROUND = 50


def run_contents(
    document: Document, number: int, stored: set[int], given: str | None = None
) -> Iterator[Prediction | Triple]:
    """The `number`th input, with its text and any `given` mentions as facts, and its predictions.

    `stored` grows by a hash of each sentence, so that further copies of a document only point at the first.
    """
    anchored = Anchored(document)
    source = NamedNode("urn:kgtool:input:" + short_hash(f"{number} {document.name} {document.text}", 24))
    yield Triple(source, RDF.type, KG.Input)
    yield Triple(source, KG.number, Literal(number))
    yield Triple(source, RDFS.label, Literal(document.name))
    yield Triple(source, KG.denotes, anchored.node)
    yield from (Triple(source, DCTERMS.hasPart, sentence) for sentence in anchored.sentences.values())
    yield from (Triple(source, RDFS.comment, Literal(problem)) for problem in document.problems)
    new = {span for span, sentence in anchored.sentences.items() if hash(sentence) not in stored}
    stored.update(map(hash, anchored.sentences.values()))
    if len(new) < len(anchored.sentences):
        whole = anchored.document
        document = whole.keeping(lambda each: whole.sentences[whole.sentence_number(each.start)] in new)
        anchored = Anchored(document)
    yield from anchored.text_triples()
    for position, mention in enumerate(document.mentions):
        lead, *others = anchored.mention_triples(position)
        named = (
            (Triple(NamedNode(mention.identity), RDFS.label, Literal(mention.program)),)
            if mention.program
            else ()
        )
        if mention.is_among(given):
            yield from (lead, *others, *named)
        else:
            evidence = _around(anchored.document, mention)
            yield Prediction(
                lead, mention.score, evidence, companions=tuple(map(Operation, others)), context=named
            )
    for relation in document.relations:
        evidence = _around(
            anchored.document, *(document.mentions[at] for at in (relation.source, relation.target))
        )
        yield Prediction(anchored.relation_triple(relation), relation.score, evidence)


def _around(document: Document, *mentions: Mention) -> str:
    """The mentions «marked», among the words next to them."""
    start, end = document.sentences[document.sentence_number(mentions[0].start)]
    ordered = sorted(mentions, key=lambda mention: mention.start)
    at, last = max(start, ordered[0].start - _SHOWN_AROUND), min(end, ordered[-1].end + _SHOWN_AROUND)
    pieces = ["…" if at > start else ""]
    for mention in ordered:
        pieces += [document.text[at : mention.start], f"«{mention.text}»"]
        at = mention.end
    return " ".join("".join([*pieces, document.text[at:last], "…" if last < end else ""]).split())


class _RunReader(NifReader):
    def __init__(self, run: Graph, without: Collection[int]) -> None:
        super().__init__(run)
        self._without = without

    def claims(self, phrase: Term) -> Claims:
        claims = self._stated(phrase)
        statements: dict[Term | None, Claims] = {
            each.subject: self._stated(each.subject) for each in self._graph.match(None, RDF.subject, phrase)
        }
        # A job that was resumed between two copies of a document has its statements twice. The first counts.
        for statement in sorted(statements.values(), key=lambda each: -int(each.text(KG.number) or 0)):
            lead = statements.get(statement.first(KG.partOf), statement)
            number, score = int(lead.text(KG.number)), lead.text(KG.score)
            predicate, value = statement.first(RDF.predicate), statement.first(RDF.object)
            if predicate and value and number not in self._without:
                claims.add(predicate, value, float(score) if score else None, number)
        return claims


def run_documents(run: Graph, start: int = 0, *, without: Collection[int] = ()) -> Iterator[Document]:
    """A run's documents in input order, one at a time, from position `start` on.

    Their text is the sentences that have mentions, at their true offsets. `without` names proposals to omit.
    """
    reader = _RunReader(run, without)
    for number in count(start + 1):
        numbered = (each.subject for each in run.match(None, KG.number, Literal(number)))
        given = next((node for node in numbered if run.has(node, RDF.type, KG.Input)), None)
        if given is None:
            return
        document = reader.document(run.objects(given, KG.denotes)[0], run.objects(given, DCTERMS.hasPart))
        yield replace(document, name=run.literals(given, RDFS.label)[0].value)


def graph_documents(graph: Graph) -> Iterator[Document]:
    """Of a corpus in NIF, or of an exported run, whose mentions are reified."""
    return run_documents(graph) if graph.has(None, RDF.type, KG.Input) else NifReader(graph).documents()


def run_problems(run: Graph) -> list[str]:
    """The sentences that the job had to leave out, also before it was stopped and resumed."""
    return sorted(
        f"{run.literals(source, RDFS.label)[0].value}: {problem.value}"
        for source, _, problem in run.match(None, RDFS.comment)
    )
