"""Shapley values for any model, estimated from random orders of the columns.

A walk starts at a background row and takes on the explained row's values one column at a time; each
step's change in output is credited to its column. Every order is also walked backwards, which cancels
pairwise interactions exactly. The steps of a walk add up to the whole change, so the values are additive.
"""

from collections.abc import Callable

import numpy as np

from ensembles.arrays import Floats, Ints
from ensembles.progress import Progress

MAX_BATCH_CELLS = 4_000_000


def sampled_shapley(
    output: Callable[[Floats], Floats],
    row: Floats,
    background: Floats,
    steps: Ints,
    feature_slots: Ints,
    *,
    cells_per_row: int,
    progress: Progress,
) -> tuple[float, Floats]:
    """The mean output at the start of the walks, and each slot's contribution.

    A slot is a column that the model uses, and `feature_slots` gives each feature's.
    `steps` is (walks, slots): the step, from 1, at which a slot changes.
    """
    n_walks, n_slots = steps.shape
    outputs = np.empty(n_walks * (n_slots + 1))
    size = max(1, MAX_BATCH_CELLS // cells_per_row)
    for start in range(0, len(outputs), size):
        walk, step = np.divmod(np.arange(start, min(start + size, len(outputs))), n_slots + 1)
        first = walk[0]
        has_changed = steps[first : walk[-1] + 1, feature_slots][walk - first] <= step[:, None]
        points = background[walk // 2 % len(background)]
        np.copyto(points, row, where=has_changed)
        outputs[start : start + size] = output(points)
        progress(min(1, (start + size) / len(outputs)))
    by_walk = outputs.reshape(n_walks, n_slots + 1)
    return float(by_walk[:, 0].mean()), np.take_along_axis(np.diff(by_walk), steps - 1, axis=1).mean(axis=0)


def draw_steps(n_walks: int, n_slots: int, random: np.random.Generator) -> Ints:
    """Random orders, each followed by its reverse."""
    forward = random.permuted(
        np.tile(np.arange(1, n_slots + 1, dtype=np.int32), ((n_walks + 1) // 2, 1)), axis=1
    )
    return np.stack([forward, n_slots + 1 - forward], axis=1).reshape(-1, n_slots).astype(np.int32)
