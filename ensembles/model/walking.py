"""Walking rows down members to their leaves.

One walker alone would wait for each read of memory, and mispredict each branch. So many walkers take a step
in turn, which keeps many reads in flight and needs no branch. Every few steps, those at a leaf drop out.

A member's derived features are usually computed for a whole block before the walk. A lazy walk instead
computes each one at the split that tests it, which is less work when the rows are few or the features many.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Floats, Indices, signed
from ensembles.jit import inline
from ensembles.lanes import prefetch_for_next_step
from ensembles.model.matrix import FlatMatrix
from ensembles.model.projection import output_value, project
from ensembles.model.routes import BLOCK_ROWS, Routes, line_of_output, output_in_line

# A walker is one row on its way down one member. `position` is where the row's value of feature 0 lies in the
# blocks, and `number` is its place among those that were started.
_WALKER = np.dtype([(field, np.uint32) for field in ("slot", "position", "number", "member")])

_STEPS_A_ROUND = 4
# With more outputs or fewer rows than these, the walk is lazy. A rotation forest then predicts mnist in 0.4
# of the time.
_MOST_OUTPUTS_AHEAD, _FEWEST_ROWS_AHEAD = 150, 8
_SLOTS_IN_CACHE = 4096  # a member of more does not stay in the nearest cache


class WalkBuffers(NamedTuple):
    """One thread's arrays for walking."""

    blocks: Floats  # end to end
    block_size: int
    is_lazy: bool
    walkers: NDArray[Any]
    reached: Indices  # by walker's number: the slot of its leaf
    started_at: Indices  # by walker's number: its position


def allocate_buffers(n_features: int, most_outputs: int, n_rows: int, n_walkers: int) -> WalkBuffers:
    """Buffers for `n_rows` rows. `most_outputs` is the size of the members' largest projection."""
    is_lazy = most_outputs > _MOST_OUTPUTS_AHEAD or (most_outputs > 0 and n_rows < _FEWEST_ROWS_AHEAD)
    block_size = line_of_output(n_features, 0 if is_lazy else most_outputs)
    blocks = np.empty(math.ceil(n_rows / BLOCK_ROWS) * block_size)
    size = n_walkers + 1  # for one that is started, and then not counted
    return WalkBuffers(
        blocks,
        block_size,
        is_lazy,
        np.empty(size, _WALKER),
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
    )


@inline
def project_block(
    routes: Routes, member: int, output: int, buffers: WalkBuffers, start: int, n_rows: int
) -> None:
    """Compute one of the member's outputs in the block that begins at `start`."""
    line = start + line_of_output(len(routes.levels), output)
    into = buffers.blocks[line : line + n_rows]
    output += routes.first_output[member]
    project(routes.projection, output, routes.levels, _as_matrix(routes, buffers), start, into)


@inline
def start_walker(routes: Routes, buffers: WalkBuffers, number: int, member: int, position: int) -> None:
    walker = buffers.walkers[np.uint64(number)]
    walker.slot, walker.position = routes.root[np.uint64(member)], position
    walker.number, walker.member = number, member
    buffers.started_at[np.uint64(number)] = position


@inline
def walk(routes: Routes, buffers: WalkBuffers, n_walkers: int, has_blanks: bool) -> None:
    """Take the walkers that were started to their leaves, and leave those slots in `buffers.reached`."""
    is_large = len(routes.slots) > _SLOTS_IN_CACHE * (len(routes.root) - 1)
    while n_walkers:
        for _ in range(_STEPS_A_ROUND):
            # The flags are spelled out, so that each call compiles to a loop with no test in it.
            if buffers.is_lazy:
                _step(routes, buffers, n_walkers, True, True, True)
            elif has_blanks:
                _step(routes, buffers, n_walkers, False, True, True)
            elif is_large:
                _step(routes, buffers, n_walkers, False, False, True)
            else:
                _step(routes, buffers, n_walkers, False, False, False)
        n_walkers = _drop_arrived(routes, buffers, n_walkers)


@inline
def _step(
    routes: Routes, buffers: WalkBuffers, n_walkers: int, is_lazy: bool, has_blanks: bool, is_large: bool
) -> None:
    """Move each walker down by one edge. One that is at a leaf stays there."""
    for index in range(n_walkers):
        walker = buffers.walkers[index]
        slot = routes.slots[walker.slot]
        output = output_in_line(len(routes.levels), slot.line)
        if is_lazy and output >= 0:
            output += routes.first_output[walker.member]
            blocks = _as_matrix(routes, buffers)
            value = output_value(routes.projection, output, routes.levels, blocks, walker.position)
        else:
            value = buffers.blocks[np.uint64(slot.line) + np.uint64(walker.position)]
        goes_right = value > slot.threshold
        if has_blanks:
            goes_right |= np.isnan(value) & routes.blank_right[walker.slot]
        walker.slot = following = np.uint64(slot.next) + np.uint64(goes_right)
        if is_large:
            prefetch_for_next_step(routes.slots, following)


@inline
def _drop_arrived(routes: Routes, buffers: WalkBuffers, n_walkers: int) -> int:
    """Note where each walker is, move those that are not yet at a leaf to the front, and count them."""
    n_kept = np.uint64(0)
    for index in range(n_walkers):
        walker = buffers.walkers[index]
        at = buffers.reached[walker.number] = walker.slot
        buffers.walkers[n_kept] = walker
        n_kept += np.uint64(routes.slots[at].next != at)
    return signed(n_kept)


@inline
def _as_matrix(routes: Routes, buffers: WalkBuffers) -> FlatMatrix:
    """The blocks as a matrix, in which a row is named by its position."""
    return FlatMatrix(buffers.blocks, 1, BLOCK_ROWS, len(routes.levels))
