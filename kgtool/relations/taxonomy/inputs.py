"""What the taxonomy commands read: lists of terms, and vocabularies in their curated view."""

import hashlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike as AnyPath
from pathlib import Path

from pyoxigraph import Literal

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.files import read_text
from kgtool.formats.input_file import as_path
from kgtool.formats.known_formats import format_of
from kgtool.formats.reading import IMPLIED
from kgtool.graphs.concepts import labels_in
from kgtool.graphs.inputs import GraphInput, PathLike, read_input
from kgtool.graphs.opening import is_file, open_graph
from kgtool.namespaces import RDF, SKOS
from kgtool.relations.taxonomy.hierarchy import Hierarchy, read_hierarchy
from kgtool.relations.verdicts import MAX_TERM_LENGTH
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph
from kgtool.store.sources import Source
from kgtool.terms import clean_term

TermsInput = PathLike | Sequence[str]

#: The search for neighbours is exact, so its time grows with the square of the number of terms.
MAX_TERMS = 100_000
_NAMING = (SKOS.prefLabel, RDF.type)

log = logging.getLogger(__name__)


def open_terms(terms: TermsInput, folder: StoreFolder, *, implied: bool = True) -> tuple[str, list[str]]:
    """What to call a list, and its distinct terms in order. A table or a graph gives its preferred labels.

    Without `implied`, a term that a table names only as a parent or the like is not among them.
    """
    if not isinstance(terms, str | AnyPath):
        # A data frame's column has numbers for missing values.
        label, texts = "terms", [clean_term(str(term)) for term in terms if isinstance(term, str | int)]
    else:
        label, texts = Path(terms).name, _preferred_labels(terms, folder, implied)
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


def _preferred_labels(source: PathLike, folder: StoreFolder, implied: bool) -> list[str]:
    others: set[object] = set()
    if isinstance(source, str) and not is_file(source, folder, None):
        with open_graph(source, store=folder.path) as opened:
            triples = [each for each in opened.curated_as_written() if each.predicate in _NAMING]
    else:
        # Told before the lines are parsed, with room for a term that is indented in several ways.
        text = read_text(as_path(source)) if _is_list(source) else ""
        if len({line.strip() for line in text.split("\n")}) > 2 * MAX_TERMS:
            raise InputError(Path(source).name, f"it is far over the limit of {MAX_TERMS:,} terms")
        reading = read_input(source)
        triples = [each for each in reading.triples if each.predicate in _NAMING]
        others.update(() if implied else reading.implied)
        for repair in reading.repairs:
            if implied or not repair.startswith(IMPLIED):
                log.warning("%s: %s", source, repair)
    others.update(each.subject for each in triples if each.object == SKOS.ConceptScheme)
    texts = [
        each.object for each in triples if isinstance(each.object, Literal) and each.subject not in others
    ]
    if len(languages := sorted({label.language or "none" for label in texts})) > 1:
        cause = f"it has terms in several languages ({', '.join(languages)})"
        raise InputError(source, cause, remedy="Give a list in one language.")
    return [clean_term(label.value) for label in texts]


def _is_list(source: PathLike) -> bool:
    path = as_path(source)
    return path.is_file() and bool((found := format_of(path)) and found.serves("list"))


def has_links(terms: TermsInput, folder: StoreFolder) -> bool:
    """Whether what was given as terms is a vocabulary with a hierarchy."""
    if not isinstance(terms, str | AnyPath) or (terms not in folder.catalogue().entries and _is_list(terms)):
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
