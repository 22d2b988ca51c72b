"""A leaf's histogram: for each column and bin, the summed gradient and hessian of its rows up to that bin.

Boosting spends most of its time here, and two things keep that short. The gradient and the hessian are
rounded to whole numbers that share one int64, so a cell of the table costs one addition. And only the smaller
child of a split is summed: the larger is its parent less its sibling, which in whole numbers is exact.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Bytes, Indices, Ints, Offsets, signed
from ensembles.jit import inline

LARGEST_SUM = 2.0**30  # that either half of a packed sum is scaled to reach

# Rows are taken in blocks that stay in the cache while one group of columns after another reads them.
_BYTES_A_BLOCK = 1 << 17


class BinnedTable(NamedTuple):
    by_column: Bytes  # (columns, rows), with the held-out rows last
    by_row: Bytes  # (training rows, columns)
    n_bins: Ints  # by column
    direction: Ints  # by column: 1 if the answer may only rise with it, -1 if only fall, else 0


class Units(NamedTuple):
    """What 1 stands for in each half of a packed sum."""

    gradient: float
    hessian: float


@inline
def pack(gradient: float, hessian: float) -> int:
    """The gradient in the high half of an int64, and the hessian in the low half."""
    return (signed(np.rint(gradient)) << 32) + signed(np.rint(hessian))


@inline
def gradient_of(sums: int) -> np.int32:
    return np.int32(sums >> 32)


@inline
def hessian_of(sums: int) -> np.int32:
    return np.int32(sums)


@inline
def place_columns(table: BinnedTable, columns: Indices, first_bin: Offsets) -> None:
    """A histogram holds the bins of the tree's columns end to end. Say where each column's begin."""
    first_bin[0] = 0
    for place, column in enumerate(columns):
        first_bin[place + 1] = first_bin[place] + table.n_bins[column]


@inline
def fill(
    histogram: Offsets, table: BinnedTable, columns: Indices, first_bin: Offsets, rows: Indices, sums: Offsets
) -> None:
    """Add each row's sums to its bin in each column, and then turn the bins into running sums."""
    for at in range(first_bin[-1]):
        histogram[at] = 0
    block_size = max(_BYTES_A_BLOCK // table.by_row.shape[1], 256)
    for start in range(0, len(rows), block_size):
        block = rows[start : start + block_size]
        for place in range(0, len(columns) - 3, 4):
            _add_four_columns(histogram, table.by_row, columns[place:], first_bin[place:], block, sums)
        for place in range(len(columns) & ~3, len(columns)):  # those after the last whole four
            bins, column = histogram[first_bin[place] :], columns[place]
            for row in block:
                bins[table.by_row[row, column]] += sums[row]
    for place in range(len(columns)):
        bins, so_far = histogram[first_bin[place] : first_bin[place + 1]], 0
        for at in range(len(bins)):
            bins[at] = so_far = so_far + bins[at]


@inline
def _add_four_columns(
    histogram: Offsets, by_row: Bytes, columns: Indices, first_bin: Offsets, rows: Indices, sums: Offsets
) -> None:
    """Add the rows to the first four of these columns, which share the work of finding each row."""
    a, b, c, d = columns[0], columns[1], columns[2], columns[3]
    bins_a, bins_b = histogram[first_bin[0] :], histogram[first_bin[1] :]
    bins_c, bins_d = histogram[first_bin[2] :], histogram[first_bin[3] :]
    for row in rows:
        cells, own = by_row[row], sums[row]
        bins_a[cells[a]] += own
        bins_b[cells[b]] += own
        bins_c[cells[c]] += own
        bins_d[cells[d]] += own


@inline
def subtract(histogram: Offsets, sibling: Offsets) -> None:
    for at in range(len(histogram)):
        histogram[at] -= sibling[at]
