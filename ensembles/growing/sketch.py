"""A grown member before it has thresholds and leaf values, and the step that gives it those."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Indices, Ints
from ensembles.growing.rotation import between_steps
from ensembles.jit import fixed_types, inline, kernel
from ensembles.model.matrix import FlatMatrix, cell
from ensembles.model.member import NO_INTS, Leaves, Member, Projection, Splits
from ensembles.model.projection import term_value
from ensembles.splitting.node import Examples
from ensembles.splitting.partition import Parting


class Sketch(NamedTuple):
    """Room for the largest member that a grower can make."""

    feature: Ints
    blank_right: Flags
    children: Ints
    neighbours: Indices  # (splits, 2): the rows on either side of the threshold
    gain: Floats  # the decrease in weighted impurity
    leaf_rows: Indices  # the bag, leaf by leaf
    leaf_end: Indices  # where each leaf's rows end


class Source(NamedTuple):
    """The table in its own units."""

    matrix: FlatMatrix
    levels: Ints
    y: Floats


def allocate_sketch(n_rows: int, max_splits: int) -> Sketch:
    return Sketch(
        np.empty(max_splits, np.int32),
        np.empty(max_splits, np.bool_),
        np.empty((max_splits, 2), np.int32),
        np.empty((max_splits, 2), np.uint32),
        np.empty(max_splits),
        np.empty(n_rows, np.uint32),
        np.empty(n_rows, np.uint32),
    )


@inline
def record_split(sketch: Sketch, split: int, feature: int, parting: Parting, gain: float) -> None:
    sketch.feature[split], sketch.blank_right[split], sketch.gain[split] = feature, parting.blank_right, gain
    sketch.neighbours[split, 0], sketch.neighbours[split, 1] = parting.row_below, parting.row_above


def finish(
    sketch: Sketch,
    n_splits: int,
    n_leaves: int,
    source: Source,
    examples: Examples,
    projection: Projection,
    n_classes: int,
    impurity: Floats,
) -> Member:
    """The member. Its decrease in impurity is added to `impurity`, by feature of the matrix."""
    splits = Splits(
        sketch.feature[:n_splits].copy(),
        np.empty(n_splits),
        sketch.blank_right[:n_splits].copy(),
        sketch.children[:n_splits].copy(),
    )
    _place_thresholds(sketch, source, projection, splits, impurity)
    if n_classes <= 2:
        leaves = Leaves(np.empty(n_leaves), np.empty(n_leaves), NO_INTS, NO_INTS)
        _average_leaves(sketch, source.y, examples.weights, leaves)
    else:
        room = min(int(sketch.leaf_end[n_leaves - 1]), n_leaves * n_classes)
        leaves = Leaves(
            np.empty(n_leaves), np.empty(room), np.zeros(n_leaves + 1, np.int32), np.empty(room, np.int32)
        )
        used = _count_leaves(sketch, source.y, examples.weights, np.zeros(n_classes), leaves)
        leaves = Leaves(leaves.weight, leaves.value[:used].copy(), leaves.start, leaves.label[:used].copy())
    return Member(splits, leaves, projection)


@inline
def _value(source: Source, projection: Projection, feature: int, row: int) -> float:
    output = feature - source.matrix.n_features
    if output < 0:
        return cell(source.matrix, row, feature)
    value = 0.0
    for term in range(projection.start[output], projection.start[output + 1]):
        feature = projection.feature[term]
        value += term_value(projection, term, source.levels[feature], cell(source.matrix, row, feature))
    return value


@fixed_types
@kernel
def _place_thresholds(
    sketch: Sketch, source: Source, projection: Projection, splits: Splits, impurity: Floats
) -> None:
    thresholds = splits.threshold
    for split in range(len(thresholds)):
        feature = sketch.feature[split]
        below = _value(source, projection, feature, sketch.neighbours[split, 0])
        above = _value(source, projection, feature, sketch.neighbours[split, 1])
        middle = below / 2 + above / 2
        # Between neighbouring doubles the middle rounds to one of them.
        thresholds[split] = middle if middle < above else below if below == below else -np.inf
        output = feature - source.matrix.n_features
        if output < 0:
            impurity[feature] += sketch.gain[split]
        else:
            splits.blank_right[split] = False  # a derived feature is never blank
            thresholds[split] = between_steps(below, thresholds[split], above)
            first, last = projection.start[output], projection.start[output + 1]
            for term in range(first, last):
                impurity[projection.feature[term]] += sketch.gain[split] / (last - first)


@fixed_types
@kernel
def _average_leaves(sketch: Sketch, y: Floats, weights: Floats, leaves: Leaves) -> None:
    start = 0
    for leaf in range(len(leaves.weight)):
        # Measured from the first row, so that equal targets give exactly their value.
        first, weight, offset = y[sketch.leaf_rows[start]], 0.0, 0.0
        for row in sketch.leaf_rows[start : sketch.leaf_end[leaf]]:
            weight += weights[row]
            offset += weights[row] * (y[row] - first)
        leaves.weight[leaf], leaves.value[leaf] = weight, first + offset / weight
        start = sketch.leaf_end[leaf]


@fixed_types
@kernel
def _count_leaves(sketch: Sketch, y: Floats, weights: Floats, class_weight: Floats, leaves: Leaves) -> int:
    start = n_entries = 0
    for leaf in range(len(leaves.weight)):
        weight = 0.0
        for row in sketch.leaf_rows[start : sketch.leaf_end[leaf]]:
            label = np.uint32(y[row])
            if not class_weight[label]:
                leaves.label[n_entries] = label
                n_entries += 1
            class_weight[label] += weights[row]
            weight += weights[row]
        for entry in range(leaves.start[leaf], n_entries):
            leaves.value[entry] = class_weight[leaves.label[entry]] / weight
            class_weight[leaves.label[entry]] = 0.0
        leaves.weight[leaf], leaves.start[leaf + 1] = weight, n_entries
        start = sketch.leaf_end[leaf]
    return n_entries
