"""A node's rows in at most 64 ordered buckets of one feature.

The buckets span the node's own range of ranks, so they narrow as nodes do. With 64 rows or fewer, or a
narrow range, each distinct value has a bucket to itself.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices
from ensembles.jit import inline
from ensembles.lanes import bit_length, count_below, eight_zeros, four, lowest_bit, store
from ensembles.splitting.node import Gathered, Node, add_row
from ensembles.splitting.ranks import BLANK, RankTable, column_of, rank_at
from ensembles.splitting.sums import N_BUCKETS, N_COPIES, Sums, combine

PADDING = 16  # `count_below` reads this far past a node's ranks

_NO_RANK = 0xFFFFFFFF
_BY_COUNTING = -1
_ROWS_FOR_COPIES = 512


class Buckets(NamedTuple):
    """Bucket b > 0 holds the 2**shift ranks from `lowest + ((b - 1) << shift)`; bucket 0 holds the blanks."""

    occupied: int  # a bit for each bucket
    lowest: int
    shift: int  # or _BY_COUNTING: a row's bucket is the number of rows below it


@inline
def gather_ranks(table: RankTable, feature: int, rows: Indices, ranks: Indices) -> tuple[int, int]:
    """Copy the rows' ranks, and give the lowest and the highest."""
    column = column_of(table, feature)
    lowest, highest = _NO_RANK, 0
    for position in range(len(rows)):
        rank = rank_at(column, rows[position])
        ranks[position] = rank
        lowest, highest = min(lowest, rank), max(highest, rank)
    return lowest, highest


@inline
def fill_buckets(
    sums: Sums, gathered: Gathered, node: Node, ranks: Indices, lowest: int, highest: int, rank_in: Indices
) -> Buckets:
    n_rows, occupied = len(node.rows), 0
    if n_rows <= N_BUCKETS and highest - lowest >= N_BUCKETS - 1:
        padding = ranks[n_rows:]
        for position in range(PADDING):
            padding[position] = _NO_RANK
        for position in range(n_rows):
            bucket = count_below(ranks, 0, ranks[position])
            for start in range(16, n_rows, 16):
                bucket += count_below(ranks, start, ranks[position])
            rank_in[np.uint64(bucket)] = ranks[position]
            occupied |= 1 << bucket
            add_row(sums, gathered, node.n_blocks, position, bucket)
        return Buckets(occupied, lowest, _BY_COUNTING)

    if lowest == BLANK:
        lowest = highest
        for position in range(n_rows):
            lowest = min(lowest, highest if ranks[position] == BLANK else ranks[position])
    shift = bit_length((highest - lowest) // (N_BUCKETS - 1))
    # Adding to the bucket that the last row added to waits for that sum, so a large node fills copies in turn.
    copy_mask = N_COPIES - 1 if n_rows >= _ROWS_FOR_COPIES else 0
    for position in range(n_rows):
        bucket = max(((ranks[position] - lowest) >> shift) + 1, 0)
        occupied |= 1 << bucket
        add_row(sums, gathered, node.n_blocks, position, bucket + N_BUCKETS * (position & copy_mask))
    if copy_mask:
        _merge_copies(sums, node.n_blocks, occupied)
    return Buckets(occupied, lowest, shift)


@inline
def _merge_copies(sums: Sums, n_blocks: int, occupied: int) -> None:
    while occupied:
        bucket = lowest_bit(occupied)
        for copy in range(bucket + N_BUCKETS, N_BUCKETS * N_COPIES, N_BUCKETS):
            combine(sums, n_blocks, bucket, bucket, 1.0, copy)
            store(sums.totals, 4 * copy, four(0.0, 0.0, 0.0, 0.0))
            for block in range(n_blocks):
                store(sums.classes, copy * sums.stride + 8 * block, eight_zeros())
        occupied &= occupied - 1


@inline
def last_rank(buckets: Buckets, rank_in: Indices, index: int) -> int:
    """The highest rank that the occupied bucket with this index can hold."""
    occupied = buckets.occupied
    for _ in range(index):
        occupied &= occupied - 1
    bucket: int = lowest_bit(occupied)
    if buckets.shift == _BY_COUNTING:
        return np.int64(rank_in[bucket])  # type: ignore[return-value]
    return buckets.lowest + (bucket << buckets.shift) - 1 if bucket else BLANK
