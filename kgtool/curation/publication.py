"""Sending a curated graph, or a run, to a triple store."""

from kgtool.curation.exports import curated_triples
from kgtool.errors import EndpointError, KgtoolError
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.open_graph import open_graph
from kgtool.remote.endpoint import Endpoint
from kgtool.remote.graph_replacement import graph_size, replace_graph
from kgtool.remote.remote_graph import graph_iri
from kgtool.store.folder import StorePath


def publish(
    source: GraphInput,
    *,
    endpoint: str,
    graph: str,
    update_endpoint: str | None = None,
    replace: bool = False,
    provenance: bool = False,
    complete: bool = False,
    timeout: float | None = None,
    store: StorePath = None,
) -> int:
    """Make what `export` writes the endpoint's named `graph`, and return how many triples it then holds.

    A graph that has triples is replaced only with `replace`, and only once all of the new one has arrived.
    `update_endpoint` is for servers that take updates at another address. `timeout` is in seconds.
    """
    target = graph_iri(graph)
    queries = Endpoint(endpoint, timeout=timeout)
    updates = Endpoint(update_endpoint, timeout=timeout) if update_endpoint else queries
    with open_graph(source, store=store) as opened:
        if (size := graph_size(queries, target)) and not replace:
            raise EndpointError(
                f"{queries.name} already has {size:,} triples in {target}. Use --replace, or another graph."
            )
        triples = list(dict.fromkeys(curated_triples(opened, provenance, complete)))
    if not triples:
        raise KgtoolError(f"{opened.name} has no triples to publish.")
    return replace_graph(queries, updates, target, triples)
