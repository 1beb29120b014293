"""How well a run finds the mentions and relations of an annotated corpus."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyoxigraph import Store

from kgtool.errors import KgtoolError
from kgtool.evaluation.pairs import ClassScores
from kgtool.evaluation.steps import GOLD, RUN, Steps
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.nif import corpus_triples
from kgtool.formats.documents.runs import run_documents
from kgtool.namespaces import KG
from kgtool.store.catalogue import Entry
from kgtool.store.graph import Graph, quads, text_of

#: What a run did not predict, by what it was given.
_GIVEN_LAYERS = {"software": ("software", "names"), "mentions": ("software", "names", "attributes")}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MentionEvaluation:
    run: str
    #: The parts of the corpus that were scored, if it has parts.
    split: str
    documents: int
    #: Gold documents that the run lacks, whose mentions count as missed, and the run's that have no gold.
    missing: int
    unscored: int
    #: The three subtasks, weighted by support. None where the run was given that layer, or the gold lacks it.
    software_f1: float | None
    attributes_f1: float | None
    relations_f1: float | None
    #: Software names, whatever their kind and intention.
    names_f1: float | None
    #: B-cubed over the software that both sides mark, and the share of it that has the gold link itself.
    linking_f1: float | None
    same_link: float | None
    layers: dict[str, ClassScores]
    labels: dict[str, ClassScores]


def evaluate_mentions(entry: Entry, run: Graph, gold: Sequence[Document]) -> MentionEvaluation:
    """Where the corpus is split, only the parts that the run has are scored, and of those `test` alone."""
    done = {text_of(triple.object) for triple in run.match(None, KG.denotes)}
    gold = [each for each in gold if each.annotated]
    splits = {each.split for each in gold if each.iri in done}
    if not splits:
        raise KgtoolError(
            f"The gold data annotates none of the documents of {entry.name!r}. Give brat or SOMD files, or a "
            "stored corpus, whose documents have the same DOI, PMC id or text."
        )
    splits = splits & {"test"} or splits
    if splits & {"train", "devel"}:
        log.warning("Models learn from train and devel unless told otherwise, so these scores may flatter.")
    scored = [each for each in gold if each.split in splits]
    _check_same_texts(run, {each.iri: each for each in scored})
    database = Store()
    database.bulk_extend(
        quads((triple for each in scored for triple in corpus_triples(each, all_sentences=False)), GOLD)
    )
    database.bulk_extend(quads(run.match(), RUN))
    steps = Steps(database)
    steps.run("mention-phrases")
    rows = steps.run("mention-labels")
    layers = {row.pop("layer"): ClassScores(**row) for row in steps.run("mention-summary")}
    for layer in _GIVEN_LAYERS.get(entry.provenance.get("given", ""), ()):
        layers.pop(layer, None)
    labels = {
        row.pop("label"): ClassScores(**row) for row in rows if row.pop("layer") in layers.keys() - {"names"}
    }
    steps.run("mention-identities")
    same_link = None
    for row in steps.run("mention-linking"):
        same_link, layers["linking"] = row.pop("same_iri"), ClassScores(**row)
    wanted = {each.iri for each in scored}
    return MentionEvaluation(
        run=entry.name,
        split=" ".join(sorted(splits)).strip(),
        documents=len(wanted),
        missing=len(wanted - done),
        unscored=len(done - wanted),
        same_link=same_link,
        layers=layers,
        labels=labels,
        **{
            f"{layer}_f1": layers[layer].f1 if layer in layers else None
            for layer in ("software", "attributes", "relations", "names", "linking")
        },
    )


def _check_same_texts(run: Graph, gold: Mapping[str, Document]) -> None:
    """A gold graph may lack sentences, which then read as line ends, or lie past its end."""
    for document in run_documents(run):
        for mention in document.mentions if document.iri in gold else ():
            theirs = gold[document.iri].text[mention.start : mention.end].split()
            if theirs and theirs != mention.text.split():
                raise KgtoolError(
                    f"{document.name} is not the text that the gold data annotates: its offsets differ, as "
                    "they do in another format or with other line ends. Extract from the gold data's texts."
                )
