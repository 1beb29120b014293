"""What the taxonomy commands read: lists of terms, and vocabularies in their curated view."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike as AnyPath
from pathlib import Path

from pyoxigraph import Literal

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.files import extension, read_text
from kgtool.formats.input_file import as_path
from kgtool.formats.outlines import read_outline
from kgtool.graphs.concepts import labels_in
from kgtool.graphs.inputs import GraphInput, PathLike
from kgtool.graphs.opening import open_graph
from kgtool.namespaces import RDF, SKOS
from kgtool.relations.taxonomy.hierarchy import Hierarchy, read_hierarchy
from kgtool.relations.verdicts import MAX_TERM_LENGTH
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph, Term
from kgtool.store.sources import Source
from kgtool.terms import clean_term

TermsInput = PathLike | Sequence[str]

#: The search for neighbours is exact, so its time grows with the square of the number of terms.
MAX_TERMS = 100_000


def open_terms(terms: TermsInput, folder: StoreFolder) -> tuple[str, list[str]]:
    """What to call a list, and its distinct terms in order. A table or a graph gives its preferred labels."""
    if not isinstance(terms, str | AnyPath):
        label, texts = "terms", [clean_term(term) for term in terms]
    elif extension(path := as_path(terms)) in ("", ".txt") and terms not in folder.catalogue().entries:
        text = read_text(path)
        # Told before the lines are parsed, with room for a term that is indented in several ways.
        if len({line.strip() for line in text.split("\n")}) > 2 * MAX_TERMS:
            raise InputError(path.name, f"it is far over the limit of {MAX_TERMS:,} terms")
        label, texts = path.name, [item.term for item in read_outline(path, text)]
    else:
        label, texts = path.name, _preferred_labels(terms, folder)
    distinct = [text for text in dict.fromkeys(texts) if text]
    if not distinct:
        raise InputError(label, "it holds no terms", remedy="Give one term a line.")
    if len(distinct) > MAX_TERMS:
        raise InputError(label, f"it has {len(distinct):,} terms, and the limit is {MAX_TERMS:,}")
    if len(longest := max(distinct, key=len)) > MAX_TERM_LENGTH:
        cause = (
            f"the term {longest[:40]!r}… has {len(longest)} characters, and the limit is {MAX_TERM_LENGTH}"
        )
        raise InputError(label, cause, remedy="Give one term a line.")
    return label, distinct


def _preferred_labels(source: PathLike, folder: StoreFolder) -> list[str]:
    labels: dict[Term, list[Literal]] = defaultdict(list)
    schemes = set()
    with open_graph(source, store=folder.path) as opened:
        for triple in opened.curated_as_written():
            if triple.predicate == SKOS.prefLabel and isinstance(triple.object, Literal):
                labels[triple.subject].append(triple.object)
            elif (triple.predicate, triple.object) == (RDF.type, SKOS.ConceptScheme):
                schemes.add(triple.subject)
    texts = [label for node, each in labels.items() if node not in schemes for label in each]
    if len(languages := sorted({label.language or "none" for label in texts})) > 1:
        cause = f"it has terms in several languages ({', '.join(languages)})"
        raise InputError(source, cause, remedy="Give a list in one language.")
    return [clean_term(label.value) for label in texts]


def has_links(terms: TermsInput, folder: StoreFolder) -> bool:
    """Whether what was given as terms is a vocabulary with a hierarchy."""
    if not isinstance(terms, str | AnyPath) or extension(Path(terms)) == ".txt":
        return False
    if not extension(Path(terms)) and terms not in folder.catalogue().entries:
        return False
    with open_graph(terms, store=folder.path) as opened:
        return any(triple.predicate in (SKOS.broader, SKOS.narrower) for triple in opened.written())


def open_hierarchy(
    vocabulary: "GraphInput | Source", folder: StoreFolder, language: str | None, terms: Sequence[str] = ()
) -> Hierarchy:
    """Without `language`, in the vocabulary's language that `terms` look most like, or else its commonest."""
    with open_graph(vocabulary, store=folder.path) as opened:
        name, graph = opened.name, Graph(opened.in_memory())
    hierarchy = read_hierarchy(graph, language or _likeliest_language(graph, terms))
    if not hierarchy:
        raise KgtoolError(f"{name} has no concept with a skos:prefLabel, so there is nothing to work with.")
    if len(hierarchy) > MAX_TERMS:
        raise KgtoolError(f"{name} has {len(hierarchy):,} concepts, and the limit here is {MAX_TERMS:,}.")
    return hierarchy


def digest_of(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _likeliest_language(graph: Graph, terms: Sequence[str]) -> str | None:
    """By the letter triples of the vocabulary's own labels, among the languages that most concepts have."""
    labels: dict[str, list[str]] = defaultdict(list)
    for _, label, preferred in labels_in(graph) if terms else ():
        if preferred and label.language:
            labels[label.language].append(label.value)
    most = max(map(len, labels.values()), default=0)
    asked = Counter(_trigrams(terms))

    def likelihood(language: str) -> float:
        seen = Counter(_trigrams(labels[language]))
        total = seen.total() + len(asked)
        return sum(count * math.log((seen[trigram] + 0.5) / total) for trigram, count in asked.items())

    return max((tag for tag in sorted(labels) if len(labels[tag]) > most / 2), key=likelihood, default=None)


def _trigrams(texts: Sequence[str]) -> Iterator[str]:
    padded = (f" {text.lower()} " for text in texts)
    return (text[at : at + 3] for text in padded for at in range(len(text) - 2))
