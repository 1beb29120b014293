"""What a hierarchy's links say of a candidate parent: its children, its ancestors, and the term's neighbours.

A term that is itself a concept is judged as if its own links were not there, so every link is an example.
"""

import numpy as np
from scipy import sparse

from kgtool.models.encoders import Vectors
from kgtool.relations.taxonomy.index import Comparison, ConceptIndex
from kgtool.relations.taxonomy.term_vectors import Indices, best_among, incidence, joined, pick, unit

_RIDGE = 1.0
_VOTE_TEMPERATURE = 0.05


class Structure:
    def __init__(self, index: ConceptIndex) -> None:
        self._index, hierarchy, meaning = index, index.hierarchy, index.names.meaning
        shape = len(index), len(index)
        self._parents, self._related = incidence(hierarchy.links, shape), incidence(hierarchy.related, shape)
        self._children = self._parents.T.tocsr()
        self._parent_count = self._parents.sum(axis=1)
        self._ballots = sparse.diags_array(np.maximum(self._parent_count, 1) ** -0.5) @ self._parents
        self._depth = np.array([len(hierarchy.ancestors(concept)) for concept in range(len(index))])
        child_sums = self._children @ meaning
        self._child_sum_squares = (child_sums**2).sum(axis=1)
        self._children_to_parent = (child_sums * meaning).sum(axis=1)
        # A ridge regression from a concept's vector to its parents' meaning.
        vectors, centre = index.vectors, meaning.mean(axis=0)
        self._centred = meaning - centre
        self._targets = unit(self._parents @ meaning) - centre * (self._parent_count > 0)[:, None]
        self._inverse = _ridge_inverse(vectors)
        self._moments = vectors.T @ self._targets

    def scores(self, block: Comparison) -> dict[str, Vectors]:
        """A row for each term, and a column for each concept as its parent."""
        closeness = pick(block.scores["likeness"], block.neighbours)
        closeness = np.exp((closeness - closeness[:, :1]) / _VOTE_TEMPERATURE)
        voters = block.spread(closeness / closeness.sum(axis=1, keepdims=True))
        influence, projected = self._regress(block)
        own_links = self._own_links(block)
        to_children = block.scores["meaning"] @ self._parents
        others_squared = self._child_sum_squares - own_links * (2 * to_children + 1)
        scores = {
            "votes": (voters @ self._ballots).toarray(),
            "mixed_votes": (block.spread(block.weights) @ self._ballots).toarray(),
            "learnt_votes": influence @ self._ballots,
            "related_votes": (voters @ self._related).toarray(),
            "influence": influence,
            "projection": projected @ self._centred.T,
            "child_centre": to_children / np.sqrt(np.maximum(others_squared, 1e-3)),
            "children": self._children.sum(axis=1) - own_links,
        }
        for matrix in scores.values():
            matrix[block.own_cells] = 0
        scores["grandparent_votes"] = scores["votes"] @ self._ballots
        scores["grandparent_votes"][block.own_cells] = 0
        return scores

    def features(
        self, block: Comparison, scores: dict[str, Vectors], candidates: Indices
    ) -> dict[str, Vectors]:
        """`scores` holds those of the comparison and of this class, and the `promise` made of both."""
        children, meaning = pick(scores["children"], candidates), pick(scores["meaning"], candidates)
        found = {"parents": self._parent_count[candidates], "depth": self._depth[candidates]}
        for name in ("meaning", "spelling", "likeness"):
            best = found[f"child_{name}"] = best_among(self._children, scores[name], candidates)
            found[f"child_{name}_gap"] = best - scores[name].max(axis=1, keepdims=True)
            found[f"children_{name}"] = pick(scores[name] @ self._parents, candidates) / np.maximum(
                children, 1
            )
        for name in ("meaning", "cover", "mixed_votes", "child_centre", "promise"):
            found[f"parent_{name}"] = best_among(self._parents, scores[name], candidates)
        defined = [name for name in ("names", "definitions", "names_the_same") if name in scores]
        for name in ("cover", "mixed_votes", "promise", *defined):
            found[f"child_{name}"] = best_among(self._children, scores[name], candidates)
        for name in ("parent_promise", "child_promise"):
            found[name] = found[name] - pick(scores["promise"], candidates)
        found["related_meaning"] = best_among(self._related, scores["meaning"], candidates)
        # Whether the term is as close to the candidate as its children are, and closer than to them.
        usual = self._children_to_parent[candidates] - pick(self._own_links(block), candidates) * meaning
        found["usual_meaning"] = np.where(children > 0, usual / np.maximum(children, 1), 0)
        for name in ("usual_meaning", "child_meaning", "children_meaning", "parent_meaning"):
            found[f"over_{name}"] = meaning - found[name]
        found["childless"] = children == 0
        sharing = {"head": scores["head"], "first": scores["first"], "words": scores["cover"] > 0.99}
        for name, shares in sharing.items():
            count = found[f"children_with_{name}"] = pick(shares @ self._parents, candidates)
            found[f"share_with_{name}"] = count / np.maximum(children, 1)
            found[f"share_of_{name}"] = count / (shares.sum(axis=1, keepdims=True) + 1)
        return found

    def _own_links(self, block: Comparison) -> Vectors:
        links: Vectors = self._parents[block.own].toarray() * (block.own >= 0)[:, None]
        return links

    def _regress(self, block: Comparison) -> tuple[Vectors, Vectors]:
        """Each concept's weight in the regression's answer for a term, and that answer."""
        vectors, (rows, own) = self._index.vectors, block.own_cells
        solved = joined(block.terms.meaning, block.terms.spelling) @ self._inverse
        # The Sherman-Morrison formula takes a term's own concept out of the fit.
        solved_own = vectors[own] @ self._inverse
        leverage = (solved_own * vectors[own]).sum(axis=1, keepdims=True)
        solved[rows] += solved_own * (solved[rows] * vectors[own]).sum(axis=1, keepdims=True) / (1 - leverage)
        influence, answers = solved @ vectors.T, solved @ self._moments
        answers[rows] -= influence[rows, own][:, None] * self._targets[own]
        influence[rows, own] = 0
        return influence, unit(answers)


def _ridge_inverse(vectors: Vectors) -> Vectors:
    count, width = vectors.shape
    ridge = _RIDGE * np.eye(min(count, width), dtype=np.float32)
    if count >= width:
        return np.asarray(np.linalg.inv(vectors.T @ vectors + ridge), np.float32)
    # The same by Woodbury's identity, which is far quicker for a small vocabulary.
    explained = vectors.T @ np.linalg.solve(vectors @ vectors.T + ridge, vectors)
    return np.asarray((np.eye(width, dtype=np.float32) - explained) / _RIDGE, np.float32)
