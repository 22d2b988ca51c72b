"""Grown members, before they have thresholds and leaf values."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints, Offsets
from ensembles.jit import inline
from ensembles.splitting.partition import Sides
from ensembles.splitting.search import Cut


class Sketch(NamedTuple):
    """One member. The arrays have room for the largest that its grower can make."""

    feature: Ints  # by split: a column of the rank table
    blank_right: Flags
    children: Ints
    neighbours: Indices  # (splits, 2): the rows on either side of the threshold
    gain: Floats  # the decrease in weighted impurity
    leaf_rows: Indices  # the bag, leaf by leaf
    leaf_end: Indices  # by leaf: where its rows end


class Sketches(NamedTuple):
    """A batch of members: how much of its room each has used, and a row of each array of a `Sketch`."""

    n_splits: Offsets
    n_leaves: Offsets
    feature: Ints
    blank_right: Flags
    children: Ints
    neighbours: Indices
    gain: Floats
    leaf_rows: Indices
    leaf_end: Indices


def allocate_sketches(n_members: int, n_rows: int, max_splits: int) -> Sketches:
    return Sketches(
        n_splits=np.empty(n_members, np.int64),
        n_leaves=np.empty(n_members, np.int64),
        feature=np.empty((n_members, max_splits), np.int32),
        blank_right=np.empty((n_members, max_splits), np.bool_),
        children=np.empty((n_members, max_splits, 2), np.int32),
        neighbours=np.empty((n_members, max_splits, 2), np.uint32),
        gain=np.empty((n_members, max_splits)),
        leaf_rows=np.empty((n_members, n_rows), np.uint32),
        leaf_end=np.empty((n_members, n_rows), np.uint32),
    )


@inline
def sketch_of(sketches: Sketches, member: int) -> Sketch:
    return Sketch(
        sketches.feature[member],
        sketches.blank_right[member],
        sketches.children[member],
        sketches.neighbours[member],
        sketches.gain[member],
        sketches.leaf_rows[member],
        sketches.leaf_end[member],
    )


@inline
def record_split(sketch: Sketch, split: int, cut: Cut, sides: Sides, gain: float) -> None:
    at = np.uint64(split)
    sketch.feature[at], sketch.blank_right[at], sketch.gain[at] = cut.feature, cut.blank_right, gain
    sketch.neighbours[at, 0], sketch.neighbours[at, 1] = sides.row_below, sides.row_above
