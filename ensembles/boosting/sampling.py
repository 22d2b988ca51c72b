"""Draws the rows and the columns that one tree learns from.

Rows that are already well predicted have little to teach, so a row's chance follows its gradient, and a row
that is drawn stands for those like it that were not (minimal variance sampling; Ibragimov and Gusev 2019).
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Offsets
from ensembles.boosting.histograms import LARGEST_SUM, Units, pack
from ensembles.boosting.losses import TrainingRows
from ensembles.jit import inline
from ensembles.randomness import Stream, below

# This much of a row's chance follows its hessian, so that rows with no gradient still weigh in the leaves.
_SHARE_BY_HESSIAN = 0.25


class Sample(NamedTuple):
    rows: Indices  # those drawn come first
    sums: Offsets  # by row: its gradient and hessian, packed
    columns: Indices
    chances: Floats
    uniforms: Floats  # random, from 0 to 1, twice as many as rows; each tree starts at a random place


@inline
def draw_rows(training: TrainingRows, share: float, stream: Stream, sample: Sample) -> tuple[int, Units]:
    """Draw at most about this share of the rows. Gives their number, and the units of their packed sums."""
    gradients, hessians, chances = training.gradients, training.hessians, sample.chances
    n_rows = len(gradients)
    all_gradients, all_hessians = _sum_of_magnitudes(gradients), _sum_of_magnitudes(hessians)
    by_gradient = share * n_rows * (1 - _SHARE_BY_HESSIAN) / all_gradients
    by_hessian = share * n_rows * _SHARE_BY_HESSIAN / all_hessians
    least = 1.0 if share == 1 else 0.0
    for row in range(n_rows):
        chance = least + by_gradient * abs(gradients[row]) + by_hessian * hessians[row]
        chances[row] = chance if chance < 1 else 1.0

    uniforms, n_drawn = sample.uniforms[below(stream, n_rows) :], 0
    for row in range(n_rows):
        sample.rows[np.uint64(n_drawn)] = row  # kept only if the count moves past it
        n_drawn += uniforms[row] < chances[row]

    # The units are chosen so that no sum passes LARGEST_SUM.
    # Divided by its chance, a gradient is at most itself or `1 / by_gradient`; and likewise a hessian.
    units = Units(
        (all_gradients + n_drawn / by_gradient) / LARGEST_SUM,
        (all_hessians + n_drawn / by_hessian) / LARGEST_SUM,
    )
    per_gradient, per_hessian = 1 / units.gradient, 1 / units.hessian
    for row in sample.rows[:n_drawn]:
        inverse_chance = 1 / chances[row]
        sample.sums[row] = pack(
            gradients[row] * inverse_chance * per_gradient, hessians[row] * inverse_chance * per_hessian
        )
    return n_drawn, units


@inline
def draw_columns(n_columns: int, stream: Stream, drawn: Indices) -> None:
    """Fill `drawn` with a random choice of the columns. In ascending order, neighbours share cache lines."""
    n_drawn = 0
    for column in range(n_columns):
        if below(stream, n_columns - column) < len(drawn) - n_drawn:
            drawn[n_drawn] = column
            n_drawn += 1


@inline
def _sum_of_magnitudes(values: Floats) -> float:
    """The sum of absolute values, kept above 0. With four running sums, no addition waits for the last."""
    a = b = c = d = 1e-100
    for at in range(0, len(values) - 3, 4):
        four = values[np.uint64(at) :]
        a, b, c, d = a + abs(four[0]), b + abs(four[1]), c + abs(four[2]), d + abs(four[3])
    for at in range(len(values) & ~3, len(values)):  # those after the last whole four
        a += abs(values[at])
    return a + b + c + d
