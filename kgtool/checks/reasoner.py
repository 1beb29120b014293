"""What SKOS and SoMeSci entail, as SPARQL rules driven by the axioms in ontologies/."""

from itertools import islice
from typing import cast

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, QueryTriples, RdfFormat, Store

from kgtool.errors import KgtoolError
from kgtool.packaged import packaged_path, packaged_query

#: A chain of n concepts entails about 2n² triples, so a small file could otherwise fill the memory.
MOST_INFERRED = 10_000_000


def infer(
    graph: Store, source: NamedNode | DefaultGraph, into: NamedNode, *, limit: int = MOST_INFERRED
) -> int:
    """Add to `into` what `source` entails and does not assert, and count it. Nothing else changes.

    The source's own sub-properties, inverses and subclasses count beside those of SKOS.
    """
    axioms = BlankNode()
    for name in ("skos", "somesci"):
        graph.load(path=packaged_path(f"ontologies/{name}.ttl"), format=RdfFormat.TURTLE, to_graph=axioms)
    total = 0

    def apply(rule: str) -> int:
        nonlocal total
        found = graph.query(packaged_query(f"reasoning/{rule}"), default_graph=[source, into, axioms])
        triples = set(islice(cast(QueryTriples, found), limit - total + 1))
        total += len(triples)
        if total > limit:
            raise KgtoolError(
                f"The graph entails more than {limit:,} triples. Ask with a path, such as skos:broader+."
            )
        graph.extend(Quad(triple.subject, triple.predicate, triple.object, into) for triple in triples)
        return len(triples)

    try:
        # Closing a relation that is already closed is cubic, so the closure runs once, between the others.
        while apply("properties"):
            pass
        apply("labels")
        apply("closure")
        while apply("properties"):
            pass
        apply("phrases")
        apply("types")
        apply("classes")
    finally:
        graph.remove_graph(axioms)
    return total
