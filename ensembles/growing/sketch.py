"""Grown members, before they have thresholds and leaf values."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints, Offsets
from ensembles.jit import inline
from ensembles.splitting.partition import Parting


class Sketch(NamedTuple):
    """Room for the largest member that a grower can make. A batch's has a row for each member."""

    size: Offsets  # the numbers of splits and of leaves
    feature: Ints  # a column of the rank table
    blank_right: Flags
    children: Ints
    neighbours: Indices  # (splits, 2): the rows on either side of the threshold
    gain: Floats  # the decrease in weighted impurity
    leaf_rows: Indices  # the bag, leaf by leaf
    leaf_end: Indices  # where each leaf's rows end


def allocate_sketches(n_members: int, n_rows: int, max_splits: int) -> Sketch:
    return Sketch(
        np.empty((n_members, 2), np.int64),
        np.empty((n_members, max_splits), np.int32),
        np.empty((n_members, max_splits), np.bool_),
        np.empty((n_members, max_splits, 2), np.int32),
        np.empty((n_members, max_splits, 2), np.uint32),
        np.empty((n_members, max_splits)),
        np.empty((n_members, n_rows), np.uint32),
        np.empty((n_members, n_rows), np.uint32),
    )


@inline
def sketch_of(batch: Sketch, member: int) -> Sketch:
    return Sketch(
        batch.size[member],
        batch.feature[member],
        batch.blank_right[member],
        batch.children[member],
        batch.neighbours[member],
        batch.gain[member],
        batch.leaf_rows[member],
        batch.leaf_end[member],
    )


@inline
def record_split(sketch: Sketch, split: int, feature: int, parting: Parting, gain: float) -> None:
    sketch.feature[split], sketch.blank_right[split], sketch.gain[split] = feature, parting.blank_right, gain
    sketch.neighbours[split, 0], sketch.neighbours[split, 1] = parting.row_below, parting.row_above
