"""RDF out: lossless, sorted, one statement a line, and the same bytes for the same graph.

Oxigraph's own writers keep the order and the blank-node ids that they are given, write JSON-LD on one line,
and lose carriage returns in RDF/XML.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.files import extension, replacing_packed
from kgtool.formats.known_formats import FORMATS, extensions_of
from kgtool.formats.rdf_layout import Layout, Value, written_datatype
from kgtool.namespaces import RDF
from kgtool.parallel import in_batches
from kgtool.store.ntriples import chunks_of

#: The name of the syntax for each extension.
RDF_EXTENSIONS = {suffix: each.name for suffix, each in extensions_of("rdf", written=True).items()}
_json = partial(json.dumps, ensure_ascii=False)


def write_rdf(
    triples: Iterable[Triple] | Iterable[bytes],
    path: Path,
    *,
    prefixes: Mapping[str, str] | None = None,
    language_tags: Mapping[str, str] | None = None,
) -> None:
    """Write the syntax that the extension names, gzipped after `.gz`. `path` is replaced only on success."""
    syntax = RDF_EXTENSIONS.get(extension(path))
    if syntax is None:
        raise KgtoolError(f"{path}: an RDF file's name must end in {', '.join(RDF_EXTENSIONS)}.")
    with replacing_packed(path) as file:
        dump_rdf(triples, file, syntax, prefixes=prefixes, language_tags=language_tags)


def dump_rdf(
    triples: Iterable[Triple] | Iterable[bytes],
    stream: BinaryIO,
    syntax: str,
    *,
    prefixes: Mapping[str, str] | None = None,
    language_tags: Mapping[str, str] | None = None,
) -> None:
    """Write `turtle`, `rdfxml`, `jsonld` or `ntriples` to a binary stream. The graph is held in memory.

    The triples may come as chunks of N-Triples. `prefixes` and `language_tags` are those of the source's
    `Reading`. Other language tags get their customary case, such as `en-GB`.
    """
    lines = FORMATS[syntax].write(Layout(chunks_of(triples), prefixes or {}, language_tags or {}))
    for batch in in_batches(lines, 10_000):
        stream.write(("\n".join(batch) + "\n").encode())


def _speller(layout: Layout, short: Mapping[str, str]) -> Callable[[str], str]:
    """For a term in N-Triples: with its language tag as the source spelt it, and its IRI short."""

    @cache
    def respelt(suffix: str) -> str:
        if suffix.startswith("@"):
            tag, dashes, direction = suffix[1:].partition("--")
            return f"@{layout.tag(tag)}{dashes}{direction}"
        return suffix[:2] + short.get(suffix[2:], suffix[2:])

    def spelt(term: str) -> str:
        text, quote, suffix = term.rpartition('"')
        return f'{text}"{respelt(suffix)}' if quote else short.get(term, term)

    return spelt


def ntriples_lines(layout: Layout) -> Iterator[str]:
    spelt = _speller(layout, {})
    for subject, said in layout.statements():
        yield from [f"{subject} {layout.predicates[at]} {spelt(value)} ." for at, value in said]


def turtle_lines(layout: Layout) -> Iterator[str]:
    spelt, short = _speller(layout, layout.short), layout.short.get
    verbs = ["a" if each == str(RDF.type) else spelt(each) for each in layout.predicates]
    yield from (f"@prefix {prefix}: <{iri}> ." for prefix, iri in layout.prefixes.items())
    for subject, said in layout.statements():
        stated = "".join([f"    {verbs[at]} {short(value) or spelt(value)} ;\n" for at, value in said])
        # The full stop has a line of its own, so that a new last statement leaves the line above it alone.
        yield f"\n{spelt(subject)}\n{stated}    ."


def jsonld_lines(layout: Layout) -> Iterator[str]:
    def name(node: Value) -> str:
        if not isinstance(node, NamedNode):
            return str(node)
        short = layout.short.get(str(node), ":")
        return node.value if short.startswith(":") else short

    def written(value: Value) -> str:
        if not isinstance(value, Literal):
            return _json({"@id": name(value)})
        datatype = written_datatype(value)
        parts = {
            "@language": value.language and layout.tag(value.language),
            "@direction": value.direction and value.direction.value,
            "@type": datatype and name(datatype),
        }
        details = {key: part for key, part in parts.items() if part}
        return _json({"@value": value.value, **details} if details else value.value)

    context = ",\n".join(
        f"    {_json(prefix)}: {_json(iri)}" for prefix, iri in layout.prefixes.items() if prefix
    )
    yield f'{{\n  "@context": {{\n{context}\n  }},\n  "@graph": ['
    opening = "    {"
    for subject, properties in layout.descriptions():
        yield opening
        opening = "    }, {"
        types: list[Value] = []
        for predicate, values in properties:
            if predicate == RDF.type and not any(isinstance(value, Literal) for value in values):
                types = values
            else:
                lines = ",\n".join(f"        {written(value)}" for value in values)
                yield f"      {_json(name(predicate))}: [\n{lines}\n      ],"
        if types:
            yield f'      "@type": {_json(list(map(name, types)))},'
        # Every node has an id, so with the id last a new property changes no other line's comma.
        yield f'      "@id": {_json(name(subject))}'
    yield "  ]\n}" if opening == "    {" else "    }\n  ]\n}"
