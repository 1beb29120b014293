"""The `mappings match` verb: an alignment as a stored run."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.iris import CONCEPT_BASE
from kgtool.formats.sssom import Mapping, write_sssom
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, paths_of
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.graphs.targets import own_base
from kgtool.mappings.alignment import LIKELY, align, encoder_for
from kgtool.mappings.classifiers import built_in_revision
from kgtool.mappings.concepts import concepts_of
from kgtool.mappings.second_opinion import FORM
from kgtool.models.large_model import LargeModel
from kgtool.models.spec import open_llm
from kgtool.namespaces import KG, MATCHES, SKOS
from kgtool.store.catalogue import Entry, name_from
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import text_of
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.store.sources import Source
from kgtool.tasks.mappings import TASK, run_mappings
from kgtool.vocabulary.links import both_directions


@dataclass(frozen=True)
class Alignment:
    run: Entry
    #: In the source's order, likeliest first. Those under 0.5 are runners-up.
    mappings: list[Mapping]


def match(
    source: GraphInput,
    target: GraphInput,
    *,
    run: str | None = None,
    output: PathLike | None = None,
    llm: str | None = None,
    encoder: str | None = None,
    language: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Alignment:
    """Propose mappings from the concepts of `source` to those of `target`, and store them as a run.

    What either states already is learnt from, and not proposed. Accepting changes only `source`.
    `llm` is a large model, which judges the doubtful ones. `output` is written as SSSOM/TSV.
    """
    source, folder = as_stated(source, from_format, encoding), store_for_run(store, run)
    if output:
        check_output(output, [".tsv"], inputs=[source, target])
    own = _vocabulary(source, folder, language, [run])
    other = _vocabulary(target, folder, language, [run, own.entry.name])
    if own.entry.digest == other.entry.digest:
        raise KgtoolError(
            "The two vocabularies are the same. `kgtool taxonomy audit` finds duplicates in one."
        )
    with open_graph(own, store=store) as opened:
        concepts = concepts_of(opened)
        rejected = {
            (text_of(each.subject), each.predicate, text_of(each.object))
            for decision, is_for in opened.verdicts()
            for each in both_directions(decision.change.lead)
            if not is_for and each.predicate in MATCHES
        }
    with open_graph(other, store=store) as opened:
        others = concepts_of(opened)
    # A table without IRIs gets them from its terms, so two such tables would share theirs.
    if {each.iri for each in concepts if each.iri.startswith(CONCEPT_BASE)} & {each.iri for each in others}:
        if not other.staged:
            raise KgtoolError(
                f"{own.entry.name} and {other.entry.name} were given the same IRIs for equal terms. "
                "Load one of them again with a --base of its own."
            )
        other = _vocabulary(target, folder, language, [run, own.entry.name], own_base(other.entry.name))
        with open_graph(other, store=store) as opened:
            others = concepts_of(opened)
    embedder, judge = encoder_for(concepts, others, encoder), LargeModel(open_llm(llm)) if llm else None
    view = hashlib.sha256(repr(sorted(map(str, rejected))).encode())
    for concept in (*concepts, *others):
        view.update(repr(concept).encode())
    settings = {"model": "built-in", "revision": built_in_revision(), "curated_view": view.hexdigest()}
    settings |= {"vocabulary_name": other.entry.name} | ({"language": language} if language else {})
    job = Job(
        task=TASK,
        target=own.entry.name,
        inputs={each.entry.name: each.entry.digest for each in (own, other)},
        parameters=settings | embedder.provenance | (judge.provenance(FORM) if judge else {}),
    )

    def predict(_: Sequence[object]) -> Iterator[Prediction]:
        rank, last = 0, None
        for each in align(concepts, others, encoder=embedder, judge=judge, rejected=rejected):
            rank, last = rank + 1 if each.source is last else 1, each.source
            yield Prediction(
                Triple(NamedNode(each.source.iri), each.predicate, NamedNode(each.target.iri)),
                each.probability,
                each.evidence,
                rank,
                details=((KG.alternative, Literal(True)),) * (each.probability < LIKELY),
                context=tuple(
                    Triple(NamedNode(end.iri), SKOS.prefLabel, Literal(end.label(language)))
                    for end in (each.source, each.target)
                ),
            )

    # Review shows the other's tree, and checks follow its links.
    entry = record_run(folder, job, [job], predict, name=run, target=own, beside=[other])
    with open_graph(entry.name, store=store) as opened:
        mappings, prefixes = run_mappings(opened)
    if output:
        write_sssom(Path(output), mappings, entry.name, prefixes)
    return Alignment(entry, mappings)


def _vocabulary(
    given: GraphInput,
    folder: StoreFolder,
    language: str | None,
    taken: Sequence[object],
    base: str | None = None,
) -> Source:
    """A file is stored under its own name, with a number if that is taken, as by `v1/terms.ttl`."""
    catalogue, paths = folder.catalogue(), paths_of(given)
    stem = name_from(paths[0].name) if paths else "vocabulary"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    name = next(each for each in names if each not in catalogue.entries and each not in taken)
    return vocabulary_source(given, folder, language=language, base=base, name=name)
