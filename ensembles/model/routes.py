"""Members laid out for walking: one table in which a step is one read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Flags, Floats, Indices, Ints, Offsets, signed
from ensembles.jit import inline, kernel
from ensembles.model.member import Leaves, Member, Projection, Splits
from ensembles.model.projection import join_projections

# Each edge has a slot, which holds a copy of the node that it leads to. A split's two edges are adjacent,
# so the next slot is `next + (value > threshold)`, in a DAG too. A leaf leads to itself: it tests the row of
# the block that holds -inf, and its threshold is free to hold what it predicts.
SLOT = np.dtype([("threshold", np.float64), ("feature", np.uint32), ("next", np.uint32)])

# The rows of an array of walkers.
SLOT_AT, POSITION, REACHED, _NUMBER, WALKER_ROWS = range(5)

_STEPS_A_ROUND = 4


class Routes(NamedTuple):
    slots: NDArray[Any]
    blank_right: Flags  # by slot
    root: Offsets  # by member, and one more for the end
    first_output: Offsets  # likewise, into `projection`
    projection: Projection
    levels: Ints
    # With three classes or more, a leaf's slot holds its one class, or `~leaf` into these lists of shares.
    entry_start: Offsets
    entry_label: Ints
    entry_share: Floats


def block_height(routes: Routes) -> int:
    """The rows of a block of inputs: the features, one member's outputs, and -inf."""
    return len(routes.levels) + int(np.diff(routes.first_output).max()) + 1


def lay_out(members: Sequence[Member], levels: Ints) -> Routes:
    root = np.cumsum([0] + [1 + member.splits.children.size for member in members])
    first_leaf = np.cumsum([0] + [len(member.leaves.start) for member in members])
    first_entry = np.cumsum([0] + [len(member.leaves.label) for member in members])
    routes = Routes(
        np.empty(root[-1], SLOT),
        np.zeros(root[-1], np.bool_),
        root,
        np.cumsum([0] + [member.projection.n_outputs for member in members]),
        join_projections([member.projection for member in members]),
        levels,
        np.concatenate([member.leaves.start + at for member, at in zip(members, first_entry, strict=False)]),
        np.concatenate([member.leaves.label for member in members]),
        np.concatenate([member.leaves.value[: len(member.leaves.label)] for member in members]),
    )
    leaf_feature = block_height(routes) - 1
    for member, first_slot, leaf in zip(members, root.tolist(), first_leaf.tolist(), strict=False):
        _fill_slots(
            member.splits, member.leaves, first_slot, leaf, leaf_feature, routes.slots, routes.blank_right
        )
    return routes


@kernel
def _fill_slots(
    splits: Splits,
    leaves: Leaves,
    root: int,
    first_leaf: int,
    leaf_feature: int,
    slots: NDArray[Any],
    blank_right: Flags,
) -> None:
    for edge in range(-1, 2 * len(splits.feature)):
        node = splits.children[edge >> 1, edge & 1] if edge >= 0 else (0 if len(splits.feature) else ~0)
        at = root + 1 + edge
        slot = slots[at]
        if node >= 0:
            slot.threshold, slot.feature, slot.next = (
                splits.threshold[node],
                splits.feature[node],
                root + 1 + 2 * node,
            )
            blank_right[at] = splits.blank_right[node]
            continue
        leaf = ~node
        slot.feature, slot.next = leaf_feature, at
        if not len(leaves.start):
            slot.threshold = leaves.value[leaf]
        elif leaves.start[leaf + 1] - leaves.start[leaf] == 1:
            slot.threshold = leaves.label[leaves.start[leaf]]
        else:
            slot.threshold = ~(first_leaf + leaf)


@inline
def walk(routes: Routes, block: Floats, has_blanks: bool, walkers: Indices, n_walkers: int) -> None:
    """Walk from each slot in `walkers[SLOT_AT]` to a leaf, reading column `walkers[POSITION]` of the block.

    The leaves' slots are left in `walkers[REACHED]`, and the other rows are spoiled. One walker alone would
    wait for each read. Taking a step with each in turn keeps many reads in flight and has no branch to
    mispredict; every few steps, those that have arrived drop out.
    """
    slot_at, position, reached, number = (
        walkers[SLOT_AT],
        walkers[POSITION],
        walkers[REACHED],
        walkers[_NUMBER],
    )
    for walker in range(n_walkers):
        number[walker] = walker
    while n_walkers:
        for _ in range(_STEPS_A_ROUND):
            # Two calls, so that each compiles to a loop with no test in it.
            if has_blanks:
                _step(routes, block, True, slot_at, position, n_walkers)
            else:
                _step(routes, block, False, slot_at, position, n_walkers)
        n_kept = np.uint64(0)
        for walker in range(n_walkers):
            at, column, own = slot_at[walker], position[walker], number[walker]
            reached[own], slot_at[n_kept], position[n_kept], number[n_kept] = at, at, column, own
            n_kept += np.uint64(routes.slots[at].next != at)
        n_walkers = signed(n_kept)


@inline
def _step(
    routes: Routes, block: Floats, has_blanks: bool, slot_at: Indices, position: Indices, n_walkers: int
) -> None:
    for walker in range(n_walkers):
        slot = routes.slots[slot_at[walker]]
        value = block[slot.feature, position[walker]]
        goes_right = value > slot.threshold
        if has_blanks:
            goes_right |= (value != value) & routes.blank_right[slot_at[walker]]
        slot_at[walker] = slot.next + goes_right
