"""Building a scheme from a list of terms, as a stored run."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.rdf_writer import RDF_EXTENSIONS, write_rdf
from kgtool.graphs.inputs import PathLike, as_stated
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.targets import Target, link_terms
from kgtool.models.encoders import open_encoder
from kgtool.models.large_model import LargeModel
from kgtool.models.spec import is_batch, is_server, open_llm
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.relations.strategies import open_classifier
from kgtool.relations.taxonomy.induction import Arrangement, Settled, arrange
from kgtool.relations.taxonomy.inputs import TermsInput, digest_of, open_terms
from kgtool.relations.taxonomy.questions import arranging_form, llm_parameters
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.relations.verdicts import PairClassifier
from kgtool.store.catalogue import Entry, name_from
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.runs import Job, record_run
from kgtool.tasks.proposals import read_proposals, suppose_accepted
from kgtool.terms import primary_language, spelling_key, term_node

_ADDED = "New: a language model added this concept to group terms of the list."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taxonomy:
    #: Its `target` names the vocabulary that accepted proposals fill.
    run: Entry
    terms: int
    synonyms: int
    links: int
    top_concepts: int
    #: Links that were given up to resolve a conflict.
    dropped: int


def build(
    terms: TermsInput,
    *,
    model: str | None = None,
    encoder: str | None = None,
    llm: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    base: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Taxonomy:
    """Propose a SKOS scheme in which every term is a label, and store it as a run.

    `output` is the scheme that accepting the whole run gives. What was accepted or rejected in an earlier
    build of a list with the same name and base still holds. The order of the terms has no effect.
    A local `llm` reads the doubtful links, as the built-in one does for English unless it is `none`. A server
    or a batch chooses every term's parent, and may add concepts to group terms.
    """
    terms = as_stated(terms, from_format, encoding)
    folder = store_for_run(store, run)
    if output:
        check_output(output, list(RDF_EXTENSIONS), inputs=[terms])
    label, listed, stated = open_terms(terms, folder, language=language)
    texts, language = sorted(listed), language or stated
    if any(row.concept(text).translations for text, row in listed.items()):
        log.warning("%s: labels in other languages than %s are left out.", label, language)
    rankers = open_rankers(model, folder)
    embedder = open_encoder(encoder, language=language)
    reader: PairClassifier | LargeModel | None = None
    if llm and (is_server(llm) or is_batch(llm)):
        reader = LargeModel(open_llm(llm))
    elif llm != "none" and (llm or primary_language(language) == "en"):
        reader = open_classifier(llm=llm, strategy="probe")
    name = _target_name(label, base, folder)
    target = link_terms(texts, None, default_name=name, language=language or "en", base=base, folder=folder)
    settled = _settled(texts, target, folder)
    settings = {"language": target.language, "base": target.base, "decisions": digest_of(settled)}
    if reader:
        settings |= llm_parameters(
            reader.provenance(arranging_form()) if isinstance(reader, LargeModel) else reader.provenance
        )
    job = Job(
        task="taxonomy",
        target=name,
        inputs={label: digest_of(texts)},
        parameters=rankers.provenance | embedder.provenance | settings,
    )

    def predict(_: Sequence[list[str]]) -> Iterator[Prediction]:
        arrangement = arrange(texts, target.language, embedder, rankers, settled, reader)
        named = [*texts, *arrangement.groups]
        options = {"default_name": name, "language": target.language, "base": target.base}
        linked = link_terms(named, target.source, folder=folder, **options) if arrangement.groups else target
        return _predictions(arrangement, named, linked)

    entry = record_run(folder, job, [texts], predict, name=run, target=target.source)
    with open_graph(name, store=folder.path) as opened:
        proposals = read_proposals(opened.run(entry.name), opened.curated)
        if output:
            with opened.curated.supposing():
                suppose_accepted(opened.curated, proposals)
                write_rdf(list(opened.curated_as_written()), Path(output))
    leads = [proposal.change.lead for proposal in proposals]
    counts = Counter(triple.predicate for triple in leads)
    placed = {triple.subject for triple in leads if triple.predicate == SKOS.broader}
    return Taxonomy(
        run=entry,
        terms=len(texts),
        synonyms=counts[KG.synonym] + counts[SKOS.altLabel],
        links=counts[SKOS.broader],
        top_concepts=counts[RDF.type] - len(placed) - counts[KG.synonym],
        dropped=entry.predictions - len(proposals),
    )


def _target_name(label: str, base: str | None, folder: StoreFolder) -> str:
    """Named after the list. A name is passed over if it holds anything but an empty scheme of this base."""
    entries = folder.catalogue().entries

    def serves(name: str) -> bool:
        if name not in entries or entries[name].format != "empty scheme":
            return name not in entries
        with open_graph(name, store=folder.path) as opened:
            scheme = opened.curated.conventions.schemes[0]
        return scheme in (base, base.rstrip("/#:")) if base else scheme.startswith("urn:kgtool:")

    stem = f"{name_from(label)[:40]}-taxonomy"
    return next(filter(serves, (stem if n == 1 else f"{stem}-{n}" for n in count(1))))


def _settled(texts: list[str], target: Target, folder: StoreFolder) -> Settled:
    number = {spelling_key(text): at for at, text in reversed(list(enumerate(texts)))}
    settled = Settled({}, {})
    with open_graph(target.source, store=folder.path) as opened:
        for decision, stands in opened.verdicts():
            change = decision.change
            triple = change.lead
            ends = [
                change.new_label(end) or opened.curated.label(end) for end in (triple.subject, triple.object)
            ]
            one, other = (
                number.get(spelling_key(each if isinstance(each, str) else each.value)) for each in ends
            )
            if one is not None and other is not None:
                if triple.predicate == SKOS.broader:
                    settled.links[one, other] = stands
                elif triple.predicate == KG.synonym:
                    settled.synonyms[min(one, other), max(one, other)] = stands
    return settled


def _predictions(arrangement: Arrangement, texts: list[str], target: Target) -> Iterator[Prediction]:
    nodes = [term_node(text) for text in texts]

    def about(*terms: int) -> tuple[tuple[tuple[NamedNode, NamedNode], ...], tuple[Triple, ...]]:
        details = tuple(zip((KG.first, KG.second), (nodes[term] for term in terms), strict=False))
        return details, tuple(triple for term in terms for triple in target.terms[texts[term]])

    # Each term by itself, so that none is lost with a link or a synonym that is not accepted.
    for term in arrangement.distinct:
        details, context = about(term)
        triple = Triple(nodes[term], RDF.type, SKOS.Concept)
        yield Prediction(triple, 1.0, "A term of the list", details=details, context=context)
    for group in range(len(texts) - len(arrangement.groups), len(texts)):
        details, context = about(group)
        note = Operation(Triple(nodes[group], SKOS.editorialNote, Literal(_ADDED, language="en")))
        score = max(
            (link.parent.score for link in arrangement.links if link.parent.concept == group), default=0
        )
        triple = Triple(nodes[group], RDF.type, SKOS.Concept)
        yield Prediction(triple, score, _ADDED, companions=(note,), details=details, context=context)
    for term, name in arrangement.synonyms:
        details, context = about(term, name.concept)
        # Of two new terms, accepting keeps the first. Those that differ only in case are one concept already.
        triple = Triple(nodes[name.concept], KG.synonym, nodes[term])
        if spelling_key(texts[term]) == spelling_key(texts[name.concept]):
            triple = Triple(triple.subject, SKOS.altLabel, Literal(texts[term], language=target.language))
        evidence = f"{texts[term]} becomes an alternative label; {name.evidence}"
        yield Prediction(triple, name.score, evidence, details=details, context=context)
    ranks: Counter[int] = Counter()
    for term, parent, dropped_because in arrangement.links:
        details, context = about(term, parent.concept)
        ranks[term] += 1
        yield Prediction(
            Triple(nodes[term], SKOS.broader, nodes[parent.concept]),
            parent.score,
            parent.evidence,
            ranks[term],
            details=(*details, (KG.droppedBecause, Literal(dropped_because))) if dropped_because else details,
            context=context,
        )
