"""Replacing a remote graph, whole or not at all."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pyoxigraph import BlankNode, NamedNode, RdfFormat, Store, Triple, serialize
from scipy.cluster.hierarchy import DisjointSet

from kgtool.errors import EndpointError
from kgtool.progress import Progress
from kgtool.remote.answers import count
from kgtool.remote.endpoint import Endpoint, Refusal
from kgtool.store.graph import quads

#: Virtuoso's compiler takes about 1,400 triples where there are blank nodes.
_TRIPLES_A_REQUEST = 1000
_BYTES_A_REQUEST = 500_000

log = logging.getLogger(__name__)


def graph_size(endpoint: Endpoint, graph: NamedNode) -> int:
    return count(endpoint, f"GRAPH {graph} {{ ?s ?p ?o }}")


def replace_graph(queries: Endpoint, updates: Endpoint, graph: NamedNode, triples: Sequence[Triple]) -> int:
    """Fill a graph on the side, count it, and only then move it into place. Returns its size."""
    requests = list(_requests(triples))
    # Named by its content, so that the same command clears up after one that was killed.
    digest = hashlib.sha256(graph.value.encode())
    for statements in requests:
        digest.update(statements.encode())
    new, old = (NamedNode(f"urn:kgtool:publishing:{digest.hexdigest()[:16]}:{age}") for age in ("new", "old"))
    updates.update(f"DROP SILENT GRAPH {new}")
    try:
        progress = Progress(f"Parts sent to {updates.name}", len(requests))
        for statements in requests:
            # Virtuoso refuses blank nodes in INSERT DATA.
            opening, closing = ("", " WHERE { }") if "_:" in statements else ("DATA ", "")
            updates.update(f"INSERT {opening}{{ GRAPH {new} {{\n{statements}}} }}{closing}")
            progress.add()
        size = graph_size(queries, new)
        if size != len(triples) and size != (expected := _distinct_values(triples)):
            raise EndpointError(f"{queries.name} holds {size:,} of the {expected:,} triples that were sent.")
        # MOVE is not one transaction on every server.
        # A copy that is there already was made before a move that broke off, and is the only whole one.
        old_size = graph_size(queries, old)
        if not old_size and (old_size := graph_size(queries, graph)):
            updates.update(f"COPY GRAPH {graph} TO GRAPH {old}")
    except BaseException as error:
        _drop(updates, new)
        if isinstance(error, EndpointError):
            raise EndpointError(f"{str(error).rstrip('.')}. The graph {graph} is as it was.") from None
        raise
    try:
        updates.update(f"MOVE GRAPH {new} TO GRAPH {graph}")
    except EndpointError as error:
        outcome = f"The graph {graph} may be old, new or in between: publish it again."
        outcome += f" Its old triples are kept in {old}." if old_size else ""
        if isinstance(error, Refusal):
            with suppress(EndpointError):
                updates.update(
                    f"COPY GRAPH {old} TO GRAPH {graph}" if old_size else f"DROP SILENT GRAPH {graph}"
                )
                outcome = f"The graph {graph} is as it was."
                _drop(updates, new, old)
        raise EndpointError(f"{str(error).rstrip('.')}. {outcome}") from None
    _drop(updates, old)
    return size


def _drop(updates: Endpoint, *graphs: NamedNode) -> None:
    for graph in graphs:
        try:
            updates.update(f"DROP SILENT GRAPH {graph}")
        except EndpointError:
            log.warning("%s may still hold the working graph %s, which you can drop.", updates.name, graph)


def _requests(triples: Sequence[Triple]) -> Iterator[str]:
    """N-Triples in parts. A blank node means nothing in another request, so its triples stay together."""
    part: list[bytes] = []
    size = length = 0
    for group in _inseparable(triples):
        if part and (size + len(group) > _TRIPLES_A_REQUEST or length > _BYTES_A_REQUEST):
            yield b"".join(part).decode()
            part, size, length = [], 0, 0
        part.append(serialize(group, format=RdfFormat.N_TRIPLES) or b"")
        size, length = size + len(group), length + len(part[-1])
    if part:
        yield b"".join(part).decode()


def _inseparable(triples: Sequence[Triple]) -> Iterator[list[Triple]]:
    linked = DisjointSet()
    with_blank = []
    for triple in triples:
        nodes = [each for each in (triple.subject, triple.object) if type(each) is BlankNode]
        if not nodes:
            yield [triple]
            continue
        for node in nodes:
            linked.add(node)
        linked.merge(nodes[0], nodes[-1])
        with_blank.append((nodes[0], triple))
    groups: dict[BlankNode, list[Triple]] = {}
    for node, triple in with_blank:
        groups.setdefault(linked[node], []).append(triple)
    yield from groups.values()


def _distinct_values(triples: Sequence[Triple]) -> int:
    """Stores take `01` and `1` for one number."""
    store = Store()
    store.bulk_extend(quads(triples))
    return len(store)
