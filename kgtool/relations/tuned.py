"""A relation model that is a LoRA adapter. A head calibrates the probabilities that it gives the answers."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.lora import Tuner, open_tuned
from kgtool.models.protocol import Floats
from kgtool.relations.cascade_training import Example
from kgtool.relations.features import both_ways, read_options
from kgtool.relations.head import Head, balancing_weights, cross_fit, labels_of
from kgtool.relations.probe import ReadingClassifier
from kgtool.relations.sampling import reverse
from kgtool.relations.short_prompt import ANSWERS, PREFIX, suffix
from kgtool.relations.trained import TASK
from kgtool.store.folder import StoreFolder
from kgtool.store.models import open_model
from kgtool.terms import Pair

#: A batch reads the prompt's constant part once, so large batches cost least.
DEFAULTS = Hyperparameters(epochs=1, learning_rate=3e-4, batch_size=16, accumulation=1)
HEAD_FILE = "head.safetensors"
_HELD_OUT_ONE_IN, _MOST_HELD_OUT = 5, 100
_HEAD_STRENGTH = 4.0


def held_out_apart(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Examples to learn, and some of each relation to calibrate on. A vocabulary's share no term."""
    counts = Counter(example.pair.relation for example in examples)
    room = {
        relation: min(_MOST_HELD_OUT, -(-count // _HELD_OUT_ONE_IN)) for relation, count in counts.items()
    }
    rest: list[Example] = []
    held_out: list[Example] = []
    for example in examples:
        room[example.pair.relation] -= 1
        (held_out if room[example.pair.relation] >= 0 else rest).append(example)
    terms = {term for each in held_out if each.settled for term in (each.pair.subject, each.pair.object)}
    learnt = [each for each in rest if not (each.settled and terms & {each.pair.subject, each.pair.object})]
    if not learnt:
        raise KgtoolError("There are too few pairs to tune a language model. Leave out --lora.")
    return learnt, held_out


def lessons_of(tuner: Tuner, pairs: Sequence[Pair]) -> list[Lesson]:
    """Each pair in both directions, as `read_options` will ask it."""
    directed = [each for pair in pairs for each in (pair, reverse(pair))]
    asked = [suffix(pair.subject, pair.object) for pair in directed]
    head, tails = tuner.base.tokens.continuations(PREFIX, asked)
    answers = dict(zip(ANSWERS, tuner.base.tokens.first_tokens(asked[0], [*ANSWERS.values()]), strict=True))
    return [
        Lesson(head + tail, [answers[pair.relation]])
        for pair, tail in zip(directed, tails, strict=True)
        if pair.relation
    ]


def calibrating_head(tuner: Tuner, adapter: Path, pairs: list[Pair]) -> tuple[Head, Floats]:
    """The head, and each pair's logits from a head that was fitted without it."""
    features = both_ways(partial(read_options, tuner.with_adapter(adapter)), pairs)
    labels = labels_of(pair.relation for pair in pairs)
    head, logits = cross_fit(features, labels, balancing_weights(labels), _HEAD_STRENGTH)
    return head, logits.mean(axis=1)


def tuned_classifier(model: str, store: StoreFolder, llm: str | None) -> ReadingClassifier:
    with open_model(store, model, TASK) as folder:
        tuned = open_tuned(folder, llm)
        head = Head.from_bytes((folder.path / HEAD_FILE).read_bytes())
    classifier = ReadingClassifier(partial(read_options, tuned), head, tuned.provenance)
    classifier.provenance |= {
        "strategy": "lora",
        "head": head.digest,
        "trained_model": folder.name,
        "trained_model_digest": folder.digest,
    }
    return classifier
