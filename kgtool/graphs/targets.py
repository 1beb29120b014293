"""The vocabulary that a run's proposals would change, and the concepts that its terms stand for."""

from collections.abc import Iterable
from dataclasses import dataclass

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.iris import checked_base
from kgtool.formats.language_tags import checked_tag
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.staged_sources import empty_vocabulary, vocabulary_source
from kgtool.namespaces import KG, RDF
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Node, Term, subject_of
from kgtool.store.sources import Source
from kgtool.terms import term_node
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import same_language, tagged
from kgtool.vocabulary.term_matching import is_free, new_node, term_id


@dataclass(frozen=True)
class Target:
    source: Source
    language: str
    #: The start of new concepts' IRIs.
    base: str
    #: For each term: its text, the concept that it denotes, and that concept's label if it is new.
    terms: dict[str, tuple[Triple, ...]]

    @property
    def name(self) -> str:
        return self.source.entry.name

    @property
    def digest(self) -> str:
        return self.source.entry.digest


def link_terms(
    terms: Iterable[str],
    vocabulary: "GraphInput | Source | None",
    *,
    default_name: str,
    language: str | None,
    base: str | None,
    folder: StoreFolder,
) -> Target:
    """Find each term in a vocabulary. Without one, the target is an empty scheme named `default_name`."""
    if language:
        checked_tag(language)
    if base:
        checked_base(base)
    texts = list(dict.fromkeys(terms))
    if vocabulary is None:
        source = empty_vocabulary(default_name, base or own_base(default_name), language or "en", folder)
    elif isinstance(vocabulary, Source):
        source = vocabulary
    else:
        source = vocabulary_source(vocabulary, folder, language=language, base=base)
    with open_graph(source, store=folder.path) as opened:
        linker = TermLinker(
            opened.curated,
            opened.name,
            language or opened.curated.language_of(texts) or "en",
            base,
            strictly=bool(language),
        )
        described = {text: linker.describe(Literal(text, language=linker.language)) for text in texts}
    return Target(source, linker.language, linker.base, described)


class TermLinker:
    """Finds each term's concept, or sets aside the IRI that it would get."""

    def __init__(
        self, graph: CuratedGraph, name: str, language: str, base: str | None, *, strictly: bool = False
    ) -> None:
        """`strictly` is for terms whose language was stated. A guessed one only counts in a tie."""
        self._graph, self.language, self._is_own_base, self._is_strict = graph, language, bool(base), strictly
        self.base = checked_base(base) if base else graph.conventions.namespace or own_base(name)
        #: Terms that differ only in case are one new concept, spelt as the first of them.
        self._new: dict[str, Triple] = {}
        self._labels: dict[Node, Literal] = {}

    def describe(
        self, label: Literal, iri: NamedNode | None = None, *, is_new: bool = False
    ) -> tuple[Triple, ...]:
        """The term's text, the concept that it denotes, and that concept's label if it is new."""
        text, graph = label.value, self._graph
        is_usual = same_language(label.language, self.language)
        node = term_node(text if is_usual else tagged(label))
        links = []
        found = [] if is_new else graph.named(text, label.language, strictly=self._is_strict)
        if not found:
            if (key := term_id(label)) not in self._new:
                is_usable = iri and iri not in self._labels and is_free(graph, iri)
                concept = (
                    iri
                    if iri and is_usable
                    else new_node(graph, label, self.base, self._labels, own_base=self._is_own_base)
                )
                self._labels[concept], self._new[key] = label, Triple(concept, KG.newLabel, label)
            found, links = [subject_of(self._new[key])], [self._new[key]]
        if len(found) == 1:
            links.append(Triple(node, KG.denotes, found[0]))
        return Triple(node, RDF.type, KG.Term), Triple(node, KG.text, Literal(text)), *links

    def names(self, concept: Node, label: Term) -> bool:
        """Whether this is the label that a new concept will get."""
        return self._labels.get(concept) == label


def own_base(name: str) -> str:
    return f"urn:kgtool:concept:{name}:"
