"""Writing a vocabulary's curated graph."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pyoxigraph import NamedNode, QueryTriples, Triple

from kgtool.curation.export_copies import remember_export
from kgtool.errors import KgtoolError
from kgtool.formats.files import extension
from kgtool.formats.rdf_writer import RDF_EXTENSIONS, write_rdf
from kgtool.formats.table_writer import TABLE_EXTENSIONS
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, to_rdflib
from kgtool.graphs.open_graph import OpenGraph, open_graph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import KG, PREFIXES, PROV
from kgtool.packaged import packaged_query
from kgtool.store.decisions import describe_decision
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, Term, quads
from kgtool.store.ntriples import chunks_of, triples_of
from kgtool.tasks import TASKS, task_named
from kgtool.vocabulary.labels import deprecated_concepts
from kgtool.vocabulary.links import with_plain_links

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

    A task may have further formats, for its runs and for what was accepted from them.
    """
    graph, path = as_stated(graph, from_format, encoding), Path(output)
    is_rdf, is_page = extension(path) in RDF_EXTENSIONS, extension(path) == ".html"
    with open_graph(graph, store=store) as opened:
        if not (is_rdf or is_page) and _export_for_task(opened, path, provenance or complete):
            return
        check_output(path, inputs=[graph])
        if provenance and not is_rdf:
            kind = "page" if is_page else "spreadsheet"
            raise KgtoolError(f"A {kind} cannot hold provenance. Export RDF, such as a .ttl file.")
        text = _curated_text(opened, provenance, complete)
        if not opened.entry:
            _point_to_reviewed_copy(Path(opened.name), StoreFolder(store))
        if is_rdf:
            write_rdf(text, path, prefixes=_prefixes(opened), language_tags=opened.language_tags)
        elif is_page:
            from kgtool.formats.vocabulary_page import write_vocabulary_page

            write_vocabulary_page(list(triples_of(text)), path, name=Path(opened.name).name)
        else:
            from kgtool.formats.vocabulary_sheet import write_vocabulary_table

            write_vocabulary_table(with_plain_links(triples_of(text)), path)
            remember_export(opened, path)


def _point_to_reviewed_copy(file: Path, folder: StoreFolder) -> None:
    entries = folder.catalogue().entries.values()
    targets = {each.target for each in entries}
    for name in (each.name for each in entries if each.name in targets and file.name in each.files):
        log.warning("%s has none of your decisions. For those, export the stored source %s.", file, name)


def _export_for_task(opened: OpenGraph, path: Path, additions: bool) -> bool:
    """Whether a task has written the graph, in a format of its own. False for a vocabulary's table."""
    if write := next(filter(None, (task_named(name).exporter(opened, path) for name in TASKS)), None):
        if additions:
            raise KgtoolError("Only RDF can hold what --provenance and --complete add. Export a .ttl file.")
        write()
    elif (entry := opened.entry) and entry.kind == "run":
        raise KgtoolError(
            f"{entry.name!r} is a run, which `export` cannot write as {path}. "
            f"`kgtool {task_named(entry.content).table_command}` writes a table of it, "
            f"and `kgtool export {entry.target}` what you accepted."
        )
    elif extension(path) not in TABLE_EXTENSIONS:
        raise KgtoolError(
            f"{path}: for {opened.name}, the name must end in "
            f"{', '.join([*RDF_EXTENSIONS, *TABLE_EXTENSIONS, '.html'])}. "
            "For MARC, see `kgtool subjects export`."
        )
    return write is not None


def export_graph(
    graph: GraphInput, *, provenance: bool = False, complete: bool = False, store: StorePath = None
) -> "rdflib.Graph":
    """What `export` writes, as a graph in memory."""
    with open_graph(graph, store=store) as opened:
        return to_rdflib(curated_triples(opened, provenance, complete), _prefixes(opened))


def curated_triples(opened: OpenGraph, provenance: bool, complete: bool) -> list[Triple]:
    return list(triples_of(_curated_text(opened, provenance, complete)))


def _curated_text(opened: OpenGraph, provenance: bool, complete: bool) -> list[bytes]:
    """Read to its end, since only then are a file's prefixes known."""
    text = list(opened.curated_text())
    if complete:
        text += chunks_of(_completions(opened))
    if provenance:
        text += chunks_of(_provenance(opened))
    return text


def _prefixes(opened: OpenGraph) -> dict[str, str]:
    own = {prefix: iri for prefix, iri in PREFIXES.items() if iri not in opened.prefixes.values()}
    return own | opened.prefixes


def _completions(opened: OpenGraph) -> Iterator[Triple]:
    database = opened.in_memory()
    graph, curated = Graph(database), opened.curated
    scheme = curated.main_scheme
    main = (
        scheme.value
        if isinstance(scheme, NamedNode)
        else curated.conventions.namespace or "urn:kgtool:scheme"
    )
    deprecated = deprecated_concepts(graph)
    for name in ("export/top-concepts", "export/inverses"):
        constructed = database.query(packaged_query(name), prefixes={"main": main})
        assert isinstance(constructed, QueryTriples)
        missing = [triple for triple in constructed if triple not in graph]
        if name == "export/top-concepts":
            missing = [each for each in missing if deprecated.isdisjoint((each.subject, each.object))]
        database.extend(quads(missing))
        yield from missing


def _provenance(opened: OpenGraph) -> Iterator[Triple]:
    """The decisions that shaped the view, and all that their runs say of their predictions."""
    seen: set[Term] = set()
    for decision in opened.decisions:
        if not (decision.patch and (decision.patch.added or decision.patch.removed)):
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
            for time in run.literals(activity, PROV.endedAtTime)
        ]
        pending: list[Term] = [prediction] if times and times[0] <= decision.when else []
        pending += [part.subject for node in pending for part in run.match(None, KG.partOf, node)]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                described = list(run.match(node))
                yield from described
                pending += [triple.object for triple in described if isinstance(triple.object, NamedNode)]
