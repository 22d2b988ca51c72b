"""Moving a node's rows to its two sides."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, signed
from ensembles.jit import inline
from ensembles.splitting.search import Cut, Searcher


class Sides(NamedTuple):
    n_left: int
    # The rows with the nearest values on each side. The threshold will go halfway between those values.
    row_below: int  # a blank, when only blanks go left
    row_above: int


@inline
def partition(searcher: Searcher, rows: Indices, cut: Cut) -> Sides:
    """Reorder the rows in place, left side first. Each side stays ascending, so reads stay in sequence."""
    ranks, right_rows = searcher.ranks[np.uint64(cut.buffer)], searcher.ranks[np.uint64(1 - cut.buffer)]
    row_below, row_above = _neighbours(rows, ranks, cut.rank)
    # A blank has rank 0, and so goes left. To send it right, 1 is taken from every rank: that wraps it round
    # to the largest unsigned number, and keeps the order of the others.
    highest_left, n_left = np.uint32(cut.rank - cut.blank_right), np.uint64(0)
    for position in range(len(rows)):
        # The row is written to both sides and only one of them moves on, so there is no branch to mispredict.
        rows[n_left] = right_rows[np.uint64(position) - n_left] = rows[position]
        n_left += np.uint64(np.uint32(ranks[position] - cut.blank_right) <= highest_left)
    right_side = rows[n_left:]
    for position in range(len(right_side)):
        right_side[position] = right_rows[position]
    return Sides(signed(n_left), row_below, row_above)


@inline
def _neighbours(rows: Indices, ranks: Indices, cut_rank: int) -> tuple[int, int]:
    """A row with the highest rank up to `cut_rank`, and one with the lowest rank above it."""
    # A row's key is its rank's distance above the cut, and then its number. For ranks up to the cut that
    # distance is negative, and wraps round to the largest unsigned numbers. So the smallest key lies just
    # above the cut, and the largest just below it.
    smallest, largest = ~np.uint64(0), np.uint64(0)
    for position in range(len(rows)):
        key = np.uint64((ranks[position] - cut_rank - 1) << 32 | rows[position])
        smallest, largest = min(smallest, key), max(largest, key)
    return signed(np.uint32(largest)), signed(np.uint32(smallest))
