"""Labelled pairs drawn from a vocabulary."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice, product

from kgtool.errors import KgtoolError
from kgtool.graphs.open_graph import OpenGraph
from kgtool.relations.lexical import wording
from kgtool.relations.short_prompt import plain_term
from kgtool.relations.taxonomy.hierarchy import Link, read_hierarchy
from kgtool.relations.verdicts import MAX_TERM_LENGTH
from kgtool.store.graph import Graph
from kgtool.terms import Pair, Relation

#: Siblings and random terms are paired off anew so many times, which bounds the search for unused pairs.
_ROUNDS = 12


class Kind(StrEnum):
    HIERARCHY = "hierarchy"
    GRANDPARENT = "grandparent"
    SYNONYM = "synonym"
    RANDOM = "random"
    SIBLING = "sibling"
    RELATED = "related"
    #: Unlinked concepts whose names differ in one word, and so pass for synonyms.
    LOOKALIKE = "lookalike"


_RELATIONS = {
    Kind.HIERARCHY: Relation.BROADER,
    Kind.GRANDPARENT: Relation.BROADER,
    Kind.SYNONYM: Relation.SAME_AS,
}


def term_key(term: str) -> str:
    """What is left of a term without its capitals, hyphens, spaces and plural endings."""
    return wording(plain_term(term)).key


def term_keys(pairs: Iterable[Pair]) -> set[str]:
    return {term_key(term) for pair in pairs for term in (pair.subject, pair.object)}


def question_of(pair: Pair) -> frozenset[str]:
    """The same for a pair and its reverse, whatever their capitals. It has one member if both are alike."""
    return frozenset((plain_term(pair.subject), plain_term(pair.object)))


def reverse(pair: Pair) -> Pair:
    return Pair(pair.object, pair.subject, pair.relation and pair.relation.inverse)


def _alike_but_for_a_word(names: Sequence[str]) -> list[list[int]]:
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for concept, name in enumerate(names):
        words = name.lower().split()
        for at in range(len(words) if len(words) > 1 else 0):
            groups[*words[:at], "", *words[at + 1 :]].append(concept)
    # Two of each group, or the commonest head words would crowd out the rest.
    return [group[:2] for group in groups.values()]


class PairSampler:
    """Draws from a curated graph in one language. A larger draw with the same seed extends a smaller one."""

    def __init__(self, vocabulary: OpenGraph, language: str | None = None, *, seed: int = 0) -> None:
        hierarchy = read_hierarchy(Graph(vocabulary.in_memory()), language)
        self.hierarchy, self._seed = hierarchy, seed
        # Such concepts are never drawn, but a line of ancestors may pass through them.
        self._untranslated = set(hierarchy.names) - {
            each.name for each in hierarchy.concepts if each.translated
        }
        if hierarchy and len(self._untranslated) == len(set(hierarchy.names)):
            raise KgtoolError(f"{vocabulary.name} has no preferred label in the language {language!r}.")

    def draw(self, kind: Kind, count: int, *, barred: Collection[str] = ()) -> list[Pair]:
        """Up to `count` distinct pairs, parents first, without a term whose `term_key` is barred."""
        return list(islice(self._pairs(kind, barred), count))

    def draw_near(self, count: int, *, barred: Collection[str] = ()) -> list[Pair]:
        """Half siblings and half related terms, or more of one where the other runs out."""
        related = self.draw(Kind.RELATED, count, barred=barred)
        siblings = self.draw(Kind.SIBLING, count, barred=barred)
        return (siblings[: max(count - len(related), (count + 1) // 2)] + related)[:count]

    def _pairs(self, kind: Kind, barred: Collection[str]) -> Iterator[Pair]:
        seen, relation = set(), _RELATIONS.get(kind, Relation.OTHER)
        for first, second in self._candidates(kind, random.Random(f"{kind} {self._seed}")):
            if first in self._untranslated or second in self._untranslated:
                continue
            question = question_of(Pair(first, second))
            usable = (len(term) <= MAX_TERM_LENGTH and term_key(term) not in barred for term in question)
            if len(question) == 2 and question not in seen and all(usable):
                seen.add(question)
                # One text may be a label of several concepts, and a pair is only `other` if it is for all.
                concepts = product(self.hierarchy.named(first), self.hierarchy.named(second))
                is_related = any(self.hierarchy.are_related(*each) for each in concepts)
                fits = relation != Relation.OTHER or is_related == (kind == Kind.RELATED)
                if fits and self.hierarchy.relations(first, second) == [relation]:
                    yield Pair(first, second, relation)

    def _candidates(self, kind: Kind, generator: random.Random) -> Iterator[tuple[str, str]]:
        hierarchy, names = self.hierarchy, self.hierarchy.names

        def paired_off(groups: Sequence[Sequence[int]]) -> Iterator[Link]:
            for _ in range(_ROUNDS):
                orders = (generator.sample(group, len(group)) for group in groups)
                pool = [link for order in orders for link in zip(order[::2], order[1::2], strict=False)]
                yield from generator.sample(pool, len(pool))

        def shuffled(links: Iterable[Link]) -> list[Link]:
            return generator.sample(pool := sorted(links), len(pool))

        links: Iterable[Link]
        match kind:
            case Kind.SYNONYM:
                pool = [(each.name, synonym) for each in hierarchy.concepts for synonym in each.synonyms]
                return iter(generator.sample(pool, len(pool)))
            case Kind.RANDOM:
                links = paired_off([range(len(hierarchy))])
            case Kind.SIBLING:
                links = paired_off([hierarchy.children(parent) for parent in range(len(hierarchy))])
            case Kind.LOOKALIKE:
                links = paired_off(_alike_but_for_a_word(names))
            case Kind.HIERARCHY:
                links = shuffled((parent, child) for child, parent in hierarchy.links)
            case Kind.GRANDPARENT:
                links = shuffled(
                    (top, child) for child, parent in hierarchy.links for top in hierarchy.parents(parent)
                )
            case Kind.RELATED:
                links = shuffled((one, two) for one, two in hierarchy.related if one < two)
        return ((names[first], names[second]) for first, second in links)
