"""Classifying a list of topic pairs into a stored run."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from os import PathLike as AnyPath
from pathlib import Path

from pyoxigraph import Literal, Triple

from kgtool.cluster import open_executor
from kgtool.errors import KgtoolError
from kgtool.executor import LocalExecutor
from kgtool.formats.input_file import as_path
from kgtool.formats.pairs import read_pairs
from kgtool.formats.sources import is_rdf
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.stored_names import stored_entry
from kgtool.graphs.targets import link_terms
from kgtool.namespaces import KG
from kgtool.parallel import in_batches
from kgtool.relations.strategies import open_classifier
from kgtool.relations.verdicts import PairClassifier, Verdict, check_terms
from kgtool.store.catalogue import Entry, name_from
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import text_of
from kgtool.store.predictions import Prediction
from kgtool.store.run_reader import RunReader
from kgtool.store.runs import Job, record_run
from kgtool.terms import Pair, Relation, clean_term, relation_triple, term_node

PairsInput = PathLike | Sequence[Pair | tuple[str, str]]

UNPARSED = "unparsed"


@dataclass(frozen=True)
class Answer:
    subject: str
    object: str
    #: None where the model's answer could not be read; `evidence` then holds its words.
    relation: Relation | None
    score: float | None
    evidence: str


@dataclass(frozen=True)
class Classification:
    run: Entry
    #: One for each input pair, in input order.
    answers: list[Answer]


def classify(
    pairs: PairsInput,
    *,
    vocab: "GraphInput | None" = None,
    model: str | None = None,
    llm: str | None = None,
    encoder: str | None = None,
    strategy: str | None = None,
    cluster: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    base: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Classification:
    """Predict the relation of each pair, and store the predictions as a run with their provenance.

    `pairs` is a table, a stored pair list, or the pairs themselves; gold labels are never read. Where
    `vocab` has both terms, what it says of them counts. A job that was stopped resumes.
    `model` is one that `train` made; `llm` and `encoder` then only say where its pretrained models are now.
    `cluster` is the address of a Dask scheduler, whose workers then predict.
    """
    from kgtool.relations.judge import JudgeClassifier
    from kgtool.relations.priors import weighed
    from kgtool.relations.taxonomy.hierarchy import Hierarchy
    from kgtool.relations.taxonomy.inputs import curated_hierarchy, digest_of

    pairs = as_stated(pairs, from_format, encoding)
    folder = store_for_run(store, run)
    if output:
        check_output(output, TABLE_EXTENSIONS, inputs=[pairs, vocab])
    label, listed = open_pairs(pairs, folder)
    check_terms(listed)
    asked = [Pair(pair.subject, pair.object) for pair in listed]
    target = link_terms(
        (term for pair in asked for term in (pair.subject, pair.object)),
        vocab,
        default_name=f"{name_from(label)}-vocabulary",
        language=language,
        base=base,
        folder=folder,
    )
    digest = hashlib.sha256(json.dumps([(pair.subject, pair.object) for pair in asked]).encode()).hexdigest()
    settings = {"language": target.language, "base": target.base}
    hierarchy = Hierarchy([], target.language)
    if vocab is not None:
        hierarchy = curated_hierarchy(target.source, folder, target.language)
        settings["curated_view"] = digest_of(hierarchy)
    distinct = list(dict.fromkeys(asked))

    def predictions(batch: Sequence[tuple[Pair, Verdict]]) -> Iterator[Prediction]:
        for pair, given in batch:
            verdict = weighed(given, pair, hierarchy)
            first, second, relation = term_node(pair.subject), term_node(pair.object), verdict.relation
            yield Prediction(
                relation_triple(first, second, relation) if relation else Triple(first, KG.unparsed, second),
                verdict.score,
                verdict.evidence,
                details=(
                    (KG.first, first),
                    (KG.second, second),
                    (KG.relation, Literal(relation or UNPARSED)),
                ),
                context=target.terms[pair.subject] + target.terms[pair.object],
            )

    choice = {"model": model, "llm": llm, "encoder": encoder, "strategy": strategy, "language": language}
    with open_executor(partial(open_classifier, **choice, store=folder.path), cluster) as executor:
        if isinstance(executor, LocalExecutor) and isinstance(executor.model, JudgeClassifier):
            executor.model.hierarchy = hierarchy
        job = Job(
            task="relations",
            target=target.name,
            inputs={label: digest, target.name: target.digest},
            parameters=executor.provenance | settings,
        )
        size: int = executor.ask(attrgetter("batch_size"))

        def verdicts_from(done: int) -> Iterator[tuple[Pair, Verdict]]:
            return executor.stream(_judged, in_batches(distinct[done:], size))

        entry = record_run(
            folder,
            job,
            verdicts_from,
            predictions,
            name=run,
            target=target.source,
            batch_size=size,
            total=len(distinct),
        )
    answers = _stored_answers(entry, asked, folder)
    if output:
        rows = [(each.subject, each.object, str(each.relation or UNPARSED), each.score) for each in answers]
        write_table(Path(output), ["subject", "object", "relation", "score"], rows)
    return Classification(entry, answers)


def _judged(classifier: PairClassifier, pairs: list[Pair]) -> list[tuple[Pair, Verdict]]:
    return list(zip(pairs, classifier.classify(pairs), strict=True))


def open_pairs(pairs: PairsInput, folder: StoreFolder) -> tuple[str, list[Pair]]:
    """What to call a pair list, and its pairs."""
    if isinstance(pairs, str | AnyPath) and (stored_entry(pairs, folder) or is_rdf(as_path(pairs))):
        with open_graph(pairs, store=folder.path) as stored:
            label = Path(pairs).name
            try:
                listed = [
                    Pair(first.value, second.value, Relation(relation.value) if relation else None)
                    for first, second, relation in stored.source.select("relations/pairs")
                ]
            except ValueError as error:
                raise KgtoolError(f"{label}: {error}. Use one of {', '.join(Relation)}.") from None
    elif isinstance(pairs, str | AnyPath):
        label, listed = Path(pairs).name, read_pairs(as_path(pairs))
    else:
        given = [pair if isinstance(pair, Pair) else Pair(*pair) for pair in pairs]
        label = "pairs"
        listed = [Pair(clean_term(pair.subject), clean_term(pair.object), pair.relation) for pair in given]
        if not all(pair.subject and pair.object for pair in listed):
            raise KgtoolError("A pair has an empty term.")
    if not listed:
        raise KgtoolError(f"{label} holds no pairs.")
    return label, listed


def _stored_answers(run: Entry, pairs: list[Pair], folder: StoreFolder) -> list[Answer]:
    """Read back from the store, which also has what an earlier, stopped attempt predicted."""
    with folder.read() as snapshot:
        reader = RunReader(snapshot, run.name)
        texts = {text_of(each.subject): text_of(each.object) for each in reader.graph.match(None, KG.text)}
        *ends, relations, scores, evidence = reader.by_number(
            KG.first, KG.second, KG.relation, KG.score, KG.evidence
        )
    answers = {}
    for number, relation in relations.items():
        first, second = (texts[text_of(end[number])] for end in ends)
        answers[Pair(first, second)] = Answer(
            first,
            second,
            None if text_of(relation) == UNPARSED else Relation(text_of(relation)),
            float(text_of(scores[number])) if number in scores else None,
            text_of(evidence[number]) if number in evidence else "",
        )
    return [answers[pair] for pair in pairs]
