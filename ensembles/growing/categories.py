"""Each member's order of a category's levels, which lets the search cut it like a number.

For squared error and two classes, the best set of levels is a cut in their order by mean target (Breiman et
al. 1984). The order is learned from the member's own bag, so held-out rows never shape it.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets
from ensembles.growing.bags import Bag, Bags, bag_of
from ensembles.growing.projections import Projections, projection_of
from ensembles.jit import inline, kernel
from ensembles.lanes import four, lane, load4, store
from ensembles.model.member import Projection
from ensembles.randomness import Stream, normal
from ensembles.splitting.node import Examples
from ensembles.splitting.ranks import BLANK, RankTable, column_of, rank_at, start_column, write_rank
from ensembles.splitting.sorting import DIGITS, make_key, sort_keys, split_key
from ensembles.splitting.sums import N_COPIES, aligned_zeros

_POWER_ITERATIONS = 8


class _Scratch(NamedTuple):
    """By rank, which for a category is its level plus one; `class_scores` is by class."""

    row_moments: Floats  # four lanes for each row of the bag
    moments: Floats  # four lanes, in copies as buckets are; zero between uses
    weight: Floats
    squared_weight: Floats
    mean: Floats
    class_scores: Floats
    new_rank: Indices
    keys: Offsets
    spare_keys: Offsets


class LevelOrderer:
    """Draws members' orders as projections, and writes the ordered columns into the rank table."""

    def __init__(
        self, levels: Ints, categories: Offsets, n_rows: int, n_classes: int, *, jitter: bool
    ) -> None:
        """With `jitter`, each member's order is drawn at random near the best one, so that members differ."""
        self._levels, self._jitter = levels, jitter
        features = categories.astype(np.int32)
        tables = np.concatenate([[0], np.cumsum(levels[features] + 1)]).astype(np.int32)
        start = np.arange(len(features) + 1, dtype=np.int32)
        self._template = Projection(
            start,
            features,
            np.zeros(len(features)),
            np.ones(len(features)),
            tables[:-1],
            np.zeros(tables[-1], np.int32),
        )
        size = int(levels.max()) + 1
        self._scratch = _Scratch(
            aligned_zeros(4 * n_rows if len(features) else 0),
            aligned_zeros(4 * N_COPIES * size),
            np.empty(size),
            np.empty(size),
            np.empty(size),
            np.empty(n_classes if n_classes > 2 else 0),
            np.empty(size, np.uint32),
            np.empty(size, np.int64),
            np.empty(size + DIGITS, np.int64),
        )

    def draw(self, table: RankTable, first_columns: Offsets, bags: Bags) -> Projections:
        orders = Projections._make(array[None].repeat(len(first_columns), 0) for array in self._template)
        if orders.feature.size:
            _order_batch(table, first_columns, bags, self._levels, self._jitter, self._scratch, orders)
        return orders


@kernel
def _order_batch(
    table: RankTable,
    first_columns: Offsets,
    bags: Bags,
    levels: Ints,
    jitter: bool,
    scratch: _Scratch,
    orders: Projections,
) -> None:
    for member, first_column in enumerate(first_columns):
        own = projection_of(orders, member)
        _order_levels(table, first_column, bag_of(bags, member), levels, jitter, scratch, own)


@inline
def _order_levels(
    table: RankTable,
    first_column: int,
    bag: Bag,
    levels: Ints,
    jitter: bool,
    scratch: _Scratch,
    orders: Projection,
) -> None:
    examples, rows, stream = bag
    for output, feature in enumerate(orders.feature):
        n_ranks = levels[feature] + 1
        for class_index in range(len(scratch.class_scores)):
            scratch.class_scores[class_index] = normal(stream)
        # Three classes or more have no mean, so each class is given a score, and levels are ordered by their
        # mean score. Random scores make an ensemble's members differ. A lone tree wants the scores that tell
        # the levels apart best: their first principal component, which rounds of rescoring converge to.
        n_rounds = 1 if jitter or not len(scratch.class_scores) else _POWER_ITERATIONS
        variance = 0.0
        for round_ in range(n_rounds):
            if round_:
                _rescore_classes(table, feature, examples, rows, scratch)
            # Two calls, so that each compiles to a loop with no test in it.
            if output == 0 or len(scratch.class_scores):
                _sum_levels(table, feature, examples, rows, True, scratch)
            else:
                _sum_levels(table, feature, examples, rows, False, scratch)
            variance = _average_levels(n_ranks, scratch)
        if jitter:
            _draw_from_posterior(scratch, n_ranks, variance, stream)
        places = orders.level_values[orders.table[output] :]
        _place_levels(scratch, n_ranks, places)
        source, ordered = column_of(table, feature), start_column(table, first_column + output, n_ranks)
        for position in range(len(rows)):
            write_rank(ordered, rows[position], scratch.new_rank[rank_at(source, rows[position])])


