"""A SKOS vocabulary as one HTML page, to browse and search without kgtool or a network."""

import base64
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Template
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.blank_nodes import renamed, stable_names
from kgtool.formats.concepts import deprecated_by, kinds_in, parents_by, tree_roots
from kgtool.formats.files import replacing_packed
from kgtool.formats.language_tags import customary_case
from kgtool.namespaces import RDFS, SKOS, SKOSXL
from kgtool.reachability import reach
from kgtool.store.graph import Node

_NAMES = (SKOS.prefLabel, SKOSXL.prefLabel, RDFS.label)


def write_vocabulary_page(triples: Iterable[Triple], path: Path, *, name: str) -> None:
    """Write all that is said of the concepts, schemes and collections, with the script that shows it.

    `name` heads the page, unless the vocabulary is one scheme with a title.
    """
    vocabulary = _Vocabulary(triples)
    if "concept" not in vocabulary.kinds.values():
        raise KgtoolError(f"{path}: there are no SKOS concepts to put on a page. Write RDF instead.")
    folder = files("kgtool.formats") / "page"
    template, style, script = (
        (folder / f"vocabulary.{each}").read_text(encoding="utf-8") for each in ("html", "css", "js")
    )
    data = json.dumps(vocabulary.as_json(), ensure_ascii=False, separators=(",", ":"))
    page = Template(template, autoescape=True, keep_trailing_newline=True).render(
        name=name,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        # Only a `<` could end the element that holds the data.
        data=data.replace("<", "\\u003c"),
    )
    with replacing_packed(path) as file:
        file.write(page.encode())


def property_in_words(iri: str) -> str:
    """
    >>> property_in_words("http://www.w3.org/2004/02/skos/core#scopeNote")
    'Scope note'
    """
    name = re.split("[/#:]", iri.rstrip("/#"))[-1]
    words = re.sub("(?<=[a-z])[A-Z](?![A-Z])", lambda start: f" {start[0].lower()}", name).replace("_", " ")
    return words[:1].upper() + words[1:]


class _Vocabulary:
    def __init__(self, triples: Iterable[Triple]) -> None:
        distinct = set(triples)
        names = stable_names(distinct)
        self._said: defaultdict[Node, defaultdict[NamedNode, list[Node | Literal]]]
        self._said = defaultdict(lambda: defaultdict(list))
        self._stated: defaultdict[NamedNode, list[Triple]] = defaultdict(list)
        for triple in (renamed(each, names) for each in distinct) if names else distinct:
            subject, predicate, value = triple
            self._said[subject][predicate].append(value)
            self._stated[predicate].append(triple)
        self.kinds = kinds_in(self._stated.__getitem__)

    def _all(self, node: Node | Literal, *predicates: NamedNode) -> list[Node | Literal]:
        said = None if isinstance(node, Literal) else self._said.get(node)
        return [value for predicate in predicates for value in said.get(predicate, ())] if said else []

    def _reached(self) -> list[Node]:
        """The entries, whatever SKOS links to them, and the labels, notes and the like that they lead to."""
        links = (each for name, stated in self._stated.items() if SKOS.iri in name.value for each in stated)
        starts: set[Any] = {*self.kinds, *(each.subject for each in links if each.object in self.kinds)}
        found = reach(starts, lambda node: chain(*self._said[node].values()), self._said)
        return sorted(found, key=str)

    def as_json(self) -> dict[str, object]:
        """A value is the place of a node, an IRI that is not described, or a text with its language."""
        nodes = self._reached()
        places = {node: place for place, node in enumerate(nodes)}
        used = sorted({predicate for node in nodes for predicate in self._said[node]}, key=str)
        properties = {predicate: place for place, predicate in enumerate(used)}

        def written(value: Node | Literal) -> object:
            if isinstance(value, Literal):
                return [value.value, customary_case(value.language)] if value.language else [value.value]
            return places.get(value, _id(value))

        def statements(node: Node) -> Iterator[list[object]]:
            for predicate, values in sorted(self._said[node].items(), key=lambda said: properties[said[0]]):
                yield [properties[predicate], *map(written, sorted(values, key=str))]

        concepts = [node for node in nodes if self.kinds.get(node) == "concept"]
        parents, deprecated = parents_by(self._stated.__getitem__), deprecated_by(self._stated.__getitem__)
        languages = Counter(
            customary_case(text.language)
            for node in concepts
            for label in self._all(node, *_NAMES, SKOS.altLabel, SKOSXL.altLabel)
            for text in [label, *self._all(label, SKOSXL.literalForm)]
            if isinstance(text, Literal) and text.language
        )
        return {
            "languages": sorted(languages, key=lambda tag: (-languages[tag], tag)),
            "properties": [[each.value, property_in_words(each.value)] for each in used],
            "roots": [places[node] for node in tree_roots(concepts, lambda node: parents.get(node, ()))],
            "deprecated": [places[node] for node in concepts if node in deprecated],
            "nodes": [[_id(node), self.kinds.get(node, ""), *statements(node)] for node in nodes],
        }


def _id(node: Node) -> str:
    return node.value if isinstance(node, NamedNode) else str(node)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
