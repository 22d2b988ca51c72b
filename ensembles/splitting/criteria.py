"""How good a cut is. A score is minus the weighted impurity of both sides, less a constant of the node."""

import numpy as np

from ensembles.jit import inline
from ensembles.lanes import (
    Lanes,
    at_least,
    eight_zeros,
    four,
    lane,
    load_first_three,
    overwrite,
    split_exponent,
    total,
)
from ensembles.splitting.sums import POOL, ROWS, TARGET, WEIGHT, Sums, classes_of, totals_of, weight_of

# Gini and squared error are one formula: squared sums over weight. Gini on two classes is squared error
# on a target of 0 and 1 (halved), so it takes that cheaper path.
SQUARED_ERROR, GINI, ENTROPY = 0, 1, 2

LIGHTEST_WEIGHT = 1e-100  # beside a mean of 1; a product of lighter ones could round to zero

_LOG_2 = 0.6931471805599453


@inline
def x_log_x(x: Lanes) -> Lanes:
    """x ln x in every lane (0 for 0) by the series for atanh: good to 1e-12, and the same everywhere."""
    mantissa, exponent = split_exponent(x)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    z2 = z * z
    z4 = z2 * z2
    low = z2 * (2 / 3) + 2.0 + z4 * (z2 * (2 / 7) + 2 / 5)
    high = z2 * (2 / 11) + 2 / 9 + z4 * (2 / 13)
    return x * (exponent * _LOG_2 + z * (low + z4 * z4 * high))


@inline
def score_cuts(
    sums: Sums, criterion: int, n_blocks: int, origin: int, first_slot: int, n_cuts: int, min_rows: int
) -> Lanes:
    """Score up to eight cuts: slots `origin` and `first_slot + i` go left, the rest of the pool right.

    A cut scores -inf if a side has fewer than `min_rows`, or a weight that is lost in rounding.
    """
    base, pool = totals_of(sums, origin), totals_of(sums, POOL)
    rows, weights, targets = load_first_three(sums.totals, 4 * first_slot)
    left_rows, left_weights = rows + lane(base, ROWS), weights + lane(base, WEIGHT)
    right_rows, right_weights = lane(pool, ROWS) - left_rows, lane(pool, WEIGHT) - left_weights
    if criterion == SQUARED_ERROR:
        left = targets + lane(base, TARGET)
        right = lane(pool, TARGET) - left
        terms = left * left * right_weights + right * right * left_weights
    else:
        terms = eight_zeros()
        for cut in range(n_cuts):
            terms = overwrite(
                terms, 1 << cut, _class_terms(sums, criterion, n_blocks, origin, first_slot + cut)
            )
    if criterion == ENTROPY:
        scores = terms - x_log_x(left_weights) - x_log_x(right_weights)
    else:
        scores = terms / (left_weights * right_weights)
    allowed = at_least(left_rows, min_rows) & at_least(right_rows, min_rows)
    allowed &= at_least(left_weights, LIGHTEST_WEIGHT / 2) & at_least(right_weights, LIGHTEST_WEIGHT / 2)
    return overwrite(scores, ~allowed | -1 << n_cuts, -np.inf)


@inline
def _class_terms(sums: Sums, criterion: int, n_blocks: int, origin: int, slot: int) -> float:
    left_weight = weight_of(sums, origin) + weight_of(sums, slot)
    right_weight = weight_of(sums, POOL) - left_weight
    terms = eight_zeros()
    for block in range(n_blocks):
        left = classes_of(sums, origin, block) + classes_of(sums, slot, block)
        right = classes_of(sums, POOL, block) - left
        if criterion == GINI:
            terms = terms + (left * left * right_weight + right * right * left_weight)
        else:
            terms = terms + (x_log_x(left) + x_log_x(right))
    return total(terms)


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
