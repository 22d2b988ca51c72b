"""A node's rows in at most 64 ordered buckets of one feature.

The buckets span the node's own range of ranks, so they narrow as nodes do. With 64 rows or fewer, or a
narrow range, each distinct value has a bucket to itself.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, signed
from ensembles.jit import inline
from ensembles.lanes import bit_length, count_below, lowest_bit
from ensembles.splitting.node import Gathered, Node, add_row
from ensembles.splitting.ranks import BLANK, HIGHEST_RANK, RankTable, column_for_node, rank_at, word_at
from ensembles.splitting.sums import N_BUCKETS, N_COPIES, Sums, add_slots, clear_slot

PADDING = 16  # `count_below` reads this far past a node's ranks

_ABOVE_EVERY_RANK = HIGHEST_RANK + 1
_BY_COUNTING = -1
_ROWS_FOR_VECTORS = 32


class Buckets(NamedTuple):
    """Bucket b holds the 2**shift ranks up to `start + (b << shift)`. Any blanks are alone in bucket 0."""

    occupied: int  # a bit for each bucket
    start: int
    shift: int  # or _BY_COUNTING: a row's bucket is the number of rows below it
    has_blanks: bool


class Bucketing(NamedTuple):
    """Scratch arrays."""

    of_row: Indices  # by position in the node
    rank_in: Indices  # by bucket, where each holds one rank
    order: Indices  # the occupied buckets, ascending; then those of a window


def allocate_bucketing(n_rows: int) -> Bucketing:
    return Bucketing(
        np.empty(n_rows, np.uint32), np.empty(N_BUCKETS, np.uint32), np.empty(2 * N_BUCKETS, np.uint32)
    )


@inline
def gather_ranks(table: RankTable, feature: int, rows: Indices, ranks: Indices) -> int:
    """Copy the rows' ranks, and return the bits in which they differ: none, if the feature is constant."""
    column = column_for_node(table, feature, len(rows))
    first, mask, differing = np.uint32(rank_at(column, rows[0])), np.uint32(column.mask), np.uint32(0)
    # Fetching must go row by row, but masking and comparing can take many rows at once. In all but small
    # nodes it therefore pays to fetch in a loop of its own.
    fetches_first = len(rows) >= _ROWS_FOR_VECTORS
    if fetches_first:
        for position in range(len(rows)):
            ranks[position] = word_at(column, rows[position])
    for position in range(len(rows)):
        word = ranks[position] if fetches_first else word_at(column, rows[position])
        ranks[position] = rank = np.uint32(word & mask)
        differing = np.uint32(differing | (rank ^ first))
    return signed(differing)


@inline
def fill_buckets(
    sums: Sums, gathered: Gathered, node: Node, ranks: Indices, differing: int, scratch: Bucketing
) -> Buckets:
    """Add each row to its bucket's slot. `differing` is what `gather_ranks` returned."""
    n_rows = len(node.rows)
    if differing < N_BUCKETS:  # the ranks differ only in their last six bits, which can name the bucket
        bucket_of, start, shift, has_blanks = ranks, ranks[0] & -N_BUCKETS, 0, ranks[0] < N_BUCKETS
    elif n_rows <= N_BUCKETS:
        _bucket_by_counting(ranks, n_rows, scratch)
        bucket_of, start, shift, has_blanks = scratch.of_row, 0, _BY_COUNTING, scratch.rank_in[0] == BLANK
    else:
        start, shift, has_blanks = _bucket_by_range(ranks, n_rows, scratch.of_row)
        bucket_of = scratch.of_row
    # When there are many rows to a bucket, they go to four copies of it in turn. The processor can then add
    # them side by side, whereas each addition to a single copy would wait for the one before.
    in_turn = n_rows >= 16 + 2 * min(differing, N_BUCKETS)
    # Two calls, so that each compiles to a loop with no test in it.
    if node.n_blocks:
        occupied = _add_rows(sums, gathered, True, n_rows, bucket_of, in_turn)
    else:
        occupied = _add_rows(sums, gathered, False, n_rows, bucket_of, in_turn)
    if in_turn:
        _merge_copies(sums, node.n_blocks, occupied)
    return Buckets(occupied, start, shift, has_blanks & (occupied & 1 != 0))


