"""Which new terms stand under other new terms."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kgtool.models.encoders import Encoder
from kgtool.relations.taxonomy.boosted_trees import Ranker
from kgtool.relations.taxonomy.features import FeatureExtractor
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.term_vectors import top

#: A term's candidate parents, each with its chance.
Chances = dict[int, float]

#: A term's nearest new terms compete with so many of each new term's best concepts.
_NEAREST, _RIVALS = 16, 10
#: A softmax regression, fitted on lists of leaves, of branches and of both, cut from PhySH and ENVO.
_BIAS, _OF_LINK, _OF_LIST, _OF_TERM, _OF_PARENT, _OF_SAME_PLACE = 4.71, 0.96, 2.31, 0.88, -0.68, 1.58
_LEAST_CHANCE = 1e-3


def odds_among_new(
    whole: Hierarchy, chances: dict[int, Chances], encoder: Encoder, ranker: Ranker
) -> dict[int, Chances]:
    """For each new term, the odds of others as its parent, against all concepts together.

    `chances` has each one's candidates among the concepts. New terms have no children yet to speak for
    them, so `ranker` takes them as a bare list.
    """
    new, own = np.array(list(chances)), np.arange(len(chances))
    if len(new) < 2:
        return {}
    rivals = {at for each in chances.values() for at in sorted(each, key=lambda at: -each[at])[:_RIVALS]}
    listed = Hierarchy([Concept(whole.names[at]) for at in [*new, *sorted(rivals)]], whole.language)
    index, count = ConceptIndex(listed, encoder), min(_NEAREST, len(new) - 1)
    vectors = index.vectors[: len(new)]
    nearest = np.vstack(
        [
            top(vectors[rows] @ vectors.T - 9 * (rows[:, None] == own), count)
            for rows in index.blocks(len(new))
        ]
    )
    blocks = FeatureExtractor(index).blocks(index.names.take(own), own, nearest)
    links = np.vstack([ranker(block)[:, -count:] for block in blocks])
    # How much each term seems to stand under another. In a list of whole branches most do.
    under = links.sum(axis=1) + _LEAST_CHANCE
    places = _places(list(chances.values()), len(whole))
    same_place = np.column_stack([(places * places[column]).sum(axis=1) for column in nearest.T])
    odds = np.exp(_BIAS + _OF_SAME_PLACE * same_place) * (links + _LEAST_CHANCE) ** _OF_LINK
    odds *= under.mean() ** _OF_LIST * under[:, None] ** _OF_TERM * under[nearest] ** _OF_PARENT
    return {
        term: dict(zip(parents, row, strict=True))
        for term, parents, row in zip(chances, new[nearest].tolist(), odds.tolist(), strict=True)
    }


def _places(chances: Sequence[Chances], width: int) -> sparse.csr_array:
    """Rows whose product is 1 for terms with the same candidates and chances."""
    rows = [row for row, each in enumerate(chances) for _ in each]
    columns = [at for each in chances for at in each]
    shares = [
        chance / total for each in chances for total in [sum(each.values())] for chance in each.values()
    ]
    return sparse.csr_array((np.sqrt(shares), (rows, columns)), shape=(len(chances), width))
