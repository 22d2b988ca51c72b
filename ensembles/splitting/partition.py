"""Moving a node's rows to its two sides."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices
from ensembles.jit import inline
from ensembles.lanes import choose
from ensembles.splitting.ranks import BLANK
from ensembles.splitting.sorting import LOW_HALF

NO_ROW = LOW_HALF


class Parting(NamedTuple):
    n_left: int
    blank_right: bool
    # The rows with the nearest values on each side, between which the threshold goes.
    row_below: int  # NO_ROW when only blanks go left
    row_above: int


@inline
def partition(rows: Indices, ranks: Indices, cut_rank: int, blank_right: bool, spare: Indices) -> Parting:
    """Reorder the rows in place, left side first. Each side stays ascending, which keeps reads in sequence."""
    n_left = n_right = 0
    below, above, lowest = NO_ROW, 2**63 - 1, 1
    for position in range(len(rows)):
        row, rank = rows[position], np.int64(ranks[position])
        is_above = rank > cut_rank
        goes_right = is_above | (blank_right & (rank == BLANK))
        rows[np.uint64(n_left)] = spare[np.uint64(n_right)] = row
        n_left, n_right = n_left + 1 - goes_right, n_right + goes_right
        key = rank << 32 | row
        below = max(below, choose(is_above, 0, key))
        above = min(above, choose(is_above, key, above))
        lowest = min(lowest, rank)
    right_side = rows[n_left:]
    for position in range(n_right):
        right_side[position] = spare[position]
    if lowest != BLANK:
        blank_right = n_right > n_left  # no blank was seen here, so one would follow the majority
    return Parting(n_left, blank_right, below & LOW_HALF, above & LOW_HALF)
