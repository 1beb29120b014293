"""The strategy for large models: many pairs to a request, each answered with a reason and a confidence."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from kgtool.models.large_model import Answer, Form, LargeModel, Question
from kgtool.relations.priors import stated_verdict
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.verdicts import Verdict, check_terms
from kgtool.terms import Pair, Relation

PAIR_FORM = Form(
    """\
You edit a thesaurus. For each pair of terms, say how a stands to b.
broader: editors would file b directly under a. Thesauri file loosely: beside kinds, parts, instances and
subfields, a heading also takes its methods, devices, materials, properties, people and applications.
narrower: they would file a under b in that way.
same-as: one entry would serve both, as with synonyms, acronyms, spellings and near-synonyms.
So it would for a device and its process, and for a term too slight to need an entry beside the other.
other: neither is a heading for the other, as with siblings, opposites and topics of different fields.
Terms that differ in a distinguishing word are siblings, and shared initials prove nothing.
a_under and b_under, if given, are the term's parents in the thesaurus. Leave choices empty.""",
    tuple(map(str, Relation)),
    items_a_request=25,
)


def pair_question(first: str, second: str, hierarchy: Hierarchy) -> Question:
    item: dict[str, object] = {"a": first, "b": second}
    for side, term in (("a", first), ("b", second)):
        parents = {parent for concept in hierarchy.named(term) for parent in hierarchy.parents(concept)}
        item[f"{side}_under"] = sorted(hierarchy.names[parent] for parent in parents)[:3]
    return Question(PAIR_FORM, item)


@dataclass
class JudgeClassifier:
    model: LargeModel
    #: Shown with the terms that it has.
    hierarchy: Hierarchy = field(default_factory=lambda: Hierarchy([], "en"))
    #: All pairs at once. The model's answers are kept as they come, so a job that stops loses none.
    batch_size: int = sys.maxsize

    def __post_init__(self) -> None:
        self.provenance = self.model.provenance(PAIR_FORM)

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        check_terms(pairs)
        # A pair and its reverse are one question.
        ordered = {pair: (min(terms := (pair.subject, pair.object)), max(terms)) for pair in pairs}
        known = {pair: stated_verdict(pair, self.hierarchy) for pair in pairs}
        unknown = [pair for pair in ordered if not known[pair]]
        answers = self.model.ask([pair_question(*ordered[pair], self.hierarchy) for pair in unknown])
        found = dict(zip(unknown, answers, strict=True))
        return [known[pair] or _verdict(found[pair], swapped=pair.subject > pair.object) for pair in pairs]


def _verdict(answer: Answer, *, swapped: bool) -> Verdict:
    if answer.verdict is None:
        return Verdict(None, evidence=answer.reason)
    relation = Relation(answer.verdict).inverse if swapped else Relation(answer.verdict)
    # Who doubts a link mostly thinks that there is none.
    rest = dict.fromkeys(Relation, 1 / 3) if relation == Relation.OTHER else {Relation.OTHER: 1.0}
    probabilities = {each: (1 - answer.confidence) * rest.get(each, 0) for each in Relation}
    return Verdict(relation, answer.confidence, answer.reason, probabilities | {relation: answer.confidence})
