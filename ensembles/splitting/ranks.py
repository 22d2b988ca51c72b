"""Columns as ranks of their distinct values. Splits depend only on order, so ranks lose nothing."""

import math
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Bytes, Floats, Indices, Ints, Offsets, signed
from ensembles.jit import inline, kernel
from ensembles.lanes import load_word, store
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.parallel import batches, map_in_order

BLANK = 0  # the rank of a blank; values count from 1
HIGHEST_RANK = 2**31 - 2

_CELLS_A_BATCH = 1 << 18
_SHORT = 1000  # with fewer rows, sorting a column costs less than finding how many decimals it has
_TALL = 1 << 20  # with more rows, copies of eight features take too much memory
_WIDE = 64  # with fewer bytes of ranks in a row, a copy by row measured no faster
_LARGEST_WHOLE = 2.0**31 - 1
_CACHE_BYTES = 1 << 22  # about one core's share of the caches


class RankTable(NamedTuple):
    """Column `c` starts at byte `start[c]` and takes `1 << log_width[c]` bytes a row: the fewest that fit.

    Every width is read as four bytes and a mask, so one compiled search serves all three. A wide table's
    features are also kept row by row: a small node's rows lie far apart in a column, a cache line each, but
    by row the same few lines serve every feature and every node below.
    """

    codes: Bytes
    start: Offsets
    log_width: Bytes
    by_row: Bytes
    place_in_row: Offsets  # by feature of the matrix; empty if there is no such copy
    row_bytes: int


class RankColumn(NamedTuple):
    codes: Bytes
    step: int  # bytes from one row's rank to the next
    mask: int  # the bits of a four-byte word that hold a rank


@inline
def column_of(table: RankTable, column: int) -> RankColumn:
    return _column(table, column, table.log_width[np.uint64(column)] & 3)


@inline
def _column(table: RankTable, column: int, log_width: int) -> RankColumn:
    width = 1 << log_width
    return RankColumn(table.codes[np.uint64(table.start[np.uint64(column)]) :], width, (1 << 8 * width) - 1)


@inline
def column_for_node(table: RankTable, column: int, n_rows: int) -> RankColumn:
    """The column from the copy by row, if there is one and the node's rows of it fit in the cache."""
    by_column = column_of(table, column)
    if column < len(table.place_in_row) and n_rows * table.row_bytes <= _CACHE_BYTES:
        return RankColumn(table.by_row[table.place_in_row[column] :], table.row_bytes, by_column.mask)
    return by_column


@inline
def word_at(column: RankColumn, row: int) -> int:
    """The row's rank, and above it whatever bytes follow."""
    word: int = load_word(column.codes, row * column.step)
    return word


@inline
def rank_at(column: RankColumn, row: int) -> int:
    return word_at(column, row) & column.mask


@inline
def start_column(table: RankTable, column: int, highest_rank: int) -> RankColumn:
    """Make the column just wide enough for its ranks, before they are written."""
    # 0, 1 or 2, for ranks of one, two or four bytes.
    table.log_width[column] = log_width = (highest_rank > 0xFF) + (highest_rank > 0xFFFF)
    return _column(table, column, log_width)


@inline
def write_rank(column: RankColumn, row: int, rank: int) -> None:
    """Write in ascending order of address, since a narrow rank spills over the bytes after it."""
    store(column.codes, row * column.step, np.uint32(rank))


