"""What a large model is asked about a hierarchy, and how the concepts that it names are looked up."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property

from kgtool.models.large_model import Form, Question
from kgtool.relations.lexical import wording
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.terms import folded

_DEFINITION_LENGTH, _MOST_SYNONYMS, _SIBLINGS = 240, 3, 5
#: A list of no more terms is shown whole in each request, which then costs less than their candidates do.
_WHOLE_LIST = 1500

PLACEMENT = Form(
    """\
You edit a thesaurus. Find each new term's direct parent, where its editors would file it: beside its \
closest siblings, and no higher than need be. candidates holds likely parents, each with some of its \
children. You may also choose such a child, another item's term, or any concept that the thesaurus is likely \
to have.
child: choices are five parents, best first, spelt as given.
synonym: the term is only another name or a translation of a concept. Choose that first, then four parents.
nowhere: it is outside the thesaurus's field.""",
    ("child", "synonym", "nowhere"),
    choosing=("child", "synonym"),
    most_choices=5,
    items_a_request=15,
)
LINK = Form(
    """\
You audit a well-kept thesaurus, in which a few concepts were filed under the wrong parent, often a near \
one. A child may be a kind, part, instance, subfield, method or property of its parent: see by the siblings \
what the editors put there. Judge each link from concept to parent.
keep: the link is defensible, even if another parent would do as well.
move: it is wrong. Choose the right parent, from alternatives or from what the thesaurus is likely to have.
remove: it is wrong, and the concept's other_parents are enough.""",
    ("keep", "move", "remove"),
    most_choices=1,
    items_a_request=25,
)
_ARRANGING = """\
You arrange a list of terms into a thesaurus. Find each item's direct parent among the list's terms: the \
most specific one of which it is a kind, part, instance, subfield or method. candidates are weak guesses.
child: choices are the parent and a runner-up, spelt as in the list.
top: no term of the list is above it.
group: only if the list lacks a parent that several of its terms need. Choose a short name for that new \
concept, in the list's language, and then the term of the list that it belongs under, if there is one."""


def arranging_form(names: Sequence[str] = ()) -> Form:
    is_shown = 0 < len(names) <= _WHOLE_LIST
    listed = f"\nThe list: {json.dumps(list(names), ensure_ascii=False)}" if is_shown else ""
    return Form(_ARRANGING + listed, ("child", "top", "group"), ("child",), 2, 50 if is_shown else 25)


def llm_parameters(provenance: dict[str, str]) -> dict[str, str]:
    """For a run whose `model` is the ranker."""
    return {f"llm_{key}": value for key, value in provenance.items()}


class Questions:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._names = hierarchy, hierarchy.names

    def placement(self, term: int, candidates: dict[int, list[int]]) -> Question:
        """`candidates` has each one's children that are to be shown."""
        shown = {self._names[at]: self._named(children) for at, children in candidates.items()}
        item = {"term": self._names[term], **self._described(term), "candidates": shown}
        return Question(PLACEMENT, item, self._finder(term, [*candidates]))

    def link(self, concept: int, parent: int, alternatives: Sequence[int]) -> Question:
        hierarchy = self._hierarchy
        siblings = [child for child in hierarchy.children(parent) if child != concept]
        item = {
            "concept": self._names[concept],
            **self._described(concept),
            "parent": self._names[parent],
            "parent_under": self._named(hierarchy.parents(parent)[:2]),
            "siblings": self._named(siblings[:_SIBLINGS]),
            "other_parents": self._named([each for each in hierarchy.parents(concept) if each != parent]),
            "alternatives": self._named(alternatives),
        }
        return Question(LINK, item, self._finder(concept, alternatives))

    def parent_in_list(self, term: int, candidates: Sequence[int]) -> Question:
        item = {"term": self._names[term], "candidates": self._named(candidates)}
        return Question(self._arranging, item, self._finder(term, candidates))

    def _described(self, concept: int) -> dict[str, object]:
        each = self._hierarchy.concepts[concept]
        return {"also": each.synonyms[:_MOST_SYNONYMS], "definition": each.definition[:_DEFINITION_LENGTH]}

    def _named(self, concepts: Sequence[int]) -> list[str]:
        return [self._names[concept] for concept in concepts]

    def _finder(self, asked: int, shown: Sequence[int]) -> Callable[[str], int | None]:
        """Of homonyms, the one that was shown is meant. A name from memory may differ in number."""

        def find(name: str) -> int | None:
            found = [at for at in shown if folded(self._names[at]) == folded(name)]
            found = found or self._hierarchy.named(name) or self._by_key.get(self._key(name), [])
            return next((at for at in found if at != asked), None)

        return find

    def _key(self, name: str) -> str:
        return wording(name, self._hierarchy.language).key

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        return {self._key(name): [at] for at, name in enumerate(self._names)}

    @cached_property
    def _arranging(self) -> Form:
        return arranging_form(self._names)
