"""Where new terms belong in a hierarchy."""

import logging
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kgtool.graphs.concepts import folded
from kgtool.models.encoders import Encoder
from kgtool.relations.taxonomy.features import Describer
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.learning import Ranker
from kgtool.relations.taxonomy.likeness import Terms
from kgtool.relations.taxonomy.rankers import ENOUGH_TO_LEARN, Rankers
from kgtool.relations.taxonomy.synonyms import LIKELY, Guess, find_synonyms

Verdict = Literal["parent", "synonym", "known", "nowhere"]

_PARENTS = 5
_MOST_EXAMPLES = 5000
_POSSIBLE_SYNONYM = 0.05
# A ranker that has only seen terms that belong finds a parent for anything. So a term belongs nowhere if its
# best parent is unlikely, or is doubtful while nothing in the vocabulary is like the term.
_UNLIKELY, _DOUBTFUL, _UNLIKE = 0.08, 0.35, 0.35

log = logging.getLogger(__name__)


class Placing(NamedTuple):
    verdict: Verdict
    parents: list[Guess]
    synonym: Guess | None


class Placer:
    """Learns from the hierarchy's own leaves, each taken as a new term, if there are enough of them."""

    def __init__(self, hierarchy: Hierarchy, encoder: Encoder, rankers: Rankers) -> None:
        self._hierarchy, self._index = hierarchy, ConceptIndex(hierarchy, encoder)
        self._describer, self._synonym_judge = Describer(self._index), rankers.synonym
        self._ranker = rankers.in_hierarchy if hierarchy.links else rankers.in_list
        leaves = np.random.default_rng(0).permutation(hierarchy.leaves())[:_MOST_EXAMPLES]
        if len(leaves) >= ENOUGH_TO_LEARN:
            log.info("Learning from %s of the vocabulary's concepts", f"{len(leaves):,}")
            candidates = self._describer.concepts(leaves)
            self._ranker = Ranker.fit([(candidates, candidates.truth(hierarchy, leaves))], general=False)
        numbered = list(enumerate(hierarchy.concepts))
        self._known = {folded(text): at for at, concept in numbered for text in concept.synonyms}
        self._known |= {folded(concept.label): at for at, concept in numbered}

    def place(self, texts: Sequence[str]) -> Iterator[Placing]:
        terms, new = self._index.reader.read(texts), np.full(len(texts), -1)
        synonyms = find_synonyms(self._index, terms, new, self._synonym_judge)
        for term, (concepts, scores, nearest) in enumerate(self._ranked(terms)):
            known = self._known.get(folded(texts[term]))
            # A known term's candidates come last, with no chance, if they would close a cycle.
            barred = set() if known is None else self._hierarchy.descendants(known) | {known}
            allowed = [each for each in zip(concepts, scores, strict=True) if each[0] not in barred]
            allowed += [(at, 0.0) for at in concepts if at in barred]
            parents = [
                Guess(at, score, self._describer.explain(terms, term, at)) for at, score in allowed[:_PARENTS]
            ]
            synonym = synonyms[term][0]
            if known is not None:
                yield Placing("known", parents, Guess(known, 1.0, "already one of its labels"))
            elif synonym.score >= LIKELY:
                yield Placing("synonym", parents, synonym)
            else:
                belongs = scores[0] >= (_DOUBTFUL if nearest < _UNLIKE else _UNLIKELY)
                possible = synonym if synonym.score >= _POSSIBLE_SYNONYM else None
                yield Placing("parent" if belongs else "nowhere", parents, possible)

    def _ranked(self, terms: Terms) -> Iterator[tuple[list[int], list[float], float]]:
        """Each term's candidates and their scores, best first, and its likeness to the nearest."""
        for block in self._describer.blocks(terms, np.full(len(terms), -1)):
            nearest = block.values[..., block.names.index("likeness")].max(axis=1)
            for concepts, scores, closest in zip(block.concepts, self._ranker(block), nearest, strict=True):
                order = np.argsort(-scores, kind="stable")
                yield concepts[order].tolist(), scores[order].tolist(), closest