def rank_matrix(
    matrix: Floats, levels: Ints, features: Offsets, *, spare_columns: int, threads: int
) -> RankTable:
    """Rank these features of the matrix, and leave room for the columns that members derive."""
    n_rows, n_features = matrix.shape
    n_columns = n_features + spare_columns
    table = RankTable(
        np.empty(n_columns * n_rows * 4, np.uint8),
        np.arange(n_columns, dtype=np.int64) * n_rows * 4,
        np.zeros(n_columns, np.uint8),
        np.empty(0, np.uint8),
        np.empty(0, np.int64),
        0,
    )
    flat = flatten(matrix)

    def rank_batch(places: range) -> None:
        batch = features[places.start : places.stop]
        values = np.empty((len(batch), n_rows))
        ranks = np.empty(n_rows, np.uint32)
        unranked = np.empty(len(batch), np.int64)
        count = _rank_without_sorting(
            flat, levels, batch, values, table, unranked, np.empty(1 << 16, np.uint32)
        )
        _rank_sorted(values[:count], np.argsort(values[:count]), unranked, table, ranks)

    # A batch of a row-major matrix has at least eight features, since that many share a cache line.
    size = max(_CELLS_A_BATCH // n_rows, 8 if flat.feature_step == 1 and n_rows < _TALL else 1)
    work = batches(range(len(features)), size)
    list(map_in_order(rank_batch, work, min(threads, max(len(work), 1))))
    return _with_copy_by_row(table, n_rows, n_features, threads) if len(features) == n_features else table


def _with_copy_by_row(table: RankTable, n_rows: int, n_features: int, threads: int) -> RankTable:
    widths = np.left_shift(1, table.log_width[:n_features], dtype=np.int64)
    row_bytes = int(widths.sum())
    if row_bytes < _WIDE or n_rows * row_bytes <= _CACHE_BYTES:
        return table
    row_bytes += 3  # for the last rank to spill into
    table = table._replace(
        by_row=np.empty(n_rows * row_bytes, np.uint8),
        place_in_row=widths.cumsum() - widths,
        row_bytes=row_bytes,
    )
    work = batches(range(n_rows), math.ceil(n_rows / threads))
    list(map_in_order(lambda rows: _copy_by_row(table, rows.start, rows.stop), work, threads))
    return table


@kernel
def _copy_by_row(table: RankTable, first_row: int, end_row: int) -> None:
    for block in range(first_row, end_row, 64):
        for feature, place in enumerate(table.place_in_row):
            source, copy = column_of(table, feature), RankColumn(table.by_row[place:], table.row_bytes, 0)
            for row in range(block, min(block + 64, end_row)):
                write_rank(copy, row, rank_at(source, row))


@kernel
def _rank_without_sorting(
    matrix: FlatMatrix,
    levels: Ints,
    features: Offsets,
    values: Floats,
    table: RankTable,
    unranked: Offsets,
    rank_of: Indices,
) -> int:
    """Rank the features that need no sort. The others are listed in `unranked` and left first in `values`."""
    n_features, n_rows = values.shape
    for block in range(0, n_rows, 256):
        for offset in range(n_features):
            for row in range(block, min(block + 256, n_rows)):
                value = cell(matrix, row, features[offset])
                # A blank becomes -inf, since a NaN would put NumPy's sort on its slow path.
                values[offset, np.uint64(row)] = value if value == value else -np.inf
    count = 0
    for offset in range(n_features):
        feature = features[offset]
        if levels[feature]:
            column = start_column(table, feature, levels[feature])
            for row in range(n_rows):
                level = values[offset, row]
                write_rank(column, row, int(level) + 1 if level >= 0 else BLANK)
        elif not _rank_by_counting(values[offset], table, feature, rank_of[: 4 * n_rows]):
            for row in range(n_rows):
                values[count, row] = values[offset, row]
            unranked[count] = feature
            count += 1
    return count


@inline
def _rank_by_counting(values: Floats, table: RankTable, feature: int, rank_of: Indices) -> bool:
    """Rank a column without sorting it, if it has at most three decimals and a range that fits `rank_of`.

    Each value that could occur has a place in `rank_of`. Those that do occur are marked, and counting the
    marks turns them into ranks. Returns whether the column was of this kind.
    """
    for scale in (1.0, 10.0, 100.0, 1000.0):
        is_whole, lowest, highest = _whole_range(values, scale)
        if is_whole or len(values) < _SHORT:
            break
    # Place 0 is for blanks, and the lowest value has place 1. The offset's extra half rounds to the nearest.
    n_places, offset = max(highest - lowest + 2, 1), 1.5 - lowest
    if not is_whole or n_places > len(rank_of):
        return False
    for place in range(n_places):
        rank_of[place] = 0
    for value in values:
        rank_of[np.uint32(max(value * scale + offset, 0.0))] = 1
    rank = rank_of[0] = BLANK
    for place in range(1, n_places):
        rank += rank_of[place]
        rank_of[place] = rank
    column = start_column(table, feature, rank)
    for row, value in enumerate(values):
        write_rank(column, row, rank_of[np.uint32(max(value * scale + offset, 0.0))])
    return True


@inline
def _whole_range(values: Floats, scale: float) -> tuple[bool, int, int]:
    """Whether every value is exactly a whole number over `scale`, and the range of those numbers."""
    lowest, highest, is_whole = np.int32(_LARGEST_WHOLE), np.int32(-_LARGEST_WHOLE), True
    for block in range(0, len(values), 64):
        for row in range(block, min(block + 64, len(values))):
            value = values[np.uint64(row)]
            whole = np.int32(np.rint(min(max(value * scale, -_LARGEST_WHOLE), _LARGEST_WHOLE)))
            is_whole &= (whole / scale == value) | (value == -np.inf)
            lowest = min(lowest, np.int32(_LARGEST_WHOLE) if value == -np.inf else whole)
            highest = max(highest, whole)
        if not is_whole:
            break
    return is_whole, signed(lowest), signed(highest)


@kernel
def _rank_sorted(values: Floats, order: Offsets, features: Offsets, table: RankTable, ranks: Indices) -> None:
    for offset in range(len(values)):
        rank, previous = BLANK, -np.inf
        for row in order[offset]:
            value = values[offset, np.uint64(row)]
            rank += value != previous
            ranks[np.uint64(row)], previous = rank, value
        column = start_column(table, features[offset], rank)
        for row in range(len(ranks)):
            write_rank(column, row, ranks[row])
