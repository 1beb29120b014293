"""Candidate parents for a term, each described by numbers that a ranker can learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kgtool.models.encoders import Vectors
from kgtool.relations.lexical import PairEvidence, compare, in_words
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.index import Comparison, ConceptIndex
from kgtool.relations.taxonomy.structure import Structure
from kgtool.relations.taxonomy.term_vectors import Indices, Terms, best_among, pick, top

#: So many concepts are looked at closely for each term.
SHORTLIST = 48


@dataclass(frozen=True)
class Candidates:
    """A row for each term and a column for each candidate; `values` has a layer for each of `names`."""

    concepts: Indices
    values: Vectors
    names: list[str]

    def __getitem__(self, part: "slice | NDArray[np.bool_] | tuple[slice, slice]") -> "Candidates":
        return Candidates(self.concepts[part], self.values[part], self.names)

    def truth(self, hierarchy: Hierarchy, children: Indices) -> NDArray[np.bool_]:
        """Which candidates are parents, if the rows stand for these concepts."""
        rows = zip(self.concepts, children.tolist(), strict=True)
        return np.array([np.isin(candidates, hierarchy.parents(child)) for candidates, child in rows])


class FeatureExtractor:
    """Uses the hierarchy's links if it has any, and otherwise the names alone."""

    def __init__(self, index: ConceptIndex) -> None:
        self.index = index
        self._structure = Structure(index) if index.hierarchy.links else None

    def blocks(self, terms: Terms, own: Indices, also: Indices | None = None) -> Iterator[Candidates]:
        """`own` is each term's own concept, or -1. `also` adds columns that don't alter the shortlist's."""
        for rows in self.index.blocks(len(terms)):
            block = self.index.compare(terms.take(rows), own[rows])
            yield self._describe(block, None if also is None else also[rows])

    def concepts(self, own: Indices, also: Indices | None = None) -> Candidates:
        """The hierarchy's own concepts, each as if it were new."""
        return stacked(list(self.blocks(self.index.names.take(own), own, also)))

    def explain(self, terms: Terms, term: int, parent: int, own: int = -1) -> str:
        """The evidence for a link, for a reviewer."""
        names, meaning = self.index.names, terms.meaning[term]
        reasons = [f"similarity {meaning @ names.meaning[parent]:.2f}"]
        reasons += filter(None, [in_words(compare(terms.wordings[term], names.wordings[parent]))])
        if children := [child for child in self.index.hierarchy.children(parent) if child != own]:
            cosines = names.meaning[children] @ meaning
            nearest = names.wordings[children[cosines.argmax()]].text
            reasons.append(f"nearest sibling {nearest} ({cosines.max():.2f})")
        return "; ".join(reasons)

    def _describe(self, block: Comparison, also: Indices | None) -> Candidates:
        index = self.index
        scores = block.scores | {"weight": block.spread(block.weights).toarray()}
        if self._structure:
            scores |= self._structure.scores(block)
        promise = scores["promise"] = self._promise(scores)
        promise[block.own_cells] = -np.inf
        candidates = top(promise, min(SHORTLIST, len(index) - bool((block.own >= 0).any())))
        promise[block.own_cells] = 0
        listed = candidates.shape[1]
        if also is not None:
            candidates = np.hstack([candidates, also])

        found: dict[str, Vectors] = {}
        for name, matrix in scores.items():
            found[name] = pick(matrix, candidates)
            if name not in ("head", "first", "children"):
                found[f"{name}_gap"] = found[name] - matrix.max(axis=1, keepdims=True)
        for name in ("meaning", "promise"):
            found[f"{name}_rank"] = (found[name][:, None, :listed] > found[name][:, :, None]).sum(axis=2)
        found["shortlist"] = np.full(candidates.shape, listed, np.float32)
        for name, values in index.breadth(block.terms).items():
            found[f"its_{name}"] = index.name_breadth[name][candidates]
            found[f"more_{name}"] = found[f"its_{name}"] - values[:, None]
        found |= {f"its_{name}": values[candidates] for name, values in index.standing.items()}
        found |= self._lexical(block.terms, candidates, found["meaning"], listed)
        if self._structure:
            found |= self._other_texts(block.terms, candidates)
            found |= self._structure.features(block, scores, candidates)
        return Candidates(candidates, np.stack(list(found.values()), axis=2, dtype=np.float32), list(found))

    def _promise(self, scores: dict[str, Vectors]) -> Vectors:
        """A rough score that makes the shortlist."""
        if not self._structure:
            standing = self.index.standing
            generality = np.log1p(standing["within"]) + np.log1p(standing["wide_hub"])
            generality -= self.index.name_breadth["words"]
            return np.asarray(scores["likeness"] + 0.15 * scores["cover"] + 0.02 * generality)
        promise: Vectors = (
            0.6 * scores["likeness"]
            + 0.1 * scores["cover"]
            + 0.5 * scores["mixed_votes"]
            + 0.3 * scores["learnt_votes"]
            + 0.1 * np.sqrt(scores["votes"])
            + 0.2 * scores["projection"]
            + 0.25 * np.maximum(scores["child_centre"], scores["meaning"])
            + 0.03 * np.log1p(scores["children"])
            + 0.5 * scores.get("named", 0)
        )
        return promise

    def _lexical(
        self, terms: Terms, candidates: Indices, meaning: Vectors, listed: int
    ) -> dict[str, Vectors]:
        names = self.index.names.wordings
        rows = zip(terms.wordings, candidates.tolist(), strict=True)
        evidence = np.array([[compare(term, names[at]) for at in row] for term, row in rows], np.float32)
        found = dict(zip(PairEvidence._fields, evidence.transpose(2, 0, 1), strict=True))
        # Of several names that a term ends with or contains, the closest is its parent; the rest are above.
        for name in ("ends_with", "starts_with", "covers", "same_head"):
            holds = found[name] == 1
            gap = meaning - (meaning * holds)[:, :listed].max(axis=1, keepdims=True)
            found[f"{name}_gap"], found[f"closest_that_{name}"] = gap, holds & (gap >= 0)
        found["covers_with_head"] = (found["covers"] == 1) * np.maximum(
            found["same_head"], found["compound_head"]
        )
        found["is_covered"] = found["covered"] == 1
        return found

    def _other_texts(self, terms: Terms, candidates: Indices) -> dict[str, Vectors]:
        index = self.index
        return {
            "synonym_meaning": best_among(
                index.synonyms_of, terms.meaning @ index.synonyms.meaning.T, candidates
            ),
            "synonym_spelling": best_among(
                index.synonyms_of, terms.spelling @ index.synonyms.spelling.T, candidates
            ),
            "definition": (index.definitions[candidates] @ terms.spelling[:, :, None])[..., 0],
        }


def stacked(blocks: list[Candidates]) -> Candidates:
    concepts, values = (
        np.vstack([each.concepts for each in blocks]),
        np.vstack([each.values for each in blocks]),
    )
    return Candidates(concepts, values, blocks[0].names)
