"""Rows as one byte a feature, and how a boosted tree sorts such rows into its leaves.

Training and serving both use this. A value's bin is the number of its feature's edges that lie below it. The
first edge is always minus infinity, so numbers count from 1, and bin 0 is left for blanks.
"""

import numpy as np

from ensembles.arrays import Bytes, Floats
from ensembles.jit import inline

BLANK = 0
MAX_EDGES = 255
MAX_LEAVES = 256

# A split on bins. A node is known by the first leaf below it: `leaf` for this split and for its left child,
# and `right_leaf` for its right child.
TEST = np.dtype(
    [
        ("column", np.uint32),
        ("shift", np.uint8),
        ("last_left", np.uint8),
        ("leaf", np.uint8),
        ("right_leaf", np.uint8),
    ]
)


@inline
def set_cut(test: np.void, last_left_bin: int, blank_right: bool) -> None:
    """To send blanks right, 1 is taken from every bin, which turns a blank's 0 into the highest byte."""
    test["shift"], test["last_left"] = blank_right, last_left_bin - blank_right


@inline
def goes_right(bin_: int, shift: int, last_left: int) -> bool:
    return bool(np.uint8(bin_ - shift) > last_left)


@inline
def find_bins(values: Floats, edges: Floats, bins: Bytes) -> None:
    """Each value's bin, by a binary search that takes each step for all the values at once."""
    for row in range(len(values)):
        bins[row] = BLANK
    step = 128
    while step:
        if step <= len(edges):
            for row in range(len(values)):
                tried = bins[row] + step
                is_above = values[row] > edges[np.uint64(min(tried, len(edges)) - 1)]
                bins[row] += step * (is_above & (tried <= len(edges)))
        step >>= 1


@inline
def find_leaves(tests: np.ndarray, columns: Bytes, first_row: int, leaves: Bytes) -> None:
    """The leaf of one tree for each row from `first_row` of `columns`, which is (columns, rows).

    All rows start at the root. Each split in turn then looks at every row, and moves on those of its own that
    go right. That is many more steps than walking each row down, but the processor takes 32 or 64 at once.
    """
    for row in range(len(leaves)):
        leaves[row] = tests[0]["leaf"]
    for test in tests:
        bins, leaf, right_leaf = columns[test["column"], first_row:], test["leaf"], test["right_leaf"]
        shift, last_left = test["shift"], test["last_left"]
        for row in range(len(leaves)):
            moves = (leaves[row] == leaf) & goes_right(bins[row], shift, last_left)
            leaves[row] = right_leaf if moves else leaves[row]
