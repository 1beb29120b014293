"""What the taxonomy commands read: lists of terms, and vocabularies in their curated graph."""

import hashlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike as AnyPath
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.files import read_text
from kgtool.formats.input_file import as_path
from kgtool.formats.known_formats import format_of
from kgtool.formats.parsed_source import IMPLIED, UNTAGGED
from kgtool.graphs.inputs import GraphInput, PathLike, read_input
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.stored_names import stored_entry
from kgtool.namespaces import OWL, RDF, RDFS, SKOS, SKOSXL
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy, read_hierarchy
from kgtool.relations.verdicts import MAX_TERM_LENGTH
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph, Term, in_memory
from kgtool.store.sources import Source
from kgtool.terms import clean_term, primary_language
from kgtool.vocabulary.labels import PLAIN, deprecated_concepts, labels_in, with_plain_labels

TermsInput = PathLike | Sequence[str]

#: The search for neighbours is exact, so its time grows with the square of the number of terms.
MAX_TERMS = 100_000
_UNSEEN = 1e-4
_TEXTS = (SKOS.prefLabel, SKOS.altLabel, SKOS.definition, SKOS.scopeNote)
_MARKS = {RDF.type, RDFS.subClassOf, SKOSXL.literalForm, *DEPRECATION}
_READ = {*_TEXTS, *_MARKS, *PLAIN, SKOS.broader}
_NO_TERMS = (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection, OWL.Ontology)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    """What a table says of a term."""

    #: Its other labels and its notes. Those in the term's own language have no tag.
    texts: tuple[tuple[NamedNode, Literal], ...] = ()
    #: Each by its label, or else its IRI.
    parents: tuple[str, ...] = ()

    def concept(self, term: str) -> Concept:
        labels = [text for role, text in self.texts if role in (SKOS.prefLabel, SKOS.altLabel)]
        notes = [text.value for _, text in self.texts if text not in labels and not text.language]
        return Concept(
            term,
            synonyms=tuple(text.value for text in labels if not text.language),
            definition=clean_term(" ".join(notes)),
            translations=tuple(text.value for text in labels if text.language),
        )


class TermList(NamedTuple):
    name: str
    #: The distinct terms, in order.
    rows: dict[str, Row]
    #: Only where a table or a graph has labels in more than English.
    language: str | None


def open_terms(
    terms: TermsInput, folder: StoreFolder, *, implied: bool = True, language: str | None = None
) -> TermList:
    """A table or a graph gives its preferred labels, in `language` or else its commonest.

    Without `implied`, a term that a table names only as a parent or the like is not among them.
    """
    if not isinstance(terms, str | AnyPath):
        # A data frame's column has numbers for missing values.
        label, tag = "terms", None
        rows = {clean_term(str(term)): Row() for term in terms if isinstance(term, str | int)}
    else:
        label, (rows, tag) = Path(terms).name, _rows(terms, folder, implied, language)
    distinct = {text: row for text, row in rows.items() if text}
    if not distinct:
        raise InputError(label, "it holds no terms", remedy="Give one term a line.")
    if len(distinct) > MAX_TERMS:
        raise InputError(label, f"it has {len(distinct):,} terms, and the limit is {MAX_TERMS:,}")
    if len(longest := max(distinct, key=len)) > MAX_TERM_LENGTH:
        cause = (
            f"the term {longest[:40]!r}… has {len(longest)} characters, and the limit is {MAX_TERM_LENGTH}"
        )
        raise InputError(label, cause, remedy="Give one term a line.")
    return TermList(label, distinct, tag)


