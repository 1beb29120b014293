"""Finding a vocabulary's concepts by their labels, and naming new ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import count

from pyoxigraph import Literal, NamedNode

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import DCTERMS, RDFS, SKOS, SKOSXL
from kgtool.store.graph import Graph, Term
from kgtool.terms import clean_term, concept_node, primary_language, straightened

#: After this many, reading all of a vocabulary's nodes is quicker than looking for more.
_MANY_LOOK_UPS = 2000


def folded(text: str) -> str:
    return straightened(clean_term(text)).casefold()


def spelling_key(text: str) -> str:
    """The same for new terms that differ only in case. An acronym keeps its own: WHO is not who."""
    return text if re.fullmatch("[A-Z]{2,5}", text) else folded(text)


def labels_in(graph: Graph) -> Iterator[tuple[NamedNode, Literal, bool]]:
    """Each label by which a concept can be found, and whether it is a preferred one."""
    for concept, label, preferred in graph.select("vocabulary/labels"):
        # Not in the query, where a FILTER would look each term up a second time.
        if type(concept) is NamedNode and type(label) is Literal:
            yield concept, label, preferred is not None


class Concepts:
    """Reads each part of the vocabulary once, and only when it is asked for."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self._look_ups = graph, 0

    def named(
        self, text: str, language: str | None = None, *, without: Container[tuple[Term, Term, bool]] = ()
    ) -> list[NamedNode]:
        """The concepts that this label fits best; more than one means that it is ambiguous.

        A live concept beats a deprecated one; then the language, a preferred label and the exact case count.
        """
        fits: dict[tuple[bool, ...], dict[NamedNode, None]] = defaultdict(dict)
        for concept, label, preferred in self._labels.get(folded(text), ()):
            if (concept, label, preferred) in without:
                continue
            live = concept not in self.deprecated
            successors = [] if live else self.graph.objects(concept, DCTERMS.isReplacedBy)
            if len(successors) == 1 and isinstance(successors[0], NamedNode):
                concept = successors[0]
            in_language = not language or primary_language(label.language or language) == primary_language(
                language
            )
            fits[live, in_language, preferred, clean_term(label.value) == text][concept] = None
        return sorted(fits[max(fits)], key=str) if fits else []

    def could_name(self, text: str) -> bool:
        """False if no label has this text. That is told much sooner than what a label names."""
        return folded(text) in (self._labels if "_labels" in vars(self) else self._label_texts)

    def search(self, text: str) -> Iterator[tuple[NamedNode, Literal]]:
        """Concepts, each with a label that has the text in it. Short labels that start with it lead."""
        wanted = folded(text)
        keys = sorted((key for key in self._labels if wanted in key), key=len)
        for key in sorted(keys, key=lambda key: not key.startswith(wanted)):
            yield from ((concept, label) for concept, label, _ in self._labels[key])

    def prepare(self) -> None:
        """Read now what would otherwise be read on first use."""
        self._look_ups = _MANY_LOOK_UPS
        _ = self._described, self._labels, self.deprecated, self.main_scheme, self.containers

    def unused_node(self, base: str, label: str) -> NamedNode:
        candidates = (concept_node(base, label if n == 1 else f"{label} ({n})") for n in count(1))
        return next(node for node in candidates if not self.graph.has(node))

    def language_of(self, texts: list[str]) -> str | None:
        """The language that most of these terms have as labels, or else most of the vocabulary."""
        labels = [label for text in texts for _, label, _ in self._labels.get(folded(text), ())]
        labels = labels or [label for fits in self._labels.values() for _, label, _ in fits]
        languages = Counter(label.language for label in labels if label.language)
        return max(sorted(languages), key=lambda tag: (languages[tag], tag == "en"), default=None)

    @cached_property
    def namespace(self) -> str | None:
        """The start that most concepts' IRIs share."""
        row = next(self.graph.select("vocabulary/namespace"), None)
        return row["namespace"].value if row else None

    @cached_property
    def schemes(self) -> list[Term]:
        """Largest first."""
        return [row["scheme"] for row in self.graph.select("vocabulary/schemes")]

    @property
    def main_scheme(self) -> Term:
        return next(iter(self.schemes), None)

    @cached_property
    def containers(self) -> set[Term]:
        """The concept schemes and the collections."""
        return {row["container"] for row in self.graph.select("vocabulary/containers")}

    def schemes_of(self, concept: Term) -> list[Term]:
        tops = [triple.subject for triple in self.graph.match(None, SKOS.hasTopConcept, concept)]
        return (
            self.graph.objects(concept, SKOS.inScheme)
            or self.graph.objects(concept, SKOS.topConceptOf)
            or tops
        )

    def label(self, node: Term, language: str | None = None) -> str:
        """What to call a node when talking to people."""
        if isinstance(node, Literal):
            return node.value
        labels = (
            self._at_hand(node) or self.labels_of(node, "prefLabel") or self.graph.objects(node, RDFS.label)
        )
        labels = labels or self.graph.objects(node, DCTERMS.title) or self._openings(node)
        order = [language, "en", None]
        best = min(
            (label for label in labels if isinstance(label, Literal)),
            key=lambda label: (order.index(label.language) if label.language in order else 3, str(label)),
            default=node,
        )
        return str(best.value)

    def _openings(self, record: Term) -> list[Term]:
        texts = (each.value for each in self.graph.objects(record, DCTERMS.abstract))
        return [Literal(text if len(text) <= 100 else f"{text[:99]}…") for text in texts]

    def describes(self, node: Term) -> bool:
        if self._at_hand(node):
            return True
        self._look_ups += 1
        return self.graph.has(node) if self._look_ups < _MANY_LOOK_UPS else node in self._described

    def labels_of(self, concept: Term, role: str) -> list[Term]:
        """A concept's `prefLabel`, `altLabel` or `hiddenLabel` texts, whether SKOS or SKOS-XL states them."""
        stated = [*self.graph.objects(concept, SKOS[role]), *self.graph.objects(concept, SKOSXL[role])]
        return [text for label in stated for text in self.texts(label)]

    def texts(self, label: Term) -> list[Term]:
        """A plain label itself, or a SKOS-XL label's literal forms."""
        return [label] if isinstance(label, Literal) else self.graph.objects(label, SKOSXL.literalForm)

    def _at_hand(self, concept: Term) -> list[Term] | None:
        """Its preferred labels, if all labels have been read already. That is much quicker than a look-up."""
        return self.preferred.get(concept) if "_labels" in vars(self) else None

    @cached_property
    def preferred(self) -> dict[Term, list[Literal]]:
        """Every concept that has a preferred label, with those labels."""
        labels = defaultdict(list)
        for concept, label, preferred in (fit for fits in self._labels.values() for fit in fits):
            if preferred:
                labels[concept].append(label)
        return dict(labels)

    @cached_property
    def deprecated(self) -> set[Term]:
        marks = ((predicate, value) for predicate, values in DEPRECATION.items() for value in values)
        return {triple.subject for mark in marks for triple in self.graph.match(None, *mark)}

    @cached_property
    def _described(self) -> set[Term]:
        return {row[0] for row in self.graph.select("vocabulary/described")}

    @cached_property
    def _label_texts(self) -> set[str]:
        labels = (row[0] for row in self.graph.select("vocabulary/label-texts"))
        return {folded(label.value) for label in labels if type(label) is Literal}

    @cached_property
    def _labels(self) -> dict[str, list[tuple[NamedNode, Literal, bool]]]:
        labels = defaultdict(list)
        for fit in labels_in(self.graph):
            labels[folded(fit[1].value)].append(fit)
        return labels
