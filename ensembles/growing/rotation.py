"""A rotation forest's features: for each tree, the principal components of small random groups of inputs."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints, Offsets, signed, unsigned
from ensembles.growing.bags import Bag
from ensembles.jit import inline, kernel
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import NUMERIC, Projection
from ensembles.model.projection import project, term_value
from ensembles.randomness import Stream, below
from ensembles.splitting.ranks import HIGHEST_RANK, RankTable, start_column, write_rank

# A category with more levels than this is cut in its order, as in a random forest, and is not rotated.
MAX_INDICATORS = 16

INDICATOR_WEIGHT = 2.0  # which gives an even indicator the spread of a scaled number

_ROWS_FOR_SCALES = 2000
_ROWS_A_COPY = 128  # so that the rows being transposed stay in the cache


class Inputs(NamedTuple):
    """What gets rotated. Each output of `terms` is one input: a scaled number, or one level's indicator."""

    terms: Projection
    matrix: FlatMatrix  # stored column by column
    n_rows: int
    levels: Ints


class _Sampler(NamedTuple):
    """Draws the rows that one group's components are found on."""

    share: float
    is_chosen: Flags  # by class; empty if every class is used
    eligible: Indices  # the bag's rows of the chosen classes
    times_drawn: Indices  # by position in `eligible`


def choose_inputs(matrix: Floats, levels: Ints) -> tuple[Inputs, Flags]:
    """The inputs, and which features a tree also gets as they are."""
    columns = _by_column(matrix)
    lowest, highest = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    has_blanks = np.isnan(columns.min(axis=1))
    with np.errstate(over="ignore"):
        span = highest - lowest
    numbers = np.flatnonzero((levels == 0) & (span > 1e-300) & (span < 1e300))
    centre, scale = _centres_and_scales(columns, numbers, lowest[numbers], span[numbers])

    # The indicators share one table, which is all zeros but for a 1 in the middle. The indicator of level k
    # starts reading it k places before the middle, so only level k finds the 1.
    level_values = np.zeros(2 * MAX_INDICATORS + 1, np.int32)
    level_values[MAX_INDICATORS] = 1
    indicators = []
    for feature in np.flatnonzero((levels > 0) & (levels <= MAX_INDICATORS)).tolist():
        seen = np.flatnonzero(
            np.bincount(np.nan_to_num(columns[feature], nan=levels[feature]).astype(np.intp))
        )
        indicators += [(feature, MAX_INDICATORS - level) for level in (seen if len(seen) > 2 else seen[1:])]
    categories, tables = np.array(indicators, np.int32).reshape(-1, 2).T
    n_inputs = len(numbers) + len(categories)
    terms = Projection(
        np.arange(n_inputs + 1, dtype=np.int32),
        np.concatenate([numbers, categories]).astype(np.int32),
        np.concatenate([centre, np.zeros(len(categories))]),
        np.concatenate([1 / scale, np.full(len(categories), INDICATOR_WEIGHT)]),
        np.concatenate([np.full(len(numbers), NUMERIC), tables]).astype(np.int32),
        level_values,
    )
    # A rotation sees a blank as the column's centre, so only the column itself can tell that it was blank.
    is_plain = has_blanks & (levels == 0)
    is_plain[np.setdiff1d(np.arange(len(levels)), terms.feature)] = True
    return Inputs(terms, flatten(columns.T), len(matrix), levels), is_plain


def _by_column(matrix: Floats) -> Floats:
    columns = matrix.T
    if not columns.flags.c_contiguous:
        columns = np.empty(columns.shape)
        for first in range(0, len(matrix), _ROWS_A_COPY):
            columns[:, first : first + _ROWS_A_COPY] = matrix[first : first + _ROWS_A_COPY].T
    return columns


