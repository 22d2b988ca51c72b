"""Members laid out for walking: one table of slots, in which a step down a tree is one read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Flags, Floats, Ints, Offsets
from ensembles.jit import inline, kernel
from ensembles.model.member import Leaves, Member, Projection, Splits
from ensembles.model.projection import join_projections

# The rows to be walked are copied into blocks. A block has a line of BLOCK_ROWS values for each feature of
# the matrix, then a line of -inf, and then a line for each output of one member's projection. So many rows
# keep the processor busy. At a power of two, the lines would compete for the same sets of the cache.
BLOCK_ROWS = 136

# Each edge has a slot, which holds a copy of the node that it leads to. `line` is where the tested line
# starts in a block. A split's two edges are adjacent, so the next slot is `next + (value > threshold)`, in a
# DAG too. A leaf tests the line of -inf and so leads to itself, which leaves its threshold free to hold what
# it predicts.
SLOT = np.dtype([("threshold", np.float64), ("line", np.uint32), ("next", np.uint32)])


class Routes(NamedTuple):
    slots: NDArray[Any]
    blank_right: Flags  # by slot
    root: Offsets  # by member, and one more for the end
    first_output: Offsets  # likewise, into `projection`
    projection: Projection
    levels: Ints
    used_features: Offsets  # those of the matrix that any member reads
    # With three classes or more, a leaf's slot holds its one class, or `~leaf` into these lists of shares.
    entry_start: Offsets
    entry_label: Ints
    entry_share: Floats


@inline
def line_of_feature(feature: int) -> int:
    return feature * BLOCK_ROWS


@inline
def line_of_leaves(n_features: int) -> int:
    return n_features * BLOCK_ROWS


@inline
def line_of_output(n_features: int, output: int) -> int:
    return (n_features + 1 + output) * BLOCK_ROWS


@inline
def output_in_line(n_features: int, line: int) -> int:
    """Which of a member's outputs a line holds. It is negative for the other lines."""
    return line // BLOCK_ROWS - n_features - 1


def lay_out(members: Sequence[Member], levels: Ints) -> Routes:
    root = np.cumsum([0] + [1 + member.splits.children.size for member in members])
    first_leaf = np.cumsum([0] + [len(member.leaves.start) for member in members])
    first_entry = np.cumsum([0] + [len(member.leaves.label) for member in members])
    slots, blank_right = np.empty(root[-1], SLOT), np.zeros(root[-1], np.bool_)
    is_used = np.zeros(len(levels), np.bool_)
    for member, first_slot, leaf in zip(members, root.tolist(), first_leaf.tolist(), strict=False):
        _fill_slots(member.splits, member.leaves, first_slot, leaf, slots, blank_right, is_used)
    projection = join_projections([member.projection for member in members])
    is_used[projection.feature] = True
    entry_start = np.concatenate([member.leaves.start for member in members])
    return Routes(
        slots=slots,
        blank_right=blank_right,
        root=root,
        first_output=np.cumsum([0] + [member.projection.n_outputs for member in members]),
        projection=projection,
        levels=levels,
        used_features=np.flatnonzero(is_used),
        entry_start=entry_start + np.repeat(first_entry[:-1], np.diff(first_leaf)),
        entry_label=np.concatenate([member.leaves.label for member in members]),
        entry_share=np.concatenate([member.leaves.value[: len(member.leaves.label)] for member in members]),
    )


@kernel
def _fill_slots(
    splits: Splits,
    leaves: Leaves,
    root: int,
    first_leaf: int,
    slots: NDArray[Any],
    blank_right: Flags,
    is_used: Flags,
) -> None:
    """Fill one member's slots: first the root's, and then two for each split."""
    # The root is split 0, or leaf 0 in a member with no split. Edge -1 leads to it.
    n_features, first_node = len(is_used), 0 if len(splits.feature) else ~0
    for edge in range(-1, 2 * len(splits.feature)):
        node = first_node if edge < 0 else splits.children[edge // 2, edge % 2]
        at = root + 1 + edge
        slot = slots[at]
        if node < 0:
            slot.threshold = _leaf_answer(leaves, ~node, first_leaf)
            slot.line, slot.next = line_of_leaves(n_features), at
            continue
        feature = splits.feature[node]
        if feature < n_features:
            slot.line, is_used[feature] = line_of_feature(feature), True
        else:
            slot.line = line_of_output(n_features, feature - n_features)
        slot.threshold, slot.next = splits.threshold[node], root + 1 + 2 * node
        blank_right[at] = splits.blank_right[node]


@inline
def _leaf_answer(leaves: Leaves, leaf: int, first_leaf: int) -> float:
    """What the leaf's slot holds: its value, its one class, or `~leaf` if it has several classes."""
    if not len(leaves.start):
        return float(leaves.value[leaf])
    if leaves.start[leaf + 1] - leaves.start[leaf] == 1:
        return float(leaves.label[leaves.start[leaf]])
    return float(~(first_leaf + leaf))
