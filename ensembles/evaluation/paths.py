"""Which columns a member uses, and which of them the paths to each of its leaves test.

Permutation importance needs to walk a row again only for the columns on its path. That takes the training
and evaluation of a forest on 5,000 rows of 200 numbers from 1.3 s to 0.5 s.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Ints, Offsets
from ensembles.jit import inline
from ensembles.model.routes import BLOCK_ROWS, Routes

_COLUMNS_A_MASK = 64


class Paths(NamedTuple):
    """One thread's arrays. A mask has a bit for each of a run of 64 in `columns`."""

    column_of_feature: Ints
    is_used: Flags  # by column
    columns: Offsets  # those that the member uses
    bit_of_column: Offsets  # its bit in the present masks, or 0
    line_masks: Offsets  # by line of a block: the columns that its values depend on
    slot_masks: Offsets  # by slot of the member: the columns tested on the way to it


def allocate_paths(routes: Routes, column_of_feature: Ints, most_outputs: int) -> Paths:
    n_features, n_columns = len(column_of_feature), int(column_of_feature.max()) + 1
    return Paths(
        column_of_feature=column_of_feature,
        is_used=np.empty(n_columns, np.bool_),
        columns=np.empty(n_columns, np.int64),
        bit_of_column=np.empty(n_columns, np.int64),
        line_masks=np.zeros(n_features + 1 + most_outputs, np.int64),
        slot_masks=np.empty(int(np.diff(routes.root).max()), np.int64),
    )


@inline
def list_columns(routes: Routes, member: int, paths: Paths) -> int:
    """List in `paths.columns` the columns that the member uses, and return their number."""
    is_used, projection, n_features = paths.is_used, routes.projection, len(paths.column_of_feature)
    for column in range(len(is_used)):
        is_used[column] = False
    for slot in routes.slots[routes.root[member] : routes.root[member + 1]]:
        feature = slot.line // BLOCK_ROWS
        if feature < n_features:
            is_used[paths.column_of_feature[feature]] = True
    first_output, end_output = routes.first_output[member], routes.first_output[member + 1]
    for term in range(projection.start[first_output], projection.start[end_output]):
        is_used[paths.column_of_feature[projection.feature[term]]] = True
    n_used = 0
    for column in range(len(is_used)):
        if is_used[column]:
            paths.columns[n_used] = column
            n_used += 1
    return n_used


@inline
def mark_paths(routes: Routes, member: int, paths: Paths, columns: Offsets, index: int) -> None:
    """Make the masks cover `columns[index]`. The member's columns must be asked for in order."""
    if index % _COLUMNS_A_MASK == 0:
        _mark_lines(routes, member, paths, columns[index : index + _COLUMNS_A_MASK])
        _mark_slots(routes, member, paths)


@inline
def path_tests(paths: Paths, slot: int, column: int) -> bool:
    """Whether any path to this slot, counted from the member's root, tests the column."""
    return bool(paths.slot_masks[np.uint64(slot)] & paths.bit_of_column[column])


@inline
def _mark_lines(routes: Routes, member: int, paths: Paths, columns: Offsets) -> None:
    """Give each of these columns a bit, and each line of a block the bits of the columns that it reads."""
    for column in range(len(paths.bit_of_column)):
        paths.bit_of_column[column] = 0
    for bit, column in enumerate(columns):
        paths.bit_of_column[column] = 1 << bit
    for feature, column in enumerate(paths.column_of_feature):
        paths.line_masks[feature] = paths.bit_of_column[column]
    projection, first_output = routes.projection, routes.first_output[member]
    output_masks = paths.line_masks[len(paths.column_of_feature) + 1 :]
    for output in range(first_output, routes.first_output[member + 1]):
        output_masks[output - first_output] = 0
        for term in range(projection.start[output], projection.start[output + 1]):
            output_masks[output - first_output] |= paths.line_masks[projection.feature[term]]


@inline
def _mark_slots(routes: Routes, member: int, paths: Paths) -> None:
    """Give each slot the bits of the columns that are tested on any path to it."""
    root, masks = routes.root[member], paths.slot_masks
    slots = routes.slots[root : routes.root[member + 1]]
    for at in range(len(slots)):
        masks[at] = 0
    # A split's slots follow those of all its parents, so one pass in order sees every path.
    for at in range(len(slots)):
        path = masks[at] | paths.line_masks[slots[at].line // np.uint32(BLOCK_ROWS)]
        left = slots[at].next - root
        right = left + (left != at)  # a leaf leads only to itself
        masks[np.uint64(left)] |= path
        masks[np.uint64(right)] |= path