@inline
def _sum_levels(
    table: RankTable,
    feature: int,
    examples: Examples,
    rows: Indices,
    has_new_targets: bool,
    scratch: _Scratch,
) -> None:
    """Sum w, w**2, w t and w t**2 by level, for weights w and targets t."""
    column, moments = column_of(table, feature), scratch.moments
    first = examples.targets[rows[0]]  # targets are measured from it, so that squares keep their precision
    for position in range(len(rows)):
        row = rows[position]
        if has_new_targets:
            weight, target = examples.weights[row], examples.targets[row]
            target = scratch.class_scores[np.uint32(target)] if len(scratch.class_scores) else target - first
            store(scratch.row_moments, 4 * position, four(1.0, weight, target, target * target) * weight)
        at = 4 * (N_COPIES * rank_at(column, row) + (position & (N_COPIES - 1)))
        store(moments, at, load4(moments, at) + load4(scratch.row_moments, 4 * position))


@inline
def _average_levels(n_ranks: int, scratch: _Scratch) -> float:
    """Each level's weight and mean, less the mean of all rows. Returns the variance of all rows."""
    moments, zeros = scratch.moments, four(0.0, 0.0, 0.0, 0.0)
    whole = zeros
    for rank in range(n_ranks):
        level = zeros
        for copy in range(N_COPIES):
            level = level + load4(moments, 4 * (N_COPIES * rank + copy))
            store(moments, 4 * (N_COPIES * rank + copy), zeros)
        scratch.weight[rank], scratch.squared_weight[rank] = lane(level, 0), lane(level, 1)
        scratch.mean[rank], whole = lane(level, 2), whole + level
    all_weight, all_sum, all_squares = lane(whole, 0), lane(whole, 2), lane(whole, 3)
    mean = all_sum / all_weight
    for rank in range(n_ranks):
        if scratch.weight[rank]:
            scratch.mean[rank] = scratch.mean[rank] / scratch.weight[rank] - mean
    variance: float = all_squares / all_weight - mean**2
    return max(variance, 0.0)


@inline
def _rescore_classes(
    table: RankTable, feature: int, examples: Examples, rows: Indices, scratch: _Scratch
) -> None:
    """One round of power iteration: score each class by the weighted means of its rows' levels."""
    scores, column = scratch.class_scores, column_of(table, feature)
    for class_index in range(len(scores)):
        scores[class_index] = 0.0
    for row in rows:
        scores[np.uint32(examples.targets[row])] += (
            examples.weights[row] * scratch.mean[rank_at(column, row)] / len(rows)
        )


@inline
def _draw_from_posterior(scratch: _Scratch, n_ranks: int, variance: float, stream: Stream) -> None:
    """Replace each mean by a draw from what it could really be (empirical Bayes).

    Ordered by raw means, a category of rare levels looks predictive even when it is noise. Here the less
    the levels differ beyond chance, the closer their order comes to a random one.
    """
    between = by_chance = all_weight = 0.0
    for rank in range(n_ranks):
        if scratch.weight[rank]:
            all_weight += scratch.weight[rank]
            between += scratch.weight[rank] * scratch.mean[rank] ** 2
            by_chance += scratch.squared_weight[rank] / scratch.weight[rank]
    signal = max((between - by_chance * variance) / all_weight, 1e-6 * variance)
    for rank in range(n_ranks):
        trust = 0.0
        if scratch.weight[rank] and signal:
            trust = signal / (signal + variance * scratch.squared_weight[rank] / scratch.weight[rank] ** 2)
        scratch.mean[rank] = trust * scratch.mean[rank] + np.sqrt(signal * (1 - trust)) * normal(stream)


@inline
def _place_levels(scratch: _Scratch, n_ranks: int, places: Ints) -> None:
    """Write each level's place in the order of the means, with the blank's last."""
    # The means are scaled to whole numbers of 31 bits, which is what `sort_keys` can sort.
    largest = 1e-300
    for rank in range(n_ranks):
        largest = max(largest, abs(scratch.mean[rank]))
    for rank in range(n_ranks):
        scratch.keys[rank] = make_key(int((scratch.mean[rank] / largest + 1) * (2**30 - 1)), rank)
    sort_keys(scratch.keys[:n_ranks], scratch.spare_keys, 31)
    for place, key in enumerate(scratch.keys[:n_ranks]):
        _, rank = split_key(key)
        places[n_ranks - 1 if rank == BLANK else rank - 1], scratch.new_rank[rank] = place, place + 1