def _centres_and_scales(
    columns: Floats, numbers: Offsets, lowest: Floats, span: Floats
) -> tuple[Floats, Floats]:
    """The median, and the spread with the extremes drawn in, so one wild value cannot flatten the rest."""
    sample = np.sort(columns[numbers, :: max(columns.shape[1] // _ROWS_FOR_SCALES, 1)], axis=1)
    last = np.count_nonzero(~np.isnan(sample), axis=1)[:, None] - 1
    low, median, high = np.take_along_axis(sample, (last * [0.01, 0.5, 0.99]).astype(np.intp), axis=1).T
    centre = np.where(np.isnan(median), lowest, median)
    deviations = np.nan_to_num(sample.clip(low[:, None], high[:, None]) - centre[:, None]) / span[:, None]
    spread = np.sqrt((deviations**2).sum(axis=1) / np.maximum(last[:, 0], 1))
    return centre, np.maximum(span * np.where(spread > 1e-100, spread, 0.25), 1e-300)


class Rotator:
    """Draws one tree's rotation, and writes the rotated columns into the rank table."""

    def __init__(self, inputs: Inputs, n_groups: int, n_subset_classes: int, sample_share: float) -> None:
        """Each group takes a subset of `n_subset_classes` classes; if that is 0, it takes all rows."""
        self._inputs = inputs
        n_inputs, n_rows = inputs.terms.n_outputs, inputs.n_rows
        self.n_outputs = n_inputs
        # Sizes differ by one at most, with the larger groups first.
        size, n_larger = divmod(n_inputs, n_groups)
        self._runs = [(size + 1, n_larger), (size, n_groups - n_larger)]
        self._values = np.empty(n_rows)
        self._sampler = _Sampler(
            share=sample_share,
            is_chosen=np.empty(n_subset_classes, np.bool_),
            eligible=np.empty(n_rows + 1, np.uint32),
            times_drawn=np.empty(n_rows, np.uint32),
        )

    def draw(self, table: RankTable, first_column: int, bag: Bag) -> Projection:
        terms = self._inputs.terms
        order = np.arange(terms.n_outputs, dtype=np.int32)
        _shuffle(order, bag.stream)
        bounds = np.cumsum([0] + [size * count for size, count in self._runs])
        inputs, loadings, sizes = [], [], []
        for (size, count), (start, stop) in zip(self._runs, pairwise(bounds), strict=True):
            groups = order[start:stop].reshape(count, size)
            moments = np.zeros((count, size + 2, size))
            _measure_groups(self._inputs, groups, bag, self._sampler, moments)
            # All components are kept. Those of a group with no variance are the axes, so it stays unrotated.
            loadings.append(np.linalg.eigh(moments[:, :size]).eigenvectors.transpose(0, 2, 1).ravel())
            inputs.append(np.repeat(groups, size, axis=0).ravel())
            sizes.append(np.full(count * size, size))
        used = np.concatenate(inputs)
        rotation = Projection(
            np.concatenate([[0], *sizes]).cumsum().astype(np.int32),
            terms.feature[used],
            terms.centre[used],
            terms.weight[used] * np.concatenate(loadings),
            terms.table[used],
            terms.level_values,
        )
        _rank_outputs(rotation, self._inputs, self._values, table, first_column)
        return rotation


@kernel
def _shuffle(order: Ints, stream: Stream) -> None:
    for at in range(len(order)):
        other = below(stream, at + 1)
        order[at], order[other] = order[other], order[at]


@kernel
def _measure_groups(inputs: Inputs, groups: Ints, bag: Bag, sampler: _Sampler, moments: Floats) -> None:
    """Each group's scatter matrix (its lower triangle), on a bootstrap sample of some of the classes."""
    size = groups.shape[1]
    for group in range(len(groups)):
        n_rows, n_draws = _sample_rows(bag, sampler)
        scatter, sums, values = moments[group], moments[group, size], moments[group, size + 1]
        for at in range(n_rows):
            row, times = sampler.eligible[at], sampler.times_drawn[at]
            for i in range(size):
                term = unsigned(groups[group, i])
                feature = unsigned(inputs.terms.feature[term])
                values[i] = term_value(
                    inputs.terms, term, inputs.levels[feature], cell(inputs.matrix, row, feature)
                )
                sums[i] += times * values[i]
                for j in range(i + 1):
                    scatter[i, j] += times * values[i] * values[j]
        for i in range(size):
            for j in range(i + 1):
                spread = scatter[i, j] - sums[i] * sums[j] / n_draws
                # What is left of a constant input is rounding.
                scatter[i, j] = spread if abs(spread) > 1e-12 * abs(scatter[i, j]) else 0.0


@inline
def _sample_rows(bag: Bag, sampler: _Sampler) -> tuple[int, int]:
    """Draw with replacement from the rows of some classes, and return the numbers of rows and of draws.

    The rows that were drawn are left in `sampler.eligible` in ascending order, which is quickest to read.
    """
    eligible, times_drawn = sampler.eligible, sampler.times_drawn
    n_eligible = _rows_of_some_classes(bag, sampler.is_chosen, eligible)
    n_draws = max(int(sampler.share * n_eligible), 1)
    for at in range(n_eligible):
        times_drawn[at] = 0
    for _ in range(n_draws):
        times_drawn[np.uint64(below(bag.stream, n_eligible))] += 1
    n_rows = 0
    for at in range(n_eligible):
        times = times_drawn[at]
        eligible[np.uint64(n_rows)], times_drawn[np.uint64(n_rows)] = eligible[at], times
        n_rows += times > 0
    return n_rows, n_draws


@inline
def _rows_of_some_classes(bag: Bag, is_chosen: Flags, eligible: Indices) -> int:
    """Choose each class by the toss of a coin, again if that leaves no rows, and list the chosen rows."""
    n_eligible = 0
    while not n_eligible:
        for class_index in range(len(is_chosen)):
            is_chosen[class_index] = below(bag.stream, 2)
        for row in bag.rows:
            eligible[np.uint64(n_eligible)] = row
            n_eligible += is_chosen[np.uint32(bag.examples.targets[row])] if len(is_chosen) else True
    return n_eligible


@kernel
def _rank_outputs(
    rotation: Projection, inputs: Inputs, values: Floats, table: RankTable, first_column: int
) -> None:
    """Write each output into the rank table. Its step stands in for its rank, which would need a sort."""
    for output in range(len(rotation.start) - 1):
        project(rotation, output, inputs.levels, inputs.matrix, 0, values)
        column = start_column(table, first_column + output, HIGHEST_RANK)
        for row in range(len(values)):
            write_rank(column, row, _step_of(values[row]))


@inline
def _step_of(value: float) -> int:
    """The value rounded to one of 2**31 ordered steps, which cover all numbers and are finest near 0."""
    squashed = np.copysign(1.0 - 4.0 / (4.0 + abs(value)), value)
    return signed(np.int32((squashed + 1.0) * (HIGHEST_RANK // 2 - 1))) + 1


@inline
def between_steps(below: float, threshold: float, above: float) -> float:
    """A threshold that parts the two values' whole steps, since other rows may share a step with either."""
    lower, upper = _step_of(below), _step_of(above)
    if lower == upper or lower < _step_of(threshold) < upper:
        return threshold
    while below < below / 2 + above / 2 < above:
        middle = below / 2 + above / 2
        below, above = (middle, above) if _step_of(middle) == lower else (below, middle)
    return below
