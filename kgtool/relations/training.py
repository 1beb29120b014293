"""Training a relation model, and reporting how it does on pairs that it was not trained on."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike as AnyPath

import numpy as np

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, is_rdflib
from kgtool.relations.classify import PairsInput
from kgtool.relations.examples import choose_examples, read_material
from kgtool.relations.features import both_ways
from kgtool.relations.fitting import Example, Fitted, Recipe, fit_cascade
from kgtool.relations.gold_sets import excluded_terms
from kgtool.relations.head import INVERSES, RELATIONS, balancing_weights, labels_of
from kgtool.relations.parts import Parts, open_parts
from kgtool.relations.reading import features_in_batches
from kgtool.relations.sampling import question_of
from kgtool.relations.trained import TASK
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    model: str
    #: All that the screen learnt from; the number that came from review; the number that the probe read.
    pairs: int
    reviewed: int
    probe_pairs: int
    #: The rest is measured on held-out pairs, weighted as if all relations were equally common.
    macro_f1: float
    f1: dict[str, float]
    #: The mean gap between a score and the share of right answers at that score, in ten bins.
    calibration_error: float
    #: The share of pairs that the screen decided without the language model.
    screened: float


def train(
    sources: "GraphInput | Sequence[GraphInput | PairsInput]",
    *,
    model: str,
    exclude: Sequence[PairsInput] = (),
    llm: str | None = None,
    encoder: str | None = None,
    language: str | None = None,
    probe_pairs: int = Recipe.probe_pairs,
    hard_share: float = 0.5,
    seed: int = 0,
    store: StorePath = None,
) -> Training:
    """Learn from vocabularies, with their review decisions, and from labelled pair lists.

    No term of the `exclude` lists is learnt from. The language model reads at most `probe_pairs` pairs; with
    0, the model does without it. `hard_share` of a vocabulary's `other` pairs are siblings or related terms.
    """
    if probe_pairs < 0 or not 0 <= hard_share <= 1:
        raise KgtoolError("--probe-pairs cannot be negative, and --hard-share must be between 0 and 1.")
    if llm and not probe_pairs:
        raise KgtoolError("With --probe-pairs 0 no language model is used. Leave out --llm.")
    folder = StoreFolder(store)
    check_destination(folder, model, TASK)
    barred = excluded_terms(exclude, folder)
    is_one = isinstance(sources, str | AnyPath) or is_rdflib(sources)
    material = read_material([sources] if is_one else sources, language, folder, seed)  # type: ignore[list-item, arg-type]
    examples, packaged = choose_examples(material, barred, hard_share=hard_share, seed=seed)
    language = language or max(material.languages, key=material.languages.__getitem__, default="en")
    parts = open_parts(
        encoder=encoder, language=language, llm=llm, with_llm=probe_pairs > 0, progress=log.info
    )
    facts = {"sources": ", ".join(material.names), "excluded_terms": str(len(barred)), "seed": str(seed)}
    return train_on(
        examples,
        parts,
        Recipe(probe_pairs),
        model=model,
        folder=folder,
        facts=facts,
        reviewed={question_of(pair) for pair in material.decided},
        unreported=packaged,
    )


def train_on(
    examples: Sequence[Example],
    parts: Parts,
    recipe: Recipe,
    *,
    model: str,
    folder: StoreFolder,
    facts: dict[str, str],
    reviewed: Collection[frozenset[str]] = (),
    unreported: Collection[frozenset[str]] = (),
) -> Training:
    """`train`, once the examples are chosen. The quality that it reports leaves out the `unreported` ones."""
    pairs = [example.pair for example in examples]
    log.info("Learning from %s pairs", f"{len(pairs):,}")
    read = partial(features_in_batches, partial(both_ways, parts.read), progress=log.info)
    fitted = fit_cascade(examples, parts.clues(pairs), read, recipe)
    shares = fitted.shares * [question_of(pair) not in unreported for pair in pairs]
    f1, calibration_error, screened = _quality(fitted, examples, shares)
    training = Training(
        model=model,
        pairs=len(pairs),
        reviewed=sum(question_of(pair) in reviewed for pair in pairs),
        probe_pairs=fitted.probe_pairs,
        macro_f1=round(sum(f1.values()) / max(1, len(f1)), 3),
        f1={relation: round(value, 3) for relation, value in f1.items()},
        calibration_error=round(calibration_error, 3),
        screened=round(screened, 3),
    )
    provenance = {
        **parts.description(),
        **facts,
        "examples": hashlib.sha256(repr(pairs).encode()).hexdigest(),
        "pairs": str(training.pairs),
        "probe_pairs": str(training.probe_pairs),
        "held_out_macro_f1": str(training.macro_f1),
    }
    with new_model(folder, model, TASK, provenance) as destination:
        fitted.cascade.save(destination)
    return training


def _quality(
    fitted: Fitted, examples: Sequence[Example], shares: "np.ndarray"
) -> tuple[dict[str, float], float, float]:
    labels, found = labels_of(example.pair.relation for example in examples), fitted.held_out.argmax(axis=1)
    weights = shares * balancing_weights(labels)
    weights /= weights.sum() or 1
    confusion = np.zeros((len(RELATIONS), len(RELATIONS)))
    np.add.at(confusion, (labels, found), weights)
    confusion += confusion[INVERSES][:, INVERSES]
    f1 = {
        str(relation): float(2 * confusion[at, at] / (confusion[at].sum() + confusion[:, at].sum()))
        for at, relation in enumerate(RELATIONS)
        if confusion[at].any()
    }
    scores = fitted.held_out.max(axis=1)
    gaps = np.bincount((scores * 10).astype(int).clip(max=9), weights * (scores - (found == labels)))
    return f1, float(np.abs(gaps).sum()), float(weights[fitted.readings == 0].sum())
