"""Which rows each member learns from. A bag depends only on the seed and the member's index."""

from dataclasses import dataclass

import numpy as np

from ensembles.arrays import Floats, Indices, Ints
from ensembles.jit import kernel
from ensembles.randomness import Purpose, Stream, below, open_stream


@dataclass(frozen=True)
class Bagging:
    """Draws `n_draws` of `n_units`. A unit is a row, or a whole group, so that none is half held out."""

    seed: int
    n_units: int
    n_draws: int
    replace: bool
    groups: Ints | None

    def counts(self, member: int) -> Indices:
        """How often each row is in the member's bag."""
        counts = np.zeros(self.n_units, np.uint32)
        _draw(open_stream(self.seed, member, Purpose.BAG), self.n_draws, self.replace, counts)
        return counts if self.groups is None else counts[self.groups]

    def held_out(self, member: int) -> Indices:
        return np.flatnonzero(self.counts(member) == 0).astype(np.uint32)


@kernel
def _draw(stream: Stream, n_draws: int, replace: bool, counts: Indices) -> None:
    if replace:
        for _ in range(n_draws):
            counts[np.uint64(below(stream, len(counts)))] += 1
    else:
        for unit in range(len(counts)):
            counts[unit] = below(stream, len(counts) - unit) < n_draws
            n_draws -= counts[unit]


@kernel
def fill_bag(counts: Indices, row_weights: Floats, rows: Indices, weights: Floats) -> int:
    """List the distinct rows in ascending order, with repeats as weight, and count them."""
    n_rows = 0
    for row in range(len(counts)):
        weights[row] = counts[row] * row_weights[row]
        rows[np.uint64(n_rows)] = row
        n_rows += weights[row] > 0
    return n_rows