def _rows(
    source: PathLike, folder: StoreFolder, implied: bool, language: str | None
) -> tuple[dict[str, Row], str | None]:
    others: set[Term] = set()
    if stored_entry(source, folder):
        with open_graph(source, store=folder.path) as opened:
            triples = [each for each in opened.curated_as_written() if each.predicate in _READ]
    else:
        # Told before the lines are parsed, with room for a term that is indented in several ways.
        text = read_text(as_path(source)) if _is_list(source) else ""
        if len({line.strip() for line in text.split("\n")}) > 2 * MAX_TERMS:
            raise InputError(Path(source).name, f"it is far over the limit of {MAX_TERMS:,} terms")
        reading = read_input(source)
        triples = [each for each in reading.triples if each.predicate in _READ]
        others.update(() if implied else reading.implied)
        for repair in reading.repairs:
            # The job settles the language of untagged terms.
            if not repair.startswith(UNTAGGED if implied else (UNTAGGED, IMPLIED)):
                log.warning("%s: %s", source, repair)
    marks = in_memory(each for each in triples if each.predicate in _MARKS and each.object != SKOS.Concept)
    kinds = [kind for upper in _NO_TERMS for kind in (upper, *marks.subjects(RDFS.subClassOf, upper))]
    others.update(deprecated_concepts(marks), *(marks.subjects(RDF.type, kind) for kind in kinds))
    said: dict[Term, list[Triple]] = defaultdict(list)
    labels: dict[Term, dict[str | None, str]] = defaultdict(dict)
    for each in with_plain_labels(marks, triples):
        said[each.subject].append(each)
        if each.predicate == SKOS.prefLabel and isinstance(each.object, Literal):
            labels[each.subject].setdefault(each.object.language, clean_term(each.object.value))
    listed = {node: own for node, own in labels.items() if node not in others}
    counts = Counter(tag for own in listed.values() for tag in own)
    wanted = primary_language(language)
    tag = max(
        counts,
        key=lambda tag: (bool(language) and primary_language(tag) == wanted, counts[tag], tag == "en"),
        default=None,
    )
    if counts[tag] < len(listed):
        cause = f"it has terms in several languages ({', '.join(sorted(each or 'none' for each in counts))})"
        raise InputError(source, cause, remedy="Give every term in one of them.")

    def row(node: Term) -> Row:
        texts = [
            (role, Literal(value.value) if value.language == tag else value)
            for _, role, value in said[node]
            if role in _TEXTS
            and isinstance(value, Literal)
            and (role, value.language) != (SKOS.prefLabel, tag)
        ]
        above = [each.object for each in said[node] if each.predicate == SKOS.broader]
        parents = [labels.get(each, {}).get(tag) or str(each).strip("<>") for each in above]
        return Row(tuple(sorted(set(texts), key=str)), tuple(sorted(parents)))

    return {own[tag]: row(node) for node, own in listed.items()}, tag if set(counts) != {"en"} else None


def _is_list(source: PathLike) -> bool:
    path = as_path(source)
    return path.is_file() and bool((found := format_of(path)) and found.serves("list"))


def has_links(terms: TermsInput, folder: StoreFolder) -> bool:
    """Whether what was given as terms is a vocabulary with a hierarchy."""
    if not isinstance(terms, str | AnyPath) or (not stored_entry(terms, folder) and _is_list(terms)):
        return False
    with open_graph(terms, store=folder.path) as opened:
        return any(triple.predicate in (SKOS.broader, SKOS.narrower) for triple in opened.written())


def curated_hierarchy(
    vocabulary: "GraphInput | Source", folder: StoreFolder, language: str | None, terms: Sequence[str] = ()
) -> Hierarchy:
    """Without `language`, in the vocabulary's language that `terms` look most like, or else its commonest."""
    with open_graph(vocabulary, store=folder.path) as opened:
        name, graph = opened.name, Graph(opened.in_memory())
    return replace(read_hierarchy(graph, language or _likeliest_language(graph, terms)), name=name)


def open_hierarchy(
    vocabulary: "GraphInput | Source", folder: StoreFolder, language: str | None, terms: Sequence[str] = ()
) -> Hierarchy:
    """A `curated_hierarchy` of a size that the rankers can work with."""
    hierarchy = curated_hierarchy(vocabulary, folder, language, terms)
    name = hierarchy.name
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
        total = seen.total()
        # The same for every language, or one with short labels would win whatever is unfamiliar.
        return sum(count * math.log(seen[trigram] / total + _UNSEEN) for trigram, count in asked.items())

    return max((tag for tag in sorted(labels) if len(labels[tag]) > most / 2), key=likelihood, default=None)


def _trigrams(texts: Sequence[str]) -> Iterator[str]:
    padded = (f" {text.lower()} " for text in texts)
    return (text[at : at + 3] for text in padded for at in range(len(text) - 2))
