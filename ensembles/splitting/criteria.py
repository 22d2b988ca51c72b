"""How good a cut is. A score is minus the weighted impurity of both sides, less a constant of the node.

With w for a side's weight, t for its weighted target and c for the weight of one class in it, a side scores:

    squared error   t**2 / w
    Gini            sum(c**2) / w
    entropy         sum(c ln c) - w ln w
"""

import numpy as np

from ensembles.jit import inline
from ensembles.lanes import (
    Lanes,
    eight_zeros,
    four,
    lane,
    load_first_three,
    load_spaced,
    split_exponent,
    total,
    where_at_least,
    zero_to_seven,
)
from ensembles.splitting.node import ENTROPY, GINI, SQUARED_ERROR, Node
from ensembles.splitting.sums import POOL, ROWS, TARGET, WEIGHT, Sums, class_weight_of, classes_of, totals_of

LIGHTEST_WEIGHT = 1e-100  # beside a mean of 1; a product of lighter ones could round to zero

_LOG_2 = 0.6931471805599453


@inline
def x_log_x(x: Lanes) -> Lanes:
    """x ln x in every lane, and 0 for 0. It is good to 1e-12, and gives the same bits on every machine.

    With x = m * 2**e and z = (m - 1) / (m + 1), ln x = e ln 2 + 2 (z + z**3 / 3 + z**5 / 5 + ...).
    """
    mantissa, exponent = split_exponent(x)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    z2 = z * z
    z4 = z2 * z2
    low = z2 * (2 / 3) + 2.0 + z4 * (z2 * (2 / 7) + 2 / 5)
    high = z2 * (2 / 11) + 2 / 9 + z4 * (2 / 13)
    return x * (exponent * _LOG_2 + z * (low + z4 * z4 * high))


@inline
def score_cuts(sums: Sums, node: Node, origin: int, first_slot: int, n_cuts: int, min_rows: int) -> Lanes:
    """Score up to eight cuts, one a lane. Slots `origin` and `first_slot + i` go left, and the rest right.

    A cut scores -inf if a side has fewer than `min_rows`, or a weight that is lost in rounding.
    """
    base, pool = totals_of(sums, origin), totals_of(sums, POOL)
    rows, weights, targets = load_first_three(sums.totals, 4 * first_slot)
    left_rows, left_weights = rows + lane(base, ROWS), weights + lane(base, WEIGHT)
    right_rows, right_weights = lane(pool, ROWS) - left_rows, lane(pool, WEIGHT) - left_weights
    if node.criterion == SQUARED_ERROR:
        left = targets + lane(base, TARGET)
        right = lane(pool, TARGET) - left
        left_terms, right_terms = left * left, right * right
    else:
        left_terms, right_terms = _class_terms(sums, node, origin, first_slot)
    if node.criterion == ENTROPY:
        scores = left_terms + right_terms - x_log_x(left_weights) - x_log_x(right_weights)
    else:  # the two sides' fractions, added with one division
        scores = (left_terms * right_weights + right_terms * left_weights) / (left_weights * right_weights)
    scores = where_at_least(n_cuts - zero_to_seven(), 1, scores, -np.inf)  # the lanes past the last cut
    scores = where_at_least(left_rows, min_rows, scores, -np.inf)
    scores = where_at_least(right_rows, min_rows, scores, -np.inf)
    scores = where_at_least(left_weights, LIGHTEST_WEIGHT / 2, scores, -np.inf)
    return where_at_least(right_weights, LIGHTEST_WEIGHT / 2, scores, -np.inf)


@inline
def _class_terms(sums: Sums, node: Node, origin: int, first_slot: int) -> tuple[Lanes, Lanes]:
    """The sum over classes of c**2, or of c ln c, on the left and on the right of eight cuts."""
    left_terms = right_terms = eight_zeros()
    for label in range(node.n_labels):
        running = load_spaced(sums.classes, first_slot * sums.stride + label, sums.stride)
        left = running + class_weight_of(sums, origin, label)
        right = class_weight_of(sums, POOL, label) - left
        if node.criterion == GINI:
            left_terms, right_terms = left_terms + left * left, right_terms + right * right
        else:
            left_terms, right_terms = left_terms + x_log_x(left), right_terms + x_log_x(right)
    return left_terms, right_terms


@inline
def score_unsplit(sums: Sums, node: Node) -> float:
    """The score of leaving the pool whole. A cut's score less this is its decrease in weighted impurity."""
    pool = totals_of(sums, POOL)
    weight: float = lane(pool, WEIGHT)
    terms: float = lane(pool, TARGET) ** 2 if node.criterion == SQUARED_ERROR else 0.0
    for block in range(node.n_blocks):
        classes = classes_of(sums, POOL, block)
        terms += total(classes * classes if node.criterion == GINI else x_log_x(classes))
    if node.criterion == ENTROPY:
        return terms - total(x_log_x(four(weight, 0.0, 0.0, 0.0)))
    return terms / weight
