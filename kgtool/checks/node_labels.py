"""Nodes as an editor knows them: by their labels."""

from collections.abc import Sequence

from pyoxigraph import DefaultGraph, Literal, NamedNode, Store, Triple

from kgtool.namespaces import DCTERMS, KG, NIF, PREFIXES, RDFS, SKOS, SKOSXL
from kgtool.store.graph import Node, Term

SHOWN = 5
_STANDARD = tuple(PREFIXES.values())
_NAMING = (
    SKOS.prefLabel,
    SKOSXL.prefLabel,
    RDFS.label,
    DCTERMS.title,
    KG.text,
    SKOSXL.literalForm,
    NIF.anchorOf,
)
# Text from a file must not steer the terminal, and an editor needs to see what is wrong with it.
_UNPRINTABLE = {code: f"\\u{code:04x}" for code in (*range(0x20), *range(0x7F, 0xA0), 0x200B, 0xFEFF)}


def printable(text: str) -> str:
    return text if text.isprintable() else text.translate(_UNPRINTABLE)


def _prefixed(node: NamedNode) -> str:
    prefix = next(prefix for prefix, iri in PREFIXES.items() if node.value.startswith(iri))
    return f"{prefix}:{node.value.removeprefix(PREFIXES[prefix])}"


def listing(names: Sequence[str], total: int) -> str:
    """`a, b and c`, or `a, b and 7 more` where `names` are only the first of `total`."""
    shown = [*names, f"{total - len(names):,} more"] if total > len(names) else list(names)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


class Names:
    def __init__(self, graph: Store, language: str = "en") -> None:
        self._graph, self._language = graph, language.lower()
        self._names: dict[Term, str] = {}

    def __call__(self, term: Term) -> str:
        name = self._names.get(term)
        if name is None:
            name = self._names[term] = printable(self._name(term))
        return name

    def several(self, terms: Sequence[Term]) -> str:
        shown = terms[:SHOWN]
        names = [self(term) for term in shown]
        if len(set(names)) < len(names):
            names = [f"{name} {term}" for name, term in zip(names, shown, strict=True)]
        return listing(names, len(terms))

    def statement(self, triple: Triple) -> str:
        return " ".join(str(term) if isinstance(term, Triple) else self(term) for term in triple)

    def _name(self, term: Term) -> str:
        if isinstance(term, Literal):
            return f"“{term.value}”" + (f"@{term.language}" if term.language else "")
        if isinstance(term, NamedNode) and term.value.startswith(_STANDARD):
            return _prefixed(term)
        label = self._label(term) if isinstance(term, Node) else ""
        return f"“{label}”" if label else str(term)

    def _label(self, node: Node) -> str:
        for naming in _NAMING:
            labels = self.values_of(node, naming)
            if naming == SKOSXL.prefLabel:
                labels = [
                    form
                    for label in labels
                    if isinstance(label, Node)
                    for form in self.values_of(label, SKOSXL.literalForm)
                ]
            texts = [
                (label.language or "", label.value)
                for label in labels
                if isinstance(label, Literal) and label.value.strip()
            ]
            if texts:
                return min(texts, key=lambda text: (not text[0].startswith(self._language), text))[1]
        return ""

    def values_of(self, node: Node, predicate: NamedNode) -> list[Term | Triple]:
        return [quad.object for quad in self._graph.quads_for_pattern(node, predicate, None, DefaultGraph())]
