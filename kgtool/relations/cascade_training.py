"""Fitting a cascade to labelled pairs. Each part is calibrated on what the others said of unseen pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kgtool.models.protocol import Floats
from kgtool.relations.cascade import Calibrators, Cascade, evidence, first_direction
from kgtool.relations.head import RELATIONS, Head, balancing_weights, cross_fit, labels_of
from kgtool.relations.kernel_ridge import fit_ridge
from kgtool.relations.pair_features import PairFeatures
from kgtool.terms import Pair, Relation

_CALIBRATOR_STRENGTH = 5.0
#: Where the first stage doubts fewer pairs than this, the probe also learns from ones that it is sure of.
_ENOUGH_TO_READ = 700
#: A relation that is rare among the doubtful pairs is still shown to the probe so many times.
_LEAST_OF_A_RELATION = 10


@dataclass(frozen=True)
class Example:
    #: With its relation, and plain terms.
    pair: Pair
    #: Whether later pairs will be about other terms, as when a vocabulary has already settled these.
    settled: bool = False
    #: Whether it is as hard as the pairs that will be asked about. Only such pairs calibrate the scores.
    typical: bool = True
    #: Whether it is a decision from review, or one of the packaged pairs, which no report counts.
    reviewed: bool = False
    packaged: bool = False


@dataclass(frozen=True)
class Recipe:
    #: So many pairs are read by the language model at most, but for a few of each rare relation.
    probe_pairs: int = 1500
    #: Whether those are the pairs that the first stage doubts, or simply the first.
    doubtful_only: bool = True
    probe_strength: float = 2.0
    #: The probabilities above which the first stage decides alone, and with one reading.
    sure_above: tuple[float, float] = (0.95, 0.9)
    #: A factor on the logits, and the share of same-as pairs to expect, relative to each other relation's.
    sharpness: float = 1.0
    same_as_prior: float = 1.0


@dataclass(frozen=True)
class Fitted:
    cascade: Cascade
    #: By example: its probabilities from parts that were not trained on it, and its number of readings.
    held_out: Floats
    readings: "np.ndarray"
    #: By example: for how many examples it stands. Doubtful ones that the probe skipped stand for none.
    shares: Floats
    probe_pairs: int


def fit_cascade(
    examples: Sequence[Example],
    features: PairFeatures,
    read_both_ways: Callable[[list[Pair]], Floats],
    recipe: Recipe,
) -> Fitted:
    """The examples must be distinct, in random order, with ten or more of each kind of relation."""
    pairs = [example.pair for example in examples]
    labels = labels_of(pair.relation for pair in pairs)
    weights = balancing_weights(labels)
    terms = [(each.pair.subject, each.pair.object) if each.settled else () for each in examples]
    ridge, scores = fit_ridge(features, labels, terms)
    typical = np.array([example.typical for example in examples])

    def calibrator(features: Floats, rows: "np.ndarray") -> Head:
        shares = weights[rows] if recipe.doubtful_only else balancing_weights(labels[rows])
        head = cross_fit(features[rows], labels[rows], shares, _CALIBRATOR_STRENGTH)[0]
        prior = np.log([recipe.same_as_prior if each == Relation.SAME_AS else 1 for each in RELATIONS])
        return Head(head.weights * recipe.sharpness, head.bias * recipe.sharpness + prior)

    heads = [calibrator(evidence(scores), typical)]
    doubtful = heads[0].probabilities(evidence(scores)).max(axis=1) <= recipe.sure_above[0]
    probe: Head | None = None
    logits, shares = np.zeros((len(pairs), 2, 4)), np.ones(len(pairs))
    read = np.zeros(len(pairs), dtype=np.bool_)
    if recipe.probe_pairs:
        wanted = doubtful | (not recipe.doubtful_only)
        order = np.argsort(~wanted, kind="stable")
        read[order[: min(recipe.probe_pairs, max(wanted.sum(), _ENOUGH_TO_READ))]] = True
        for label in set(labels):
            read[order[labels[order] == label][:_LEAST_OF_A_RELATION]] = True
        states = read_both_ways([pair for pair, is_read in zip(pairs, read, strict=True) if is_read])
        if not recipe.doubtful_only:
            weights[read] = balancing_weights(labels[read])
        probe, logits[read] = cross_fit(states, labels[read], weights[read], recipe.probe_strength)
        once = logits[np.arange(len(pairs)), first_direction(scores)]
        heads += [calibrator(evidence(scores, each), read & typical) for each in (once, logits.mean(axis=1))]
        shares[doubtful] = read[doubtful] * doubtful.sum() / max(1, read[doubtful].sum())
    calibrators = Calibrators(heads, recipe.sure_above)
    held_out, readings = calibrators.decide(scores, lambda rows, directions: logits[rows, directions])
    return Fitted(Cascade(ridge, probe, calibrators), held_out, readings, shares, int(read.sum()))
