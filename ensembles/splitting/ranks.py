"""Columns as ranks of their distinct values. Splits depend only on order, so ranks lose nothing."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Bytes, Floats, Indices, Ints, Offsets
from ensembles.jit import inline, kernel
from ensembles.lanes import load_word, store
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.parallel import batches, map_in_order

BLANK = 0  # the rank of a blank; values count from 1

_CELLS_A_BATCH = 1 << 18


class RankTable(NamedTuple):
    """Column `c` starts at byte `start[c]` and takes `1 << log_width[c]` bytes a row: the fewest that fit.

    Every width is read as four bytes and a mask, so one compiled search serves all three.
    """

    codes: Bytes
    start: Offsets
    log_width: Bytes


@inline
def column_of(table: RankTable, column: int) -> tuple[Bytes, int, int]:
    """A column's bytes, and the shift and mask with which `rank_at` reads them."""
    log_width = table.log_width[column] & 3
    return table.codes[table.start[column] :], log_width, (1 << (8 << log_width)) - 1


@inline
def rank_at(column: tuple[Bytes, int, int], row: int) -> int:
    codes, log_width, mask = column
    return load_word(codes, row << log_width) & mask  # type: ignore[no-any-return]


@inline
def start_column(table: RankTable, column: int, highest_rank: int) -> tuple[Bytes, int, int]:
    table.log_width[column] = (highest_rank > 0xFF) + (highest_rank > 0xFFFF)
    return column_of(table, column)


@inline
def write_rank(column: tuple[Bytes, int, int], row: int, rank: int) -> None:
    """Rows must be written in ascending order, since a narrow rank spills over the rows after it."""
    codes, log_width, _ = column
    store(codes, row << log_width, np.uint32(rank))


def rank_matrix(matrix: Floats, levels: Ints, *, spare_columns: int, threads: int) -> RankTable:
    """Rank every feature, and leave room for the columns that members derive."""
    n_rows, n_features = matrix.shape
    n_columns = n_features + spare_columns
    table = RankTable(
        np.empty(n_columns * n_rows * 4, np.uint8),
        np.arange(n_columns, dtype=np.int64) * n_rows * 4,
        np.zeros(n_columns, np.uint8),
    )
    flat = flatten(matrix)

    def rank_batch(features: range) -> None:
        values = np.empty((len(features), n_rows))
        ranks = np.empty(n_rows, np.uint32)
        unranked = np.empty(len(features), np.int64)
        count = _rank_whole_numbers(
            flat, levels, features.start, values, table, unranked, np.empty(1 << 16, np.uint32)
        )
        _rank_sorted(values[:count], np.argsort(values[:count]), unranked, table, ranks)

    # Eight features share a cache line of a row-major matrix.
    size = max(_CELLS_A_BATCH // n_rows, 8 if flat.feature_step == 1 and n_rows < _CELLS_A_BATCH else 1)
    work = batches(range(n_features), size)
    for _ in map_in_order(rank_batch, work, min(threads, len(work))):
        pass
    return table


@kernel
def _rank_whole_numbers(
    matrix: FlatMatrix,
    levels: Ints,
    first: int,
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
                value = cell(matrix, row, first + offset)
                # A NaN would put NumPy's sort on its slow path.
                values[offset, np.uint64(row)] = value if value == value else -np.inf
    count = 0
    for offset in range(n_features):
        feature = first + offset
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
    """Rank a column of whole numbers that span less than `rank_of`, or say that it is no such column."""
    lowest, highest = 2**31, -(2**31)
    for value in values:
        if value != -np.inf:
            if not abs(value) < 2**31 or int(value) != value:
                return False
            lowest, highest = min(lowest, int(value)), max(highest, int(value))
    span = highest - lowest + 1
    if span > len(rank_of):
        return False
    for offset in range(span):
        rank_of[offset] = 0
    for value in values:
        if value != -np.inf:
            rank_of[np.uint64(int(value) - lowest)] = 1
    rank = 0
    for offset in range(span):
        rank += rank_of[offset]
        rank_of[offset] = rank
    column = start_column(table, feature, rank)
    for row, value in enumerate(values):
        write_rank(column, row, BLANK if value == -np.inf else rank_of[np.uint64(int(value) - lowest)])
    return True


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


def with_spare_columns(table: RankTable, n_features: int, first: int, count: int) -> RankTable:
    """One thread's view of the table: the shared features, then `count` of the spare columns."""
    columns = np.r_[:n_features, n_features + first : n_features + first + count]
    return RankTable(table.codes, table.start[columns], table.log_width[columns])
