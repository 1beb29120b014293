"""The order and the names in which a graph is written, whatever the syntax."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, groupby
from operator import attrgetter

from pyoxigraph import Literal, NamedNode

from kgtool.errors import KgtoolError
from kgtool.formats.blank_nodes import with_stable_names
from kgtool.formats.language_tags import customary_case
from kgtool.namespaces import PREFIXES, RDF, SKOS, XSD
from kgtool.parallel import in_batches
from kgtool.store.graph import Node
from kgtool.store.ntriples import parsed

Value = Node | Literal
Properties = list[tuple[NamedNode, list[Value]]]

_LEADING = [str(each) for each in (RDF.type, SKOS.prefLabel, SKOS.altLabel)]
# What all of Turtle, XML and JSON-LD allow, without escapes.
_PREFIX_NAME = re.compile(r"(?!xml)[a-z]([\w-]*\w)?|", re.IGNORECASE | re.ASCII)
_SPLIT_IRI = re.compile(r"<(.*[/#:])(\w(?:[\w.-]*[\w-])?)>", re.ASCII)


class Layout:
    """A graph without duplicates, sorted, its blank nodes named by their content.

    Terms are held as N-Triples spells them.
    """

    def __init__(
        self, chunks: Iterable[bytes], prefixes: Mapping[str, str], language_tags: Mapping[str, str]
    ) -> None:
        #: For each subject, a predicate and a value in turn.
        self._said: dict[str, list[str]] = defaultdict(list)
        predicates: dict[str, str] = {}
        # Each term that ends in an IRI is held once, however often it occurs.
        terms: dict[str, str] = {}
        for lines in with_stable_names(chunks):
            for line in lines:
                subject, predicate, value = line.split(" ", 2)
                said = self._said[subject]
                said.append(predicates.setdefault(predicate, predicate))
                said.append(terms.setdefault(value, value) if value[-1] == ">" else value)
        #: In the order in which they are written.
        self.predicates = [each for each in _LEADING if each in predicates]
        self.predicates += sorted(predicates.keys() - _LEADING, key=lambda each: each[:-1])

        self.tag = cache(lambda tag: language_tags.get(tag) or customary_case(tag))
        if nested := next((each for each in terms if each.startswith("<<")), None):
            raise KgtoolError(f"RDF 1.2 triple terms cannot be written: {nested}")
        iris = {each[each.rindex("<") :] for each in {*terms, *predicates, *self._said} if each[0] != "_"}
        # JSON-LD would take the start of `doi:10.1/x` for a prefix named `doi`.
        schemes = {each[1:].partition(":")[0] for each in iris}
        prefix_of = {
            iri: name
            for offered in ({n: i for n, i in PREFIXES.items() if n not in prefixes}, prefixes)
            for name, iri in sorted(offered.items(), reverse=True)
            if _PREFIX_NAME.fullmatch(name) and name not in schemes
        }
        #: `prefix:name` for each IRI that has such a form, and the prefixes that those use.
        self.short: dict[str, str] = {}
        used = {}
        for match in filter(None, map(_SPLIT_IRI.fullmatch, iris)):
            if (prefix := prefix_of.get(match[1])) is not None:
                self.short[match[0]], used[prefix] = f"{prefix}:{match[2]}", match[1]
        self.prefixes = dict(sorted(used.items()))

    def statements(self) -> Iterator[tuple[str, list[tuple[int, str]]]]:
        """Each subject with its values, and the place of their predicates among `predicates`."""
        place_of = {each: place for place, each in enumerate(self.predicates)}.__getitem__
        for subject in sorted(self._said):
            said = self._said[subject]
            yield subject, sorted(set(zip(map(place_of, said[::2]), said[1::2], strict=True)))

    def descriptions(self) -> Iterator[tuple[Node, Properties]]:
        """The same as terms."""
        lines = (f"{s} {self.predicates[at]} {value}" for s, said in self.statements() for at, value in said)
        triples = chain.from_iterable(map(parsed, in_batches(lines, 10_000)))
        for subject, said in groupby(triples, attrgetter("subject")):
            properties = groupby(said, attrgetter("predicate"))
            yield subject, [(name, [each.object for each in stated]) for name, stated in properties]  # type: ignore[misc]


def written_datatype(literal: Literal) -> NamedNode | None:
    """The datatype, unless it goes without saying."""
    return None if literal.language or literal.datatype == XSD.string else literal.datatype
