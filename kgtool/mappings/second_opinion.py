"""A large model judges the concepts whose match is in doubt."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from kgtool.mappings.classifiers import EXACT
from kgtool.mappings.concepts import Concept
from kgtool.mappings.features import Floats, Pairs, Side
from kgtool.models.large_model import Form, LargeModel, Question

#: In the order of `MATCHES`.
_RELATIONS = ("exact", "close", "broad", "narrow", "related")
FORM = Form(
    "You keep a crosswalk between two controlled vocabularies. Each item is a concept of the first, with "
    "lettered candidates from the second. `in` lists a concept's parents, and `also` its other names, which "
    "may be looser than its name. Choose the one candidate that stands for the same thing, however it is "
    "worded and in whatever language, and give its letter as the choice, with the verdict exact. A part, a "
    "kind or a neighbour of a thing is not that thing. If none is the same, you may choose one that is close "
    "(nearly interchangeable), broad (it includes the concept), narrow (the concept includes it) or related. "
    "Otherwise the verdict is none.",
    (*_RELATIONS, "none"),
    choosing=_RELATIONS,
    most_choices=1,
    items_a_request=25,
)
#: A concept is in doubt while its best candidate's chance of being the same lies between these.
_DOUBT = 0.01, 0.9
_LETTERS = "ABCDE"
#: The large model's share of a probability. The rest stays with the classifiers.
_TRUST = 0.8


def judged(
    judge: LargeModel, source: Side, target: Side, pairs: Pairs, chances: Floats, free: Floats
) -> dict[int, str]:
    """Revises `chances`, and gives the reasons by pair. `free` is what surer matches leave of them."""
    same = free[:, EXACT]
    taken = np.isin(pairs.columns, pairs.columns[same >= _DOUBT[1]])
    order = np.lexsort((-same, pairs.rows)).tolist()
    ranked = ([*own] for _, own in groupby(order, pairs.rows.__getitem__))
    lists = [
        # In alphabetical order, so that the classifiers' opinion is not counted twice.
        sorted(shown, key=lambda at: target.concepts[int(pairs.columns[at])].label())
        for own in ranked
        if _DOUBT[0] <= same[own[0]] < _DOUBT[1]
        and (shown := [at for at in own if not taken[at] and same[at] > same[own[0]] / 100][: len(_LETTERS)])
    ]

    def question(shown: list[int]) -> Question:
        options = dict(zip(_LETTERS, shown, strict=False))
        candidates = {
            key: _shown(target.concepts, pairs.columns[at], pairs.other_names[at], target)
            for key, at in options.items()
        }
        item = _shown(source.concepts, pairs.rows[shown[0]], pairs.names[shown[0]], source)
        names = {str(candidates[key]["name"]).upper(): at for key, at in options.items()} | options
        return Question(FORM, item | {"candidates": candidates}, lambda name: names.get(name.upper()))

    reasons = {}
    for shown, answer in zip(lists, judge.ask([*map(question, lists)]), strict=True):
        if answer.verdict is None:
            continue
        chances[shown] *= 1 - _TRUST
        if answer.verdict != "none":
            chosen, kind = answer.choices[0], _RELATIONS.index(answer.verdict)
            chances[chosen, kind] += _TRUST * answer.confidence
            chances[chosen, EXACT] += _TRUST * (1 - answer.confidence) / 2 * (kind != EXACT)
            reasons[chosen] = f"the large model: {answer.reason}"
    return reasons


def _shown(concepts: Sequence[Concept], at: int, closest: int, side: Side) -> dict[str, object]:
    concept = concepts[at]
    names = [concept.label(), side.names[closest].text, *(name.text for name in concept.names)]
    name, *others = dict.fromkeys(each[:120] for each in names)
    parents = [concepts[each].label()[:120] for each in concept.parents[:2]]
    shown = {"name": name, "also": others[:3], "in": parents, "definition": concept.definition[:120]}
    return {key: value for key, value in shown.items() if value}
