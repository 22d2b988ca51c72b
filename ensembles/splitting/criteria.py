"""How good a cut is. A score is minus the weighted impurity of both sides, less a constant of the node."""

import numpy as np

from ensembles.jit import inline
from ensembles.lanes import Lanes, choose, eight_zeros, four, lane, split_exponent, total
from ensembles.splitting.sums import POOL, ROWS, TARGET, WEIGHT, Sums, classes_of, totals_of

# Gini and squared error are one formula: squared sums over weight. Gini on two classes is squared error
# on a target of 0 and 1 (halved), so it takes that cheaper path.
SQUARED_ERROR, GINI, ENTROPY = 0, 1, 2

_LOG_2 = 0.6931471805599453


@inline
def x_log_x(x: Lanes) -> Lanes:
    """x ln x in every lane, and 0 for 0, by the series for atanh: good to 1e-12, and the same on any machine."""
    mantissa, exponent = split_exponent(x)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    z2 = z * z
    z4 = z2 * z2
    low = z2 * (2 / 3) + 2.0 + z4 * (z2 * (2 / 7) + 2 / 5)
    high = z2 * (2 / 11) + 2 / 9 + z4 * (2 / 13)
    return x * (exponent * _LOG_2 + z * (low + z4 * z4 * high))


@inline
def _squares_over_weights(left: float, left_weight: float, right: float, right_weight: float) -> float:
    return (left * right_weight + right * left_weight) / (left_weight * right_weight)


@inline
def score_cut(
    sums: Sums, criterion: int, n_blocks: int, origin: int, slot: int, least: tuple[float, float]
) -> float:
    """The score when slots `origin` and `slot` go left and the rest of the pool goes right.

    It is -inf if a side has less than `least`, which is (rows, weight).
    """
    left = totals_of(sums, origin) + totals_of(sums, slot)
    right = totals_of(sums, POOL) - left
    left_weight, right_weight = lane(left, WEIGHT), lane(right, WEIGHT)
    if criterion == SQUARED_ERROR:
        left_sum, right_sum = lane(left, TARGET), lane(right, TARGET)
        score = _squares_over_weights(left_sum * left_sum, left_weight, right_sum * right_sum, right_weight)
    else:
        left_terms = right_terms = eight_zeros()
        for block in range(n_blocks):
            left_classes = classes_of(sums, origin, block) + classes_of(sums, slot, block)
            right_classes = classes_of(sums, POOL, block) - left_classes
            if criterion == GINI:
                left_terms = left_terms + left_classes * left_classes
                right_terms = right_terms + right_classes * right_classes
            else:
                left_terms = left_terms + x_log_x(left_classes)
                right_terms = right_terms + x_log_x(right_classes)
        if criterion == GINI:
            score = total(left_terms * right_weight + right_terms * left_weight) / (
                left_weight * right_weight
            )
        else:
            score = total(left_terms + right_terms) - total(
                x_log_x(four(left_weight, right_weight, 0.0, 0.0))
            )
    allowed = (min(lane(left, ROWS), lane(right, ROWS)) >= least[0]) & (
        min(left_weight, right_weight) >= least[1]
    )
    return choose(allowed, score, -np.inf)  # type: ignore[no-any-return]


@inline
def score_unsplit(sums: Sums, criterion: int, n_blocks: int) -> float:
    """The score of leaving the pool whole. A cut's score less this is its decrease in weighted impurity."""
    pool = totals_of(sums, POOL)
    weight: float = lane(pool, WEIGHT)
    terms: float = lane(pool, TARGET) ** 2 if criterion == SQUARED_ERROR else 0.0
    for block in range(n_blocks):
        classes = classes_of(sums, POOL, block)
        terms += total(classes * classes if criterion == GINI else x_log_x(classes))
    return terms - total(x_log_x(four(weight, 0.0, 0.0, 0.0))) if criterion == ENTROPY else terms / weight
