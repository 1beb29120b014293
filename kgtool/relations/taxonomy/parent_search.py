"""Where new terms belong in a hierarchy, or under each other."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kgtool.models.encoders import Encoder
from kgtool.models.large_model import LargeModel
from kgtool.relations.taxonomy.boosted_trees import Ranker
from kgtool.relations.taxonomy.definitions import DefinedTerms, NameFinder, definition_texts
from kgtool.relations.taxonomy.features import FeatureExtractor
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.new_parents import Chances, odds_among_new
from kgtool.relations.taxonomy.placements import (
    Placing,
    Verdict,
    as_answered,
    settled,
    stated_parents,
    with_stated,
)
from kgtool.relations.taxonomy.questions import Questions
from kgtool.relations.taxonomy.rankers import Rankers
from kgtool.relations.taxonomy.synonyms import LIKELY, Guess, find_synonyms, find_translations
from kgtool.relations.taxonomy.term_vectors import Terms
from kgtool.terms import folded

#: New terms are most like leaves. A small vocabulary needs its other concepts as examples too.
_FEWEST_EXAMPLES, _ENOUGH_LEAVES, _MOST_EXAMPLES = 100, 1000, 5000
_POSSIBLE_SYNONYM, _SAME_LABEL = 0.05, 0.9
# A ranker that has only seen terms that belong finds a parent for anything. So a term belongs nowhere if its
# best parent is unlikely, or is doubtful while nothing in the vocabulary is like the term.
_UNLIKELY, _DOUBTFUL, _UNLIKE = 0.08, 0.35, 0.35
#: What a term's synonyms count for in its vector, beside its name.
_SYNONYM_WEIGHT = 0.4
#: Embedding more of a vocabulary's definitions would take many minutes.
_MOST_DEFINITIONS = 3000
#: Where the vocabulary cannot teach it, a concept that the definition names gains this chance and factor.
_NAMED_CHANCE, _NAMED_FACTOR = 0.03, 10
_CANDIDATES_SHOWN, _CHILDREN_SHOWN = 14, 3

log = logging.getLogger(__name__)


class Placer:
    """Learns from the hierarchy's own leaves, each taken as a new term, if there are enough of them."""

    def __init__(self, hierarchy: Hierarchy, encoder: Encoder, rankers: Rankers, *, defined: bool) -> None:
        """`defined` says that the new terms have definitions, to compare with those of the concepts."""
        self._hierarchy, self._index = hierarchy, ConceptIndex(hierarchy, encoder)
        self._encoder, self._rankers = encoder, rankers
        defined = defined and 0 < len(definition_texts(hierarchy.concepts)) <= _MOST_DEFINITIONS
        self._extractor = FeatureExtractor(
            ConceptIndex(hierarchy, encoder, defined=True) if defined else self._index
        )
        self._ranker = rankers.in_hierarchy if hierarchy.links else rankers.in_list
        examples = np.random.default_rng(0).permutation(hierarchy.leaves())[:_MOST_EXAMPLES]
        if len(examples) < _ENOUGH_LEAVES:
            examples = np.unique([child for child, _ in hierarchy.links])[:_MOST_EXAMPLES]
        learns = len(examples) >= _FEWEST_EXAMPLES
        self._weighs_definitions = learns and defined
        if learns:
            log.info("Learning from %s of the vocabulary's concepts", f"{len(examples):,}")
            candidates = self._extractor.concepts(examples)
            self._ranker = Ranker.fit([(candidates, candidates.truth(hierarchy, examples))], general=False)

    def place(
        self, new: Sequence[Concept], stated: Sequence[Sequence[str]], judge: LargeModel | None
    ) -> list[Placing]:
        """`stated` has the parents, if any, that each term came with."""
        whole, first = (
            replace(self._hierarchy, concepts=[*self._hierarchy.concepts, *new]),
            len(self._hierarchy),
        )
        names = self._index.reader.read([each.name for each in new])
        terms = self._described(names, new)
        if self._weighs_definitions:
            terms = DefinedTerms.of(terms, whole, first, first, self._index.reader)
        same = list(self._same_concepts(names, new))
        chances, nearest = zip(*self._ranked(terms), strict=True)
        truly_new = {first + term: chances[term] for term, (verdict, _) in enumerate(same) if not verdict}
        among_new = odds_among_new(whole, truly_new, self._encoder, self._rankers.in_list)
        finder = NameFinder(whole)
        placings = []
        for term, (verdict, synonym) in enumerate(same):
            named = {
                at: weight
                for at, weight in finder.named_in_definition(first + term).items()
                if at < first or at in truly_new
            }
            unweighed = {at: named[at] for at in named if at >= first or not self._weighs_definitions}
            ranked = _joined(chances[term], among_new.get(first + term, {}), unweighed)
            if verdict == "known" and synonym:
                # These would close a cycle, so they come last, with no chance.
                barred = self._hierarchy.descendants(synonym.concept) | {synonym.concept}
                ranked |= dict.fromkeys(barred & ranked.keys(), 0.0)
            best = sorted(ranked, key=lambda at: -ranked[at])[:_CANDIDATES_SHOWN]
            # One of them is a concept, which no cycle among the new terms can take away.
            best += [max(chances[term], key=ranked.__getitem__)] * (min(best) >= first)
            reasons = [
                ["its definition names it"] * (at in named)
                + [self._extractor.explain(terms, term, at) if at < first else "another new term"]
                for at in best
            ]
            parents = [Guess(at, ranked[at], "; ".join(why)) for at, why in zip(best, reasons, strict=True)]
            belongs = parents[0].score >= (_DOUBTFUL if nearest[term] < _UNLIKE else _UNLIKELY)
            placings.append(Placing(verdict or ("parent" if belongs else "nowhere"), parents, synonym))
        given = stated_parents(whole, stated)
        if judge:
            asked = [
                term for term, each in enumerate(placings) if each.verdict != "known" and not given[term]
            ]
            placings = self._judged(whole, terms, placings, asked, judge)
        return settled([*map(with_stated, placings, given)], first)

    def _described(self, names: Terms, new: Sequence[Concept]) -> Terms:
        synonyms = [
            (at, text, _SYNONYM_WEIGHT / len(each.synonyms))
            for at, each in enumerate(new)
            for text in each.synonyms
        ]
        return self._index.reader.blend(names, [*definition_texts(new), *synonyms])

    def _same_concepts(
        self, names: Terms, new: Sequence[Concept]
    ) -> Iterator[tuple[Verdict | None, Guess | None]]:
        """For each term, the concept that it may be, and a verdict if that is likely."""
        hierarchy = self._hierarchy
        elsewhere = {
            folded(text): at for at, each in enumerate(hierarchy.concepts) for text in each.translations
        }
        guesses = find_synonyms(self._index, names, np.full(len(new), -1), self._rankers.synonym)
        for term, (guess, *_), translation in zip(
            new, guesses, find_translations(self._index, names), strict=True
        ):
            guess = translation if translation and translation.score > guess.score else guess
            if known := hierarchy.named(term.name):
                yield "known", Guess(known[0], 1.0, "already one of its labels")
                continue
            if (foreign := elsewhere.get(folded(term.name))) is not None:
                yield "known", Guess(foreign, 1.0, "already its label in another language")
                continue
            # A term that is marked with its translation, or with a synonym, says itself which concept it is.
            for text in (*term.translations, *term.synonyms):
                known = [at for at in hierarchy.named(text) if folded(hierarchy.names[at]) == folded(text)]
                if known := known or ([elsewhere[folded(text)]] if folded(text) in elsewhere else []):
                    guess = Guess(known[0], _SAME_LABEL, f"its other label {text} is this concept's")
                    break
            yield (
                "synonym" if guess.score >= LIKELY else None,
                guess if guess.score >= _POSSIBLE_SYNONYM else None,
            )

    def _ranked(self, terms: Terms) -> Iterator[tuple[Chances, float]]:
        """Each term's candidates among the concepts, and its likeness to the nearest."""
        for block in self._extractor.blocks(terms, np.full(len(terms), -1)):
            nearest = block.values[..., block.names.index("likeness")].max(axis=1)
            for concepts, scores, closest in zip(block.concepts, self._ranker(block), nearest, strict=True):
                yield dict(zip(concepts.tolist(), scores.tolist(), strict=True)), closest

    def _judged(
        self, whole: Hierarchy, terms: Terms, placings: list[Placing], asked: list[int], judge: LargeModel
    ) -> list[Placing]:
        first, questions, meaning = (
            len(self._hierarchy),
            Questions(whole),
            self._extractor.index.names.meaning,
        )

        def nearest_children(term: int, parent: int) -> list[int]:
            children = whole.children(parent)
            return [
                children[at] for at in np.argsort(-meaning[children] @ terms.meaning[term])[:_CHILDREN_SHOWN]
            ]

        # Terms with the same best guess share a request, and so can be put under each other.
        asked.sort(
            key=lambda term: next(each.concept for each in placings[term].parents if each.concept < first)
        )
        shown = [
            {each.concept: nearest_children(term, each.concept) for each in placings[term].parents}
            for term in asked
        ]
        answers = dict(
            zip(
                asked,
                judge.ask(
                    [questions.placement(first + term, each) for term, each in zip(asked, shown, strict=True)]
                ),
                strict=True,
            )
        )
        return [
            as_answered(each, answers[term], first) if term in answers else each
            for term, each in enumerate(placings)
        ]


def _joined(chances: Chances, among_new: Chances, named: Chances) -> Chances:
    """The ranker's chances, with the other evidence. What one candidate gains, the rest lose."""
    weights = chances | among_new
    for at, weight in named.items():
        weights[at] = (weights.get(at, 0) + _NAMED_CHANCE) * (1 + _NAMED_FACTOR * weight)
    total = 1 + sum(weights.values()) - sum(chances.values())
    return {at: min(weight / total, 1) for at, weight in weights.items()}
