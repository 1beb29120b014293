"""What a pair's rivals, and its neighbours in the two hierarchies, say of it."""

from typing import Any

import numpy as np
from scipy import sparse

from kgtool.mappings.features import Floats, Integers, Pairs, Side, ranks


def rival_features(pairs: Pairs, chances: Floats) -> dict[str, Floats]:
    """By how much a pair leads the other candidates of its first concept, and back, of its second."""
    chances = _told_apart(pairs, chances)
    scores = {
        name: pairs.features[name] for name in ("meaning", "likeness", "equal_preferred", "preferred_meaning")
    }
    scores |= {"chance": chances, "odds": np.log(chances / (1 - chances)).clip(-8) + 8}
    features = {"chance": chances}
    for way, groups in ("", pairs.rows), ("_back", pairs.columns):
        features |= {f"{name}_lead{way}": each - best_rival(groups, each) for name, each in scores.items()}
        features[f"rival{way}"] = best_rival(groups, chances)
    return features


def hierarchy_features(source: Side, target: Side, pairs: Pairs, settled: Floats) -> dict[str, Floats]:
    """`settled` is each pair's probability by its names, or else what is stated."""
    rows, columns, features = pairs.rows, pairs.columns, {}
    likely = (
        settled
        * (settled > 0.1)
        * (settled >= np.maximum(best_rival(rows, settled), best_rival(columns, settled)))
    )
    matches = sparse.csr_array((likely, (rows, columns)), (len(source.concepts), len(target.concepts)))
    matches.eliminate_zeros()
    above, other_above = _ancestors(source.parents), _ancestors(target.parents)
    matched, other_matched = matches.sum(1), matches.sum(0)

    def common(own: Any, other: Any) -> Floats:
        """The matches from the one's neighbours to the other's."""
        reached, parts = own @ matches, range(0, len(rows), 20_000)
        return np.concatenate(
            [
                reached[rows[at : at + 20_000]].multiply(other[columns[at : at + 20_000]]).sum(1)
                for at in parts
            ]
        )

    def share(own: Any, other: Any) -> Floats:
        """Of those that there could be. Unknown if either has no matched neighbour."""
        most = np.minimum((own @ matched)[rows], (other @ other_matched)[columns])
        return np.where(most > 0, common(own, other) / (most + 0.2), np.nan)

    itself, other_itself = (sparse.eye_array(each.shape[0], format="csr") for each in (above, other_above))
    up, other_up = source.parents, target.parents
    features["parents"] = np.fmax(share(up, other_above), share(above, other_up))
    features["same_parents"] = share(up, other_up)
    features["ancestors"] = share(above, other_above)
    features["children"] = share(up.T.tocsr(), other_up.T.tocsr())
    # Matches between one of the pair and an ancestor or a descendant of the other.
    high, other_high = common(above, other_itself), common(itself, other_above)
    low, other_low = common(above.T.tocsr(), other_itself), common(itself, other_above.T.tocsr())
    features["under"], features["over"] = high - other_high, low - other_low
    features["crossing"] = high + other_high + low + other_low
    features["beside"] = common(source.related, other_itself) + common(itself, target.related)
    return features


def best_rival(groups: Integers, scores: Floats) -> Floats:
    """The highest of the other scores in each one's group."""
    places = ranks(groups, scores)
    top = np.zeros((2, groups.max(initial=0) + 1), scores.dtype)
    for place in 0, 1:
        top[place, groups[places == place]] = scores[places == place]
    return np.asarray(top[(places == 0).astype(int), groups])


def _told_apart(pairs: Pairs, chances: Floats) -> Floats:
    """Of homonyms, those with the less fitting definitions lose. A rule, as no training data has any."""
    fit = np.where(pairs.features["equal"] > 1, pairs.features["definitions"], np.nan)
    known = np.nan_to_num(fit)
    best = np.maximum(best_rival(pairs.rows, known), best_rival(pairs.columns, known))
    odds = chances / (1 - chances) * np.exp(-10 * np.nan_to_num(best - fit).clip(0))
    return np.where(best > fit, odds / (1 + odds), chances)


def _ancestors(parents: Any) -> Any:
    """Three levels of them. Those further up are shared by most concepts."""
    grandparents = parents @ parents
    return ((parents + grandparents + grandparents @ parents) > 0).astype(np.float32)
