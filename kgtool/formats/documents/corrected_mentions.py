"""A reviewer's correction of a proposed mention: its words, its label or its link."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.identities import SOFTWARE_BASE, squashed, unlinked_iri
from kgtool.formats.documents.labels import ATTRIBUTES, INTENTIONS, NAMED_KINDS
from kgtool.formats.documents.nif import NifReader
from kgtool.formats.documents.words import word_spans
from kgtool.namespaces import NIF, RDFS
from kgtool.store.graph import Graph, Term, in_memory

_IRI = re.compile(r"(?:https?://|urn:)\S+")
_PART = re.compile(r'\s*("[^"]+"|(?:https?://|urn:)\S*[^\s;]|[^;]*[^;\s])')


def stated_mention(triples: Iterable[Triple], phrase: Term) -> Document:
    """The sentence of a phrase, at its place in its document, with that mention alone."""
    graph = in_memory(
        each for each in triples if each.predicate != NIF.referenceContext or each.subject == phrase
    )
    [sentence] = graph.objects(phrase, NIF.referenceContext)
    return NifReader(graph).document(graph.objects(sentence, NIF.broaderContext)[0], [sentence])


def corrected_mention(document: Document, answer: str, run: Graph, makers: Iterable[str] = ()) -> Mention:
    """`answer` has any of these, between semicolons: the words, a label, and an IRI or `no link`.

    With the name of one of its `makers` added, it is the same program.
    """
    proposed = mention = document.mentions[0]
    is_named, link = proposed.type in NAMED_KINDS, None
    types = NAMED_KINDS if is_named else () if proposed.is_software else ATTRIBUTES
    for part in _PART.findall(answer):
        labels = {each.lower(): each for each in (*types, *INTENTIONS * proposed.is_software)}
        said = [labels.get(word) for word in re.findall(r"[^\s_()]+", part.lower())]
        if said and all(said):
            for label in filter(None, said):
                mention = (
                    replace(mention, intention=label) if label in INTENTIONS else replace(mention, type=label)
                )
        elif is_named and (_IRI.fullmatch(part) or part.lower() == "no link"):
            link = part
        else:
            start, end = _nearest(document, part.strip('"'), labels.values())
            mention = replace(mention, start=start, end=end, text=document.text[start:end])
    name = " ".join(mention.text.split())
    if link and _IRI.fullmatch(link):
        try:
            labelled = run.literals(NamedNode(link), RDFS.label)
        except ValueError as error:
            raise KgtoolError(f"{link} is not an IRI: {error}") from error
        return replace(mention, identity=link, program=min((each.value for each in labelled), default=name))
    same = {squashed([maker, proposed.text]) for maker in makers}
    if link or (is_named and mention.text != proposed.text and squashed(name) not in same):
        # Other words may be another program, as SPSS Amos is. They get the link that the run gives that name.
        known = [] if link else list(_programs(run, name))
        return replace(mention, identity=known[0] if len(known) == 1 else unlinked_iri(name), program=name)
    return mention


def added_mention(document: Document, answer: str, run: Graph) -> Mention:
    """Software that `answer` names, as for `corrected_mention`, outside the document's mentions."""
    text, end = document.text, document.mentions[0].end
    for each in document.mentions:
        text = text[: each.start] + "\N{MIDDLE DOT}" * (each.end - each.start) + text[each.end :]
    unnamed = Mention(end, end, "", "Application", "Usage")
    mention = corrected_mention(replace(document, text=text, mentions=(unnamed,)), answer, run)
    if not mention.text:
        raise KgtoolError("Give the software's name, as the sentence has it.")
    return mention


def _programs(run: Graph, name: str) -> Iterator[str]:
    named = run.subjects(RDFS.label, Literal(name))
    return (each.value for each in named if not each.value.startswith(("urn:kgtool:input:", SOFTWARE_BASE)))


def _nearest(document: Document, words: str, labels: Iterable[str]) -> tuple[int, int]:
    """Whole words, where they overlap the proposal or else are closest to it."""
    [sentence], [proposed] = document.sentences, document.mentions
    edges = {edge for span in word_spans(document.text, sentence) for edge in span}
    pattern = re.compile(r"\s+".join(map(re.escape, words.split())))
    spans = [found.span() for found in pattern.finditer(document.text, *sentence) if found[0]]
    if not (whole := [span for span in spans if edges.issuperset(span)]):
        raise KgtoolError(
            f"The sentence does not have the words {words!r}{' outside its mentions' * (not proposed.text)}. "
            "Give its words, a link's IRI, `no link`, "
            f"or one of {', '.join(labels)}; put a semicolon between several."
        )
    return min(whole, key=lambda span: max(span[0] - proposed.end, proposed.start - span[1]))
