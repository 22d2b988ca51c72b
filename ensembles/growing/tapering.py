"""Drawing fewer features as a tree's nodes shrink, which is how a rotation forest copes with a wide table.

The root searches `max_features` features, and a node with half of the rows half as many, down to
`min_features`. Alone, that would often miss the few useful features of a table that is mostly noise. So the
features that scored best at the root become favourites, which every node searches before it draws others.
"""

import numpy as np

from ensembles.arrays import Floats, Indices
from ensembles.jit import inline
from ensembles.splitting.search import Rules, swap


@inline
def features_to_draw(rules: Rules, share_of_rows: float) -> int:
    return max(int(rules.max_features * share_of_rows), rules.min_features)


@inline
def forget_scores(rules: Rules, scores: Floats) -> None:
    """A root that finds a perfect cut stops searching, and must not be left with another tree's scores."""
    if rules.min_features < rules.max_features:
        for column in range(len(scores)):
            scores[column] = -np.inf


@inline
def choose_favourites(rules: Rules, features: Indices, scores: Floats) -> int:
    """Move the features with the best scores to the end, where a draw begins, and return their number."""
    if rules.min_features == rules.max_features:
        return 0
    n_favourites = min(rules.min_features // 4, len(features))
    for end in range(len(features), len(features) - n_favourites, -1):
        best, best_score = 0, -np.inf
        for at in range(end):
            if scores[features[at]] > best_score:
                best, best_score = at, scores[features[at]]
        swap(features, best, end - 1)
    return n_favourites
