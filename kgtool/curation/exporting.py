"""Writing a vocabulary's curated view."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pyoxigraph import NamedNode, QueryTriples, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.nif import NifReader
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, RESULT_EXTENSIONS, compacted, write_results
from kgtool.formats.documents.runs import TASK, run_documents
from kgtool.formats.files import extension
from kgtool.formats.rdf_writer import RDF_EXTENSIONS, write_rdf
from kgtool.formats.table_writer import TABLE_EXTENSIONS
from kgtool.graphs.concepts import Concepts
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, to_rdflib
from kgtool.graphs.opening import OpenGraph, open_graph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import KG, NIF, PREFIXES, PROV, RDF
from kgtool.packaged import packaged_query
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import describe_decision
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, Term, quads

if TYPE_CHECKING:
    import rdflib

log = logging.getLogger(__name__)


def export(
    graph: GraphInput,
    output: PathLike,
    *,
    provenance: bool = False,
    complete: bool = False,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> None:
    """Write the source, plus accepted proposals, minus retracted statements, as the extension says.

    The source's triples come back as written, and the same view always gives the same bytes. `provenance`
    adds the decisions behind the changes, with their predictions and runs. `complete` adds missing inverse
    links and top concepts. Findings never block an export.

    Software mentions can also be written as JSON Lines, a table, brat or the SOMD files. A run then comes
    without its rejected proposals.
    """
    graph = as_stated(graph, from_format, encoding)
    path = Path(output)
    if extension(path) == ".html":
        _export_page(graph, path, provenance, complete, store)
        return
    if extension(path) not in RDF_EXTENSIONS:
        _check_other_format(graph, path, store)
    if extension(path) in RESULT_EXTENSIONS and _export_mentions(graph, path, provenance or complete, store):
        return
    check_output(path, inputs=[graph])
    as_table = extension(path) in TABLE_EXTENSIONS
    if as_table and provenance:
        raise KgtoolError("A spreadsheet cannot hold provenance. Export RDF, such as a .ttl file.")
    with open_graph(graph, store=store) as opened:
        triples = curated_triples(opened, provenance, complete)
        if not opened.entry:
            _point_to_reviewed_copy(Path(opened.name), StoreFolder(store))
    if as_table:
        from kgtool.formats.vocabulary_sheet import write_vocabulary_table

        write_vocabulary_table(triples, path)
    else:
        write_rdf(triples, path, prefixes=_prefixes(opened), language_tags=opened.language_tags)


def _export_page(graph: GraphInput, path: Path, provenance: bool, complete: bool, store: StorePath) -> None:
    from kgtool.formats.vocabulary_page import write_vocabulary_page

    check_output(path, inputs=[graph])
    if provenance:
        raise KgtoolError("A page cannot hold provenance. Export RDF, such as a .ttl file.")
    with open_graph(graph, store=store) as opened:
        write_vocabulary_page(curated_triples(opened, False, complete), path, name=Path(opened.name).name)
        if not opened.entry:
            _point_to_reviewed_copy(Path(opened.name), StoreFolder(store))


def _point_to_reviewed_copy(file: Path, folder: StoreFolder) -> None:
    entries = folder.catalogue().entries.values()
    targets = {each.target for each in entries}
    for name in (each.name for each in entries if each.name in targets and file.name in each.files):
        log.warning("%s has none of your decisions. For those, export the stored source %s.", file, name)


def _check_other_format(graph: GraphInput, path: Path, store: StorePath) -> None:
    if extension(path) not in RESULT_EXTENSIONS:
        raise KgtoolError(
            f"{path}: the name must end in {', '.join([*RDF_EXTENSIONS, *TABLE_EXTENSIONS, '.html'])}. "
            "For MARC, see `kgtool subjects export`."
        )
    entry = StoreFolder(store).catalogue().entries.get(graph) if isinstance(graph, str) else None
    if entry and entry.kind == "run" and entry.content != TASK:
        command = "subjects export" if entry.content == "subjects" else "review sheet"
        raise KgtoolError(
            f"{entry.name!r} is a run, which `export` writes only as RDF. `kgtool {command}` writes a table "
            f"of it, and `kgtool export {entry.target}` what you accepted."
        )


def _export_mentions(graph: GraphInput, path: Path, additions: bool, store: StorePath) -> bool:
    """Whether the graph holds mentions, which have then been written."""
    with open_graph(graph, store=store) as opened:
        documents: Iterable[Document]
        if opened.entry and (opened.entry.kind, opened.entry.content) == ("run", TASK):
            documents = run_documents(opened.source, without=_rejected(opened.entry, store))
        elif any(opened.source.has(None, RDF.type, each) for each in (NIF.Context, NIF.ContextCollection)):
            documents = NifReader(Graph(opened.in_memory()) if opened.accepted else opened.source).documents()
        elif extension(path) in TABLE_EXTENSIONS:
            return False
        else:
            raise KgtoolError(f"{opened.name} holds no software mentions, so it cannot be written as {path}.")
        if additions:
            raise KgtoolError("Only RDF can hold what --provenance and --complete add. Export a .ttl file.")
        if extension(path) in FOLDER_EXTENSIONS:
            documents = map(compacted, documents)
        else:
            check_output(path, inputs=[graph])
        write_results(path, documents)
    return True


def _rejected(run: Entry, store: StorePath) -> set[int]:
    if run.target not in StoreFolder(store).catalogue().entries:
        return set()
    with open_graph(run.target, store=store) as target:
        proposals = target.proposals(run.name) if target.decisions else []
    return {each.number for each in proposals if each.status == "rejected"}


def export_graph(
    graph: GraphInput, *, provenance: bool = False, complete: bool = False, store: StorePath = None
) -> "rdflib.Graph":
    """What `export` writes, as a graph in memory."""
    with open_graph(graph, store=store) as opened:
        return to_rdflib(curated_triples(opened, provenance, complete), _prefixes(opened))


def curated_triples(opened: OpenGraph, provenance: bool, complete: bool) -> list[Triple]:
    triples = list(opened.curated_as_written())
    if complete:
        triples += _completions(opened)
    if provenance:
        triples += _provenance(opened)
    return triples


def _prefixes(opened: OpenGraph) -> dict[str, str]:
    own = {prefix: iri for prefix, iri in PREFIXES.items() if iri not in opened.prefixes.values()}
    return own | opened.prefixes


def _completions(opened: OpenGraph) -> Iterator[Triple]:
    database = opened.in_memory()
    concepts = Concepts(Graph(database))
    scheme = concepts.main_scheme
    main = scheme.value if isinstance(scheme, NamedNode) else concepts.namespace or "urn:kgtool:scheme"
    for name in ("export/top-concepts", "export/inverses"):
        constructed = database.query(packaged_query(name), prefixes={"main": main})
        assert isinstance(constructed, QueryTriples)
        missing = [triple for triple in constructed if triple not in concepts.graph]
        if name == "export/top-concepts":
            missing = [
                each for each in missing if concepts.deprecated.isdisjoint((each.subject, each.object))
            ]
        database.extend(quads(missing))
        yield from missing


def _provenance(opened: OpenGraph) -> Iterator[Triple]:
    """The decisions that shaped the view, and all that their runs say of their predictions."""
    shaping = {
        proposal.decision for proposal in opened.accepted if proposal.key.triple.predicate != KG.noRelation
    }
    seen: set[Term] = set()
    for decision in opened.decisions:
        if decision.number not in shaping:
            continue
        yield from describe_decision(decision)
        run = opened.run_graph(decision.run)
        if run is None:
            continue
        prediction = NamedNode(decision.prediction)
        # A dropped run's name may have passed to a later one.
        times = [
            time.value
            for activity in run.objects(prediction, PROV.wasGeneratedBy)
            for time in run.objects(activity, PROV.endedAtTime)
        ]
        pending: list[Term] = [prediction] if times and times[0] <= decision.when else []
        pending += [part.subject for node in pending for part in run.match(None, KG.partOf, node)]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                described = list(run.match(node))
                yield from described
                pending += [triple.object for triple in described if isinstance(triple.object, NamedNode)]
