"""Training a relation model, and reporting how it does on pairs that it was not trained on."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, one_or_more
from kgtool.models.lessons import Hyperparameters
from kgtool.models.lora import Tuner
from kgtool.models.protocol import Floats, log_softmax
from kgtool.relations import tuned
from kgtool.relations.cascade_training import Example, Recipe, fit_cascade
from kgtool.relations.classify import PairsInput
from kgtool.relations.examples import choose_examples, read_material
from kgtool.relations.features import both_ways
from kgtool.relations.gold_sets import excluded_terms
from kgtool.relations.head import INVERSES, RELATIONS, balancing_weights, labels_of
from kgtool.relations.parts import Parts, open_parts
from kgtool.relations.short_prompt import PROMPT_HASH
from kgtool.relations.trained import TASK
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model
from kgtool.terms import Pair

_HARD_SHARE = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    model: str
    #: All that the first stage learnt from; the number that came from review; the number that the probe read.
    pairs: int
    reviewed: int
    probe_pairs: int
    #: The rest is measured on held-out pairs, weighted as if all relations were equally common.
    macro_f1: float
    f1: dict[str, float]
    #: The mean gap between a score and the share of right answers at that score, in ten bins.
    calibration_error: float
    #: The share of pairs that the first stage decided without the language model.
    screened: float


def train(
    sources: "GraphInput | Sequence[GraphInput | PairsInput]",
    *,
    model: str,
    exclude: PathLike | Sequence[PairsInput] = (),
    llm: str | None = None,
    encoder: str | None = None,
    language: str | None = None,
    probe_pairs: int = Recipe.probe_pairs,
    hard_share: float = _HARD_SHARE,
    lora: bool = False,
    settings: Mapping[str, float] | None = None,
    seed: int = 0,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Training:
    """Learn from vocabularies, with their review decisions, and from labelled pair lists.

    No term of the `exclude` lists is learnt from. The language model reads at most `probe_pairs` pairs; with
    0, the model does without it. `hard_share` of a vocabulary's `other` pairs are siblings or related terms.
    With `lora`, the model is an adapter of the language model alone, and `settings` change how it is tuned.
    """
    sources = as_stated(sources, from_format, encoding)
    if probe_pairs < 0 or not 0 <= hard_share <= 1:
        raise KgtoolError("--probe-pairs cannot be negative, and --hard-share must be between 0 and 1.")
    if llm and not probe_pairs:
        raise KgtoolError("With --probe-pairs 0 no language model is used. Leave out --llm.")
    if settings and not lora:
        raise KgtoolError("--set changes how --lora tunes the language model. Give both or neither.")
    if lora and (encoder or probe_pairs != Recipe.probe_pairs):
        raise KgtoolError("With --lora there is no encoder and no probe. --set examples=N limits the pairs.")
    tuning = tuned.DEFAULTS.adjusted(settings or {})
    folder = StoreFolder(store)
    check_destination(folder, model, TASK)
    barred = excluded_terms(exclude, folder)
    material = read_material(one_or_more(sources), language, folder, seed)
    if hard_share != _HARD_SHARE and not material.vocabularies:
        raise KgtoolError("--hard-share is for the pairs drawn from a vocabulary, and none was given.")
    examples = choose_examples(material, barred, hard_share=hard_share, seed=seed)
    facts = {"sources": ", ".join(material.names), "excluded_terms": str(len(barred)), "seed": str(seed)}
    if lora:
        return _tune(examples, Tuner(llm), *tuning, seed, model, folder, facts)
    language = language or max(material.languages, key=material.languages.__getitem__, default="en")
    parts = open_parts(encoder=encoder, language=language, llm=llm, with_llm=probe_pairs > 0)
    return train_on(examples, parts, Recipe(probe_pairs), model=model, folder=folder, facts=facts)


def train_on(
    examples: Sequence[Example],
    parts: Parts,
    recipe: Recipe,
    *,
    model: str,
    folder: StoreFolder,
    facts: dict[str, str],
) -> Training:
    """`train`, once the examples are chosen."""
    pairs = [example.pair for example in examples]
    log.info("Learning from %s pairs", f"{len(pairs):,}")
    fitted = fit_cascade(examples, parts.features(pairs), partial(both_ways, parts.read), recipe)
    quality = _quality(examples, fitted.held_out, fitted.shares, fitted.readings == 0)
    training = Training(
        model, len(pairs), sum(each.reviewed for each in examples), fitted.probe_pairs, *quality
    )
    with new_model(folder, model, TASK, parts.description() | facts | _facts(training, pairs)) as destination:
        fitted.cascade.save(destination)
    return training


def _tune(
    examples: Sequence[Example],
    tuner: Tuner,
    settings: Hyperparameters,
    most: int | None,
    seed: int,
    model: str,
    folder: StoreFolder,
    facts: dict[str, str],
) -> Training:
    learnt, held_out = tuned.held_out_apart(examples)
    pairs = [each.pair for each in learnt[:most]]
    stage = tuner.train("pairs", tuned.lessons_of(tuner, pairs), settings, start=None, seed=seed)
    head, logits = tuned.calibrating_head(tuner, stage.adapter, [each.pair for each in held_out])
    quality = _quality(held_out, np.exp(log_softmax(logits)), 1.0, np.zeros(len(held_out), bool))
    training = Training(model, len(pairs), sum(each.reviewed for each in learnt[:most]), 0, *quality)
    tuning = asdict(settings) | {"first_loss": stage.first_loss, "last_loss": stage.last_loss}
    provenance = tuner.provenance | facts | _facts(training, pairs) | {"lora": json.dumps(tuning)}
    if tuner.is_main:
        with new_model(folder, model, TASK, provenance | {"prompt_hash": PROMPT_HASH}) as destination:
            tuner.save(stage.adapter, destination)
            (destination / tuned.HEAD_FILE).write_bytes(head.to_bytes())
    return training


def _facts(training: Training, pairs: Sequence[Pair]) -> dict[str, str]:
    return {
        "examples": hashlib.sha256(repr(pairs).encode()).hexdigest(),
        "pairs": str(training.pairs),
        "probe_pairs": str(training.probe_pairs),
        "held_out_macro_f1": str(training.macro_f1),
    }


def _quality(
    examples: Sequence[Example], probabilities: Floats, shares: Floats | float, settled: "np.ndarray"
) -> tuple[float, dict[str, float], float, float]:
    """The measured fields of a `Training`."""
    labels, found = labels_of(each.pair.relation for each in examples), probabilities.argmax(axis=1)
    weights = shares * balancing_weights(labels) * [not each.packaged for each in examples]
    weights /= weights.sum() or 1
    confusion = np.zeros((len(RELATIONS), len(RELATIONS)))
    np.add.at(confusion, (labels, found), weights)
    confusion += confusion[INVERSES][:, INVERSES]
    f1 = {
        str(relation): float(2 * confusion[at, at] / (confusion[at].sum() + confusion[:, at].sum()))
        for at, relation in enumerate(RELATIONS)
        if confusion[at].any()
    }
    scores = probabilities.max(axis=1)
    gaps = np.bincount((scores * 10).astype(int).clip(max=9), weights * (scores - (found == labels)))
    return (
        round(sum(f1.values()) / max(1, len(f1)), 3),
        {relation: round(value, 3) for relation, value in f1.items()},
        round(float(np.abs(gaps).sum()), 3),
        round(float(weights[settled].sum()), 3),
    )
