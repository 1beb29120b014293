"""The order and the names in which a graph is written, whatever the syntax."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.blank_nodes import renamed, stable_names
from kgtool.formats.language_tags import customary_case
from kgtool.namespaces import PREFIXES, RDF, SKOS, XSD
from kgtool.store.graph import Node

Value = Node | Literal
Properties = list[tuple[NamedNode, list[Value]]]

_LEADING = {predicate: at for at, predicate in enumerate((RDF.type, SKOS.prefLabel, SKOS.altLabel))}
# What all of Turtle, XML and JSON-LD allow, without escapes.
_PREFIX_NAME = re.compile(r"(?!xml)[a-z]([\w-]*\w)?|", re.IGNORECASE | re.ASCII)
_LOCAL_NAME = re.compile(r"\w([\w.-]*[\w-])?", re.ASCII)


class Layout:
    """A graph without duplicates, sorted, its blank nodes named by their content."""

    def __init__(
        self, triples: Iterable[Triple], prefixes: Mapping[str, str], language_tags: Mapping[str, str]
    ) -> None:
        self._statements: defaultdict[Node, tuple[list[NamedNode], list[Value]]]
        self._statements = defaultdict(lambda: ([], []))
        # Each IRI is held once, however often it occurs.
        self._iris: dict[NamedNode, NamedNode] = {}
        with_blanks: dict[Triple, None] = {}
        for triple in triples:
            subject, predicate, value = triple
            if type(subject) is NamedNode and type(value) in (NamedNode, Literal):
                self._add(subject, predicate, value)
            elif isinstance(subject, Triple) or isinstance(value, Triple):
                raise KgtoolError(f"RDF 1.2 triple terms cannot be written: {triple}")
            else:
                with_blanks[triple] = None
        names = stable_names(with_blanks)
        for triple in with_blanks:
            self._add(*renamed(triple, names))

        self.tag = cache(lambda tag: language_tags.get(tag) or customary_case(tag))
        # JSON-LD would take the start of `doi:10.1/x` for a prefix named `doi`.
        schemes = {node.value.partition(":")[0] for node in self._iris}
        self._prefix_of = {
            iri: name
            for offered in ({n: i for n, i in PREFIXES.items() if n not in prefixes}, prefixes)
            for name, iri in sorted(offered.items(), reverse=True)
            if _PREFIX_NAME.fullmatch(name) and name not in schemes and iri.endswith(("/", "#", ":"))
        }
        #: The prefixes that shorten some IRI of the graph.
        self.prefixes = dict(
            sorted(
                {
                    short[0]: node.value.removesuffix(short[1])
                    for node in self._iris
                    if (short := self.short(node))
                }.items()
            )
        )

    def _add(self, subject: Node, predicate: NamedNode, value: Value) -> None:
        held = self._iris.setdefault
        if type(subject) is NamedNode:
            subject = held(subject, subject)
        if type(value) is NamedNode:
            value = held(value, value)
        elif type(value) is Literal and (datatype := written_datatype(value)):
            held(datatype, datatype)
        predicates, values = self._statements[subject]
        predicates.append(held(predicate, predicate))
        values.append(value)

    def short(self, node: NamedNode) -> tuple[str, str] | None:
        """The prefix and the local name, if the IRI has them."""
        iri = node.value
        cut = max(iri.rfind("/"), iri.rfind("#"), iri.rfind(":")) + 1
        prefix = self._prefix_of.get(iri[:cut])
        return (prefix, iri[cut:]) if prefix is not None and _LOCAL_NAME.fullmatch(iri, cut) else None

    def predicates(self) -> set[NamedNode]:
        return {predicate for predicates, _ in self._statements.values() for predicate in predicates}

    def descriptions(self) -> Iterator[tuple[Node, Properties]]:
        for subject in sorted(self._statements, key=str):
            values: defaultdict[NamedNode, set[Value]] = defaultdict(set)
            for predicate, value in zip(*self._statements[subject], strict=True):
                values[predicate].add(value)
            order = sorted(
                values, key=lambda predicate: (_LEADING.get(predicate, len(_LEADING)), predicate.value)
            )
            yield subject, [(predicate, sorted(values[predicate], key=str)) for predicate in order]


def written_datatype(literal: Literal) -> NamedNode | None:
    """The datatype, unless it goes without saying."""
    return None if literal.language or literal.datatype == XSD.string else literal.datatype
