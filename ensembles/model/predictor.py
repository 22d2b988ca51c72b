"""Predicting with trees and DAGs. They are added in order, so a row's answer never depends on its batch."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Ints, unsigned
from ensembles.jit import inline, kernel
from ensembles.lanes import prefetch
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import Member
from ensembles.model.routes import BLOCK_ROWS, Routes, lay_out, line_of_feature, line_of_leaves
from ensembles.model.walking import WalkBuffers, allocate_buffers, project_block, start_walker, walk
from ensembles.parallel import batches, map_in_order, thread_count

_Fields = tuple[Any, ...]

_EVERY_ROW: Flags = np.empty((0, 0), np.bool_)

# Each member in turn visits the same rows. A large member needs many rows to repay bringing it into the
# cache. Small ones are quick to bring, so they get only as many as stay in the cache themselves.
_CELLS_A_SLOT, _FEWEST_CELLS_A_VISIT, _MOST_CELLS_A_VISIT = 128, 1 << 16, 1 << 21
_PREFETCHED_FEATURES = 128
_ROWS_A_TILE = 16
_WALKS_FOR_THREADS = 30_000


class _Visit(NamedTuple):
    """Which members are to visit which rows of the matrix."""

    first_row: int
    end_row: int
    first_member: int
    end_member: int


class Predictor:
    def __init__(self, members: Sequence[Member], levels: Ints, n_outputs: int) -> None:
        self.routes = lay_out(members, levels)
        self.most_outputs = int(np.diff(self.routes.first_output).max())
        self._members, self._n_outputs = range(len(members)), n_outputs
        n_cells = _CELLS_A_SLOT * len(self.routes.slots) // len(members)
        self._cells_a_visit = min(max(n_cells, _FEWEST_CELLS_A_VISIT), _MOST_CELLS_A_VISIT)

    def mean(self, matrix: Floats, threads: int | None) -> Floats:
        sums = np.zeros((len(matrix), self._n_outputs))
        self.add_outputs(matrix, self._members, sums, threads, divisor=len(self._members))
        return sums

    def add_outputs(
        self,
        matrix: Floats,
        members: range,
        sums: Floats,
        threads: int | None,
        wanted: Flags = _EVERY_ROW,
        divisor: int = 1,
    ) -> None:
        """Add these members' outputs to `sums`; with `wanted`, (members, rows), only where it is true."""
        n_rows, flat = len(matrix), flatten(matrix)
        if flat.n_features != len(self.routes.levels):
            raise ValueError(f"The matrix has {flat.n_features} features, not {len(self.routes.levels)}.")

        def visit(first_row: int, end_row: int) -> None:
            buffers = allocate_buffers(flat.n_features, self.most_outputs, end_row - first_row, BLOCK_ROWS)
            extent = first_row, end_row, members.start, members.stop
            _run_visit(tuple(self.routes), tuple(flat), extent, wanted, tuple(buffers), sums, divisor)

        if n_rows > BLOCK_ROWS:
            threads = thread_count(threads) if n_rows * len(members) >= _WALKS_FOR_THREADS else 1
            most_rows = max(self._cells_a_visit // (flat.n_features + self.most_outputs), BLOCK_ROWS)
            visits_a_thread = math.ceil(n_rows / (threads * most_rows))
            visits = batches(range(n_rows), math.ceil(n_rows / (threads * visits_a_thread)))
            list(map_in_order(lambda rows: visit(rows.start, rows.stop), visits, threads))
        elif n_rows:
            visit(0, n_rows)


@kernel
def _run_visit(
    routes: _Fields,
    matrix: _Fields,
    visit: _Fields,
    wanted: Flags,
    buffers: _Fields,
    sums: Floats,
    divisor: int,
) -> None:
    """Add the members' outputs to `sums`, and divide these rows of it by `divisor`.

    The arguments are plain tuples, whose types Numba checks faster. That matters when predicting one row.
    """
    _add_outputs(Routes(*routes), FlatMatrix(*matrix), _Visit(*visit), wanted, WalkBuffers(*buffers), sums)
    if divisor > 1:
        for row in range(visit[0], visit[1]):
            for output in range(sums.shape[1]):
                sums[row, output] /= divisor


@inline
def _add_outputs(
    routes: Routes, matrix: FlatMatrix, visit: _Visit, wanted: Flags, buffers: WalkBuffers, sums: Floats
) -> None:
    has_blanks = _load_blocks(routes, matrix, visit, buffers)
    all_rows = visit.end_row - visit.first_row
    projects_ahead = len(routes.projection.feature) > 0 and not buffers.is_lazy
    # When the rows are too few to keep the processor busy, several members walk them together. They cannot if
    # each must first write its own derived features into the block.
    together = 1 if projects_ahead else max(BLOCK_ROWS // all_rows, 1)
    for first_member in range(visit.first_member, visit.end_member, together):
        if together == 1:
            _prefetch_member(routes, first_member, all_rows)
        for block, first_row in enumerate(range(visit.first_row, visit.end_row, BLOCK_ROWS)):
            start, n_rows = block * buffers.block_size, min(visit.end_row - first_row, BLOCK_ROWS)
            n_walkers = 0
            _prefetch_block(routes, buffers, start + buffers.block_size)
            for member in range(first_member, min(first_member + together, visit.end_member)):
                if projects_ahead:
                    for output in range(routes.first_output[member + 1] - routes.first_output[member]):
                        project_block(routes, member, output, buffers, start, n_rows)
                for row in range(n_rows):
                    # The next walker takes the place of one that is not wanted.
                    start_walker(routes, buffers, n_walkers, member, start + row)
                    at = unsigned(first_row + row)
                    n_walkers += wanted[member - visit.first_member, at] if len(wanted) else True
            walk(routes, buffers, n_walkers, has_blanks)
            for walker in range(n_walkers):
                at = unsigned(first_row - start + buffers.started_at[walker])
                _add_leaf(routes, routes.slots[buffers.reached[walker]].threshold, sums, at)


@inline
def _load_blocks(routes: Routes, matrix: FlatMatrix, visit: _Visit, buffers: WalkBuffers) -> bool:
    """Copy the rows into the blocks, and return whether any number is blank."""
    has_blanks = False
    # A matrix that is stored row by row is read a few rows at a time, so that each is read in sequence.
    at_a_time = BLOCK_ROWS if matrix.row_step == 1 else _ROWS_A_TILE
    for block, first_row in enumerate(range(visit.first_row, visit.end_row, BLOCK_ROWS)):
        start, n_rows = block * buffers.block_size, min(visit.end_row - first_row, BLOCK_ROWS)
        for first in range(0, n_rows, at_a_time):
            for feature in routes.used_features:
                line, is_blank = buffers.blocks[np.uint64(start + line_of_feature(feature) + first) :], False
                for row in range(min(at_a_time, n_rows - first)):
                    line[row] = value = cell(matrix, first_row + first + row, feature)
                    is_blank |= np.isnan(value)
                has_blanks |= is_blank & (routes.levels[np.uint64(feature)] == 0)
        line = buffers.blocks[start + line_of_leaves(matrix.n_features) :]
        for row in range(n_rows):
            line[row] = -np.inf
    return has_blanks


@inline
def _prefetch_member(routes: Routes, member: int, n_rows: int) -> None:
    """Bring a member into the cache in order, if rows will meet most of it. Random misses cost more."""
    first, end = routes.root[member], routes.root[member + 1]
    if 8 * n_rows > end - first:
        for slot in range(first, end, 4):  # four slots share a cache line
            prefetch(routes.slots, slot)


@inline
def _prefetch_block(routes: Routes, buffers: WalkBuffers, start: int) -> None:
    if start < len(buffers.blocks) and len(routes.used_features) <= _PREFETCHED_FEATURES:
        for feature in routes.used_features:
            for row in range(0, BLOCK_ROWS, 8):  # eight values share a cache line
                prefetch(buffers.blocks, start + line_of_feature(feature) + row)


@inline
def _add_leaf(routes: Routes, leaf: float, sums: Floats, row: int) -> None:
    """`leaf` is what a leaf's slot holds: a value, a class, or the place of a list of classes' shares."""
    if sums.shape[1] == 1:
        sums[row, 0] += leaf
    elif leaf >= 0:
        sums[row, np.uint32(leaf)] += 1.0
    else:
        for entry in range(routes.entry_start[~int(leaf)], routes.entry_start[~int(leaf) + 1]):
            sums[row, routes.entry_label[entry]] += routes.entry_share[entry]