@inline
def _bucket_by_counting(ranks: Indices, n_rows: int, scratch: Bucketing) -> None:
    """In a node of at most 64 rows, a row's bucket is the number of rows with a lower rank."""
    for position in range(PADDING):
        ranks[np.uint64(n_rows + position)] = _ABOVE_EVERY_RANK
    for position in range(n_rows):
        rank = ranks[position]
        bucket = count_below(ranks, 0, rank)
        if n_rows > 16:
            bucket += count_below(ranks, 16, rank)
        if n_rows > 32:
            bucket += count_below(ranks, 32, rank)
        if n_rows > 48:
            bucket += count_below(ranks, 48, rank)
        scratch.of_row[position], scratch.rank_in[np.uint64(bucket)] = bucket, rank


@inline
def _bucket_by_range(ranks: Indices, n_rows: int, bucket_of: Indices) -> tuple[int, int, bool]:
    """Cut the node's range of ranks into equal buckets. Returns the `start`, `shift` and `has_blanks`."""
    lowest, highest, start = np.uint32(_ABOVE_EVERY_RANK), np.uint32(0), np.uint32(_ABOVE_EVERY_RANK)
    for position in range(n_rows):
        lowest, highest = min(lowest, ranks[position]), max(highest, ranks[position])
        start = min(start, np.uint32(ranks[position] - 1))  # a blank wraps round, and so is passed over
    # Buckets are 2**shift ranks wide: the narrowest for which 63 of them cover the range.
    shift = bit_length((highest - start - 1) // (N_BUCKETS - 1))
    round_up = np.uint32((1 << shift) - 1 - start)
    for position in range(n_rows):
        bucket_of[position] = np.uint32(max(ranks[position], start) + round_up) >> np.uint32(shift & 31)
    return signed(start), shift, lowest == BLANK


@inline
def _add_rows(
    sums: Sums, gathered: Gathered, has_classes: bool, n_rows: int, bucket_of: Indices, in_turn: bool
) -> int:
    occupied, n_in_turn = 0, n_rows - n_rows % N_COPIES if in_turn else 0
    for first in range(0, n_in_turn, N_COPIES):
        for copy in range(N_COPIES):
            bucket = bucket_of[np.uint64(first + copy)] & (N_BUCKETS - 1)
            occupied |= 1 << bucket
            add_row(sums, gathered, has_classes, first + copy, bucket + copy * N_BUCKETS)
    for position in range(n_in_turn, n_rows):
        bucket = bucket_of[np.uint64(position)] & (N_BUCKETS - 1)
        occupied |= 1 << bucket
        add_row(sums, gathered, has_classes, position, bucket)
    return occupied


@inline
def _merge_copies(sums: Sums, n_blocks: int, occupied: int) -> None:
    while occupied:
        bucket = lowest_bit(occupied)
        for copy in range(1, N_COPIES):
            slot = bucket + copy * N_BUCKETS
            add_slots(sums, n_blocks, bucket, bucket, slot)
            clear_slot(sums, n_blocks, slot)
        occupied &= occupied - 1  # drops the lowest bit


@inline
def hides_cuts(buckets: Buckets) -> bool:
    """Whether a bucket can hold several distinct values."""
    return buckets.shift > 0


@inline
def last_rank(buckets: Buckets, scratch: Bucketing, index: int) -> int:
    """The highest rank that the occupied bucket with this index can hold."""
    bucket = scratch.order[np.uint64(index)]
    if buckets.has_blanks and bucket == 0:
        return BLANK
    if buckets.shift == _BY_COUNTING:
        return signed(scratch.rank_in[bucket])
    return buckets.start + (signed(bucket) << buckets.shift)
