"""The one predictor. Members' outputs are added in index order, so a row's answer never depends on its batch."""

from collections.abc import Sequence

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints
from ensembles.jit import inline, kernel
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import Member
from ensembles.model.projection import project
from ensembles.model.routes import Routes, block_height, lay_out, walk
from ensembles.parallel import batches, map_in_order, thread_count

_EVERY_ROW: Flags = np.empty((0, 0), np.bool_)
_ENOUGH_WALKERS = 128  # to keep the processor busy; fewer rows than this walk several members at once
_BLOCK_CELLS = 1 << 16  # a block of inputs stays in the second-level cache
_WALKS_FOR_THREADS = 20_000


class Predictor:
    def __init__(self, members: Sequence[Member], levels: Ints, n_outputs: int) -> None:
        self.routes = lay_out(members, levels)
        self._members, self._n_outputs = range(len(members)), n_outputs
        self._height = block_height(self.routes)
        self._block_rows = max(_BLOCK_CELLS // self._height, 2 * _ENOUGH_WALKERS)

    def mean(self, matrix: Floats, threads: int | None) -> Floats:
        sums = np.zeros((len(matrix), self._n_outputs))
        self.add_outputs(matrix, self._members, sums, threads)
        sums /= len(self._members)
        return sums

    def add_outputs(
        self, matrix: Floats, members: range, sums: Floats, threads: int | None, wanted: Flags = _EVERY_ROW
    ) -> None:
        """Add these members' outputs to `sums`; with `wanted`, (members, rows), only where it is true."""
        n_rows, flat = len(matrix), flatten(matrix)
        if flat.n_features != len(self.routes.levels):
            raise ValueError(f"The matrix has {flat.n_features} features, not {len(self.routes.levels)}.")

        def add_rows(rows: range) -> None:
            capacity = (
                max(len(rows), _ENOUGH_WALKERS) + 8
            )  # not a power of two, at which rows share cache sets
            block, walkers = np.empty((self._height, capacity)), np.empty((3, capacity), np.uint32)
            _add_outputs(
                self.routes,
                flat,
                rows.start,
                rows.stop,
                members.start,
                members.stop,
                wanted,
                block,
                walkers,
                sums,
            )

        is_small = n_rows * len(members) < _WALKS_FOR_THREADS
        if is_small and 0 < n_rows <= self._block_rows:
            add_rows(range(n_rows))
            return
        threads = 1 if is_small else thread_count(threads)
        n_blocks = threads * -(-n_rows // (threads * self._block_rows))
        for _ in map_in_order(add_rows, batches(range(n_rows), -(-n_rows // max(n_blocks, 1))), threads):
            pass


@inline
def load_block(matrix: FlatMatrix, first_row: int, n_rows: int, block: Floats, start: int) -> bool:
    """Copy rows into the block's columns from `start`, and say whether any cell is blank."""
    has_blanks = False
    for tile in range(0, n_rows, 32):
        for feature in range(matrix.n_features):
            for row in range(tile, min(tile + 32, n_rows)):
                value = cell(matrix, first_row + row, feature)
                block[feature, np.uint64(start + row)] = value
                has_blanks |= value != value
    for row in range(n_rows):
        block[len(block) - 1, start + row] = -np.inf
    return has_blanks


@inline
def project_output(routes: Routes, member: int, output: int, block: Floats, start: int, n_rows: int) -> None:
    into = block[len(routes.levels) + output - routes.first_output[member], start : start + n_rows]
    project(routes.projection, output, routes.levels, block, start, into)


@kernel
def _add_outputs(
    routes: Routes,
    matrix: FlatMatrix,
    first_row: int,
    end_row: int,
    first_member: int,
    end_member: int,
    wanted: Flags,
    block: Floats,
    walkers: Indices,
    sums: Floats,
) -> None:
    n_rows = end_row - first_row
    at_once = min(max(_ENOUGH_WALKERS // n_rows, 1), end_member - first_member)
    # Members that walk together need a copy of the rows each, if they derive features of their own.
    copy_step = n_rows if len(routes.projection.feature) else 0
    has_blanks = False
    for copy in range(at_once if copy_step else 1):
        has_blanks = load_block(matrix, first_row, n_rows, block, copy * n_rows)
    reached, position = walkers[0], walkers[1]
    for first in range(first_member, end_member, at_once):
        n_walkers = 0
        for member in range(first, min(first + at_once, end_member)):
            start = (member - first) * copy_step
            for output in range(routes.first_output[member], routes.first_output[member + 1]):
                project_output(routes, member, output, block, start, n_rows)
            for row in range(n_rows):
                reached[np.uint64(n_walkers)], position[np.uint64(n_walkers)] = (
                    routes.root[member],
                    start + row,
                )
                n_walkers += wanted[member - first_member, first_row + row] if len(wanted) else True
        walk(routes, block, has_blanks, walkers, n_walkers)
        for walker in range(n_walkers):
            row = position[walker] % n_rows if at_once > 1 else position[walker]
            _add_leaf(routes, routes.slots[reached[walker]].threshold, sums, first_row + row)


@inline
def _add_leaf(routes: Routes, leaf: float, sums: Floats, row: int) -> None:
    if sums.shape[1] == 1:
        sums[np.uint64(row), 0] += leaf
    elif leaf >= 0:
        sums[np.uint64(row), np.uint32(leaf)] += 1.0
    else:
        for entry in range(routes.entry_start[~int(leaf)], routes.entry_start[~int(leaf) + 1]):
            sums[row, routes.entry_label[entry]] += routes.entry_share[entry]
