"""Moving a node's rows to its two sides."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, signed
from ensembles.jit import inline
from ensembles.splitting.search import Cut, Searcher


class Parting(NamedTuple):
    n_left: int
    blank_right: bool
    # The rows with the nearest values on each side, between which the threshold goes.
    row_below: int  # a blank, when only blanks go left
    row_above: int


@inline
def partition(searcher: Searcher, rows: Indices, cut: Cut) -> Parting:
    """Reorder the rows in place, left side first. Each side stays ascending, so reads stay in sequence."""
    ranks, spare = searcher.ranks[cut.buffer], searcher.ranks[1 - cut.buffer]
    # Unsigned, the ranks just above the cut come first and those just below it last.
    nearest_above, nearest_below = ~np.uint64(0), np.uint64(0)
    for position in range(len(rows)):
        key = np.uint64((ranks[position] - cut.rank - 1) << 32 | rows[position])
        nearest_above, nearest_below = min(nearest_above, key), max(nearest_below, key)
    # Likewise, less one, a blank's rank is the highest of all.
    highest_left, n_left = np.uint32(cut.rank - cut.blank_right), np.uint64(0)
    for position in range(len(rows)):
        rows[n_left] = spare[np.uint64(position) - n_left] = rows[position]
        n_left += np.uint64(np.uint32(ranks[position] - cut.blank_right) <= highest_left)
    right = rows[n_left:]
    for position in range(len(right)):
        right[position] = spare[position]
    return Parting(
        signed(n_left), cut.blank_right, signed(np.uint32(nearest_below)), signed(np.uint32(nearest_above))
    )
