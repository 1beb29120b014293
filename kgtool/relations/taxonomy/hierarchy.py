"""A vocabulary as the rankers see it: numbered concepts, with their texts in one language and their links."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import rustworkx
from pyoxigraph import Literal, NamedNode

from kgtool.store.graph import Graph
from kgtool.terms import Relation, clean_term, folded, primary_language, term_node
from kgtool.vocabulary.labels import deprecated_concepts

Link = tuple[int, int]


@dataclass(frozen=True)
class Concept:
    #: The preferred label, without a leading notation such as `B.04`.
    name: str
    #: None for a bare term.
    node: NamedNode | None = None
    #: The preferred label as it is written.
    label: str = ""
    synonyms: tuple[str, ...] = ()
    definition: str = ""
    #: False if its name stands in, from another language, for a missing preferred label.
    translated: bool = field(default=True, repr=False)
    #: Its preferred labels in other languages.
    translations: tuple[str, ...] = ()

    @property
    def iri(self) -> NamedNode:
        return self.node or term_node(self.name)


@dataclass(frozen=True)
class Hierarchy:
    concepts: Sequence[Concept]
    language: str
    #: Each is a child's number and its parent's.
    links: Sequence[Link] = ()
    #: Both directions of each `skos:related`.
    related: Sequence[Link] = ()
    #: The vocabulary's, for messages.
    name: str = field(default="", repr=False)

    def __len__(self) -> int:
        return len(self.concepts)

    @cached_property
    def names(self) -> list[str]:
        return [concept.name for concept in self.concepts]

    @cached_property
    def graph(self) -> "rustworkx.PyDiGraph[int, None]":
        """Edges run from parent to child, so that rustworkx's ancestors are a concept's ancestors."""
        graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
        graph.add_nodes_from(range(len(self)))
        graph.add_edges_from_no_data([(parent, child) for child, parent in self.links])
        return graph

    def parents(self, concept: int) -> list[int]:
        return sorted(self.graph.predecessor_indices(concept))

    def children(self, concept: int) -> list[int]:
        return sorted(self.graph.successor_indices(concept))

    def ancestors(self, concept: int) -> set[int]:
        return rustworkx.ancestors(self.graph, concept)

    def descendants(self, concept: int) -> set[int]:
        return rustworkx.descendants(self.graph, concept)

    def are_related(self, one: int, other: int) -> bool:
        return (one, other) in self._related

    def are_siblings(self, one: int, other: int) -> bool:
        return not set(self.parents(one)).isdisjoint(self.parents(other))

    def named(self, text: str) -> list[int]:
        """The concepts that have this label, in any case. Those that prefer it come first."""
        return self._by_label.get(folded(text), [])

    def relations(self, first: str, second: str) -> list[Relation]:
        """What it says of two terms, at any depth. Homonyms and cycles give several answers."""
        links = list(product(self.named(first), self.named(second)))
        holds = {
            Relation.SAME_AS: any(one == two for one, two in links),
            Relation.BROADER: any(one in self.ancestors(two) for one, two in links),
            Relation.NARROWER: any(two in self.ancestors(one) for one, two in links),
        }
        return [relation for relation in holds if holds[relation]] or [Relation.OTHER]

    @cached_property
    def _related(self) -> set[Link]:
        return set(self.related)

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        numbered = list(enumerate(self.concepts))
        labels = [(at, text) for at, concept in numbered for text in (concept.name, concept.label) if text]
        labels += [(at, text) for at, concept in numbered for text in concept.synonyms]
        found: dict[str, list[int]] = defaultdict(list)
        for at, key in dict.fromkeys((at, folded(text)) for at, text in labels):
            found[key].append(at)
        return dict(found)

    def leaves(self) -> list[int]:
        """The concepts that have a parent and no child."""
        return sorted({child for child, _ in self.links} - {parent for _, parent in self.links})

    def only(self, kept: Iterable[int]) -> "Hierarchy":
        """These concepts, numbered in this order, with the links among them."""
        number = {old: new for new, old in enumerate(kept)}

        def among(links: Sequence[Link]) -> list[Link]:
            return [(number[one], number[two]) for one, two in links if one in number and two in number]

        concepts = [self.concepts[old] for old in number]
        return replace(self, concepts=concepts, links=among(self.links), related=among(self.related))


def read_hierarchy(graph: Graph, language: str | None = None) -> Hierarchy:
    """The live concepts that have a label, in the order of their IRIs. `language` defaults to the commonest.

    A concept that has no preferred label in the language goes by its English one, or by any other.
    """
    facts: dict[str, dict[NamedNode, list[Literal]]] = defaultdict(lambda: defaultdict(list))
    pairs: dict[str, list[tuple[NamedNode, NamedNode]]] = defaultdict(list)
    deprecated = deprecated_concepts(graph)
    for concept, aspect, value in graph.select("taxonomy/concepts"):
        if not isinstance(value, Literal):
            pairs[aspect.value].append((concept, value))
        elif concept not in deprecated:
            facts[aspect.value][concept].append(value)
    preferred = {
        node: written
        for node, labels in facts["preferred"].items()
        if (written := [label for label in labels if label.value.strip()])
    }
    counts = Counter(label.language for labels in preferred.values() for label in labels if label.language)
    language = language or max(sorted(counts), key=lambda tag: (counts[tag], tag == "en"), default="en")
    primary = primary_language(language)

    def fits(text: Literal) -> bool:
        return primary_language(text.language or primary) == primary

    def texts(aspect: str, node: NamedNode) -> list[str]:
        return sorted({clean_term(text.value) for text in facts[aspect][node] if fits(text)} - {""})

    concepts = []
    for node in sorted(preferred, key=str):
        best = min(preferred[node], key=lambda text: (not fits(text), text.language != "en", str(text)))
        label = clean_term(best.value)
        code, _, rest = label.partition(" ")
        name = rest if rest and code in texts("notation", node) else label
        synonyms = tuple(text for text in texts("alternative", node) if text != name)
        foreign = {clean_term(text.value) for text in preferred[node] if not fits(text)}
        definition = " ".join(texts("definition", node))
        concepts.append(Concept(name, node, label, synonyms, definition, fits(best), tuple(sorted(foreign))))
    number = {concept.node: at for at, concept in enumerate(concepts)}

    def links(aspect: str) -> list[Link]:
        among = ((one, two) for one, two in pairs[aspect] if one in number and two in number)
        return sorted({(number[one], number[two]) for one, two in among if one != two})

    return Hierarchy(concepts, language, links("parent"), links("related"))
