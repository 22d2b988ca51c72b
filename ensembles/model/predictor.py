"""Predicting with trees and DAGs. They are added in order, so a row's answer never depends on its batch."""

from collections.abc import Sequence

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints
from ensembles.jit import fixed_types, inline, kernel
from ensembles.lanes import prefetch
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import Member
from ensembles.model.projection import project
from ensembles.model.routes import (
    POSITION,
    REACHED,
    SLOT_AT,
    WALKER_ROWS,
    Routes,
    block_height,
    lay_out,
    walk,
)
from ensembles.parallel import batches, map_in_order, thread_count

_EVERY_ROW: Flags = np.empty((0, 0), np.bool_)
_ROW_OF = WALKER_ROWS  # one more row of the walkers: the row of the matrix that each is for

# Rows are copied into blocks of this many, which is enough walkers to keep the processor busy. With fewer
# rows, several members walk at once. It is no power of two, at which a block's rows would share cache sets.
_BLOCK_ROWS = 136
# A member stays in the cache while it visits this many cells, in blocks that stream past it.
_CELLS_A_VISIT = 1 << 21
_PREFETCHED_FEATURES = 128
_WALKS_FOR_THREADS = 30_000


class Predictor:
    def __init__(self, members: Sequence[Member], levels: Ints, n_outputs: int) -> None:
        self.routes = lay_out(members, levels)
        self._members, self._n_outputs = range(len(members)), n_outputs
        self._height, self._has_projections = (
            block_height(self.routes),
            bool(len(self.routes.projection.feature)),
        )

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
        if 0 < n_rows <= _BLOCK_ROWS:
            self._add_rows(flat, range(n_rows), members, wanted, sums, divisor)
        elif n_rows:
            threads = thread_count(threads) if n_rows * len(members) >= _WALKS_FOR_THREADS else 1
            n_visits = threads * -(-n_rows // (threads * max(_CELLS_A_VISIT // self._height, _BLOCK_ROWS)))
            visits = batches(range(n_rows), -(-n_rows // n_visits))
            for _ in map_in_order(
                lambda rows: self._add_rows(flat, rows, members, wanted, sums, divisor), visits, threads
            ):
                pass

    def _add_rows(
        self, matrix: FlatMatrix, rows: range, members: range, wanted: Flags, sums: Floats, divisor: int
    ) -> None:
        width = _BLOCK_ROWS if self._has_projections else min(len(rows), _BLOCK_ROWS)
        blocks = np.empty((-(-len(rows) // _BLOCK_ROWS), self._height, width))
        walkers = np.empty((WALKER_ROWS + 1, _BLOCK_ROWS + 8), np.uint32)
        _add_outputs(
            self.routes,
            matrix,
            rows.start,
            rows.stop,
            members.start,
            members.stop,
            wanted,
            blocks,
            walkers,
            sums,
            divisor,
        )


@inline
def project_output(routes: Routes, member: int, output: int, block: Floats, start: int, n_rows: int) -> None:
    into = block[len(routes.levels) + output - routes.first_output[member], start : start + n_rows]
    project(routes.projection, output, routes.levels, block, start, into)


@fixed_types
@kernel
def _add_outputs(
    routes: Routes,
    matrix: FlatMatrix,
    first_row: int,
    end_row: int,
    first_member: int,
    end_member: int,
    wanted: Flags,
    blocks: Floats,
    walkers: Indices,
    sums: Floats,
    divisor: int,
) -> None:
    all_rows = end_row - first_row
    at_once = min(max(_BLOCK_ROWS // all_rows, 1), end_member - first_member)
    # Members that walk together need a copy of the rows each, if they derive features of their own.
    copy_step = all_rows if len(routes.projection.feature) else 0
    has_blanks = False
    for index in range(len(blocks)):
        first = first_row + index * _BLOCK_ROWS
        has_blanks |= _load_block(
            matrix,
            routes.levels,
            first,
            min(end_row - first, _BLOCK_ROWS),
            at_once if copy_step else 1,
            blocks[index],
        )
    for group in range(first_member, end_member, at_once):
        # Reading a member in order costs less than missing the cache at random, once rows outnumber lines.
        if 8 * all_rows > routes.root[group + 1] - routes.root[group] and at_once == 1:
            for slot in range(routes.root[group], routes.root[group + 1], 4):
                prefetch(routes.slots, slot)
        for index in range(len(blocks)):
            block, first, n_walkers = blocks[index], first_row + index * _BLOCK_ROWS, 0
            n_rows = min(end_row - first, _BLOCK_ROWS)
            if index + 1 < len(blocks) and matrix.n_features <= _PREFETCHED_FEATURES:
                for feature in range(matrix.n_features):
                    for position in range(0, _BLOCK_ROWS, 8):
                        prefetch(blocks[index + 1, feature], position)
            for member in range(group, min(group + at_once, end_member)):
                start, root = (member - group) * copy_step, routes.root[member]
                for output in range(routes.first_output[member], routes.first_output[member + 1]):
                    project_output(routes, member, output, block, start, n_rows)
                for row in range(n_rows):
                    walker = np.uint64(n_walkers)
                    walkers[SLOT_AT, walker], walkers[POSITION, walker], walkers[_ROW_OF, walker] = (
                        root,
                        start + row,
                        first + row,
                    )
                    n_walkers += (
                        wanted[member - first_member, np.uint64(first + row)] if len(wanted) else True
                    )
            walk(routes, block, has_blanks, walkers, n_walkers)
            for done in range(n_walkers):
                _add_leaf(
                    routes, routes.slots[walkers[REACHED, done]].threshold, sums, walkers[_ROW_OF, done]
                )
    for row in range(first_row, end_row if divisor > 1 else first_row):
        for output in range(sums.shape[1]):
            sums[row, output] /= divisor


@inline
def _load_block(
    matrix: FlatMatrix, levels: Ints, first_row: int, n_rows: int, n_copies: int, block: Floats
) -> bool:
    """Fill the block with copies of the rows, side by side, and say whether any number is blank."""
    has_blanks = False
    for feature in range(matrix.n_features):
        values, is_number = block[feature], levels[feature] == 0
        for row in range(n_rows):
            values[row] = value = cell(matrix, first_row + row, feature)
            has_blanks |= (value != value) & is_number
    for feature in range(matrix.n_features if n_copies > 1 else 0):
        values = block[feature]
        for row in range(n_rows):
            value = values[row]
            for position in range(row + n_rows, n_rows * n_copies, n_rows):
                values[np.uint64(position)] = value
    for position in range(n_rows * n_copies):
        block[len(block) - 1, position] = -np.inf
    return has_blanks


@inline
def _add_leaf(routes: Routes, leaf: float, sums: Floats, row: int) -> None:
    if sums.shape[1] == 1:
        sums[row, 0] += leaf
    elif leaf >= 0:
        sums[row, np.uint32(leaf)] += 1.0
    else:
        for entry in range(routes.entry_start[~int(leaf)], routes.entry_start[~int(leaf) + 1]):
            sums[row, routes.entry_label[entry]] += routes.entry_share[entry]
