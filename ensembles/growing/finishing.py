"""From sketches to members: thresholds in the table's own units, and what each leaf predicts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.growing.bags import Bags
from ensembles.growing.features import Features
from ensembles.growing.projections import Projections, keep_tested_outputs, projection_of
from ensembles.growing.rotation import between_steps
from ensembles.growing.sketch import Sketch, Sketches, sketch_of
from ensembles.jit import inline, kernel
from ensembles.lanes import prefetch
from ensembles.model.matrix import FlatMatrix, cell, place_of
from ensembles.model.member import NO_INTS, NO_PROJECTION, Leaves, Member, Projection, Splits
from ensembles.model.projection import output_value

_AHEAD = 16  # a split's two cells of the matrix are prefetched this many splits before they are read


class RawTable(NamedTuple):
    """The table in its own units, which growing has seen only as ranks."""

    matrix: FlatMatrix
    levels: Ints
    y: Floats
    n_classes: int


class _Finished(NamedTuple):
    """Room for what sketches lack, with a row for each member."""

    thresholds: Floats
    leaves: Leaves
    projections: Projections
    sizes: Offsets  # the leaves' entries; the projection's outputs, terms and level values


def finish(
    sketches: Sketches, bags: Bags, features: Features, raw: RawTable, impurity: Floats
) -> list[Member]:
    """The batch's members. Their decreases in impurity are added to `impurity`, by feature of the matrix."""
    n_members, drawn = len(bags.sizes), features.projections
    n_splits, n_leaves = sketches.n_splits[:n_members], sketches.n_leaves[:n_members]
    most_splits, most_leaves = int(n_splits.max()), int(n_leaves.max())
    most_entries = min(len(raw.y), most_leaves * raw.n_classes) if raw.n_classes > 2 else most_leaves
    done = _Finished(
        np.empty((n_members, most_splits)),
        Leaves(
            np.empty((n_members, most_leaves)),
            np.empty((n_members, most_entries)),
            np.empty((n_members, most_leaves + 1), np.int32),
            np.empty((n_members, most_entries), np.int32),
        ),
        Projections._make(map(np.empty_like, drawn)),
        np.zeros((n_members, 4), np.int64),
    )
    scratch = np.empty(drawn.start.shape[1] + drawn.level_values.shape[1], np.int32)
    _finish(sketches, bags.weights, features, raw, np.zeros(raw.n_classes), scratch, done, impurity)
    sizes = np.column_stack((n_splits, n_leaves, done.sizes)).tolist()
    return [_copy_member(sketches, done, member, size) for member, size in enumerate(sizes)]


def _copy_member(sketches: Sketches, done: _Finished, member: int, size: list[int]) -> Member:
    """Copy one member out of the batch's arrays, which the next batch will overwrite."""
    n_splits, n_leaves, n_entries, n_outputs, n_terms, n_level_values = size
    splits = Splits(
        sketches.feature[member, :n_splits].copy(),
        done.thresholds[member, :n_splits].copy(),
        sketches.blank_right[member, :n_splits].copy(),
        sketches.children[member, :n_splits].copy(),
    )
    leaves = Leaves(
        done.leaves.weight[member, :n_leaves].copy(),
        done.leaves.value[member, : n_entries or n_leaves].copy(),
        done.leaves.start[member, : n_leaves + 1].copy() if n_entries else NO_INTS,
        done.leaves.label[member, :n_entries].copy() if n_entries else NO_INTS,
    )
    if not n_outputs:
        return Member(splits, leaves, NO_PROJECTION)
    lengths = n_outputs + 1, n_terms, n_terms, n_terms, n_terms, n_level_values
    arrays: Iterable[Any] = done.projections
    trimmed = [array[member, :length].copy() for array, length in zip(arrays, lengths, strict=True)]
    return Member(splits, leaves, Projection._make(trimmed))


@kernel
def _finish(
    sketches: Sketches,
    weights: Floats,
    features: Features,
    raw: RawTable,
    class_weight: Floats,
    scratch: Ints,
    done: _Finished,
    impurity: Floats,
) -> None:
    for member, first_derived in enumerate(features.first_derived):
        sketch, projection = sketch_of(sketches, member), projection_of(features.projections, member)
        # In a member, derived features follow those of the matrix.
        tested, n_features = sketch.feature[: sketches.n_splits[member]], raw.matrix.n_features
        for split, column in enumerate(tested):
            tested[split] = column if column < n_features else n_features + column - first_derived
        _place_thresholds(sketch, raw, projection, done.thresholds[member, : len(tested)], impurity[member])
        sizes, all_leaves = done.sizes[member], done.leaves
        sizes[1], sizes[2], sizes[3] = keep_tested_outputs(
            projection, raw.levels, tested, scratch, projection_of(done.projections, member)
        )
        leaves = Leaves(
            all_leaves.weight[member, : sketches.n_leaves[member]],
            all_leaves.value[member],
            all_leaves.start[member],
            all_leaves.label[member],
        )
        if raw.n_classes > 2:
            sizes[0] = _count_leaves(sketch, raw.y, weights[member], class_weight, leaves)
        else:
            _average_leaves(sketch, raw.y, weights[member], leaves)


@inline
def _value(raw: RawTable, projection: Projection, feature: int, row: int) -> float:
    output = feature - raw.matrix.n_features
    if output < 0:
        return cell(raw.matrix, row, feature)
    return output_value(projection, output, raw.levels, raw.matrix, row)


@inline
def _prefetch_neighbours(sketch: Sketch, raw: RawTable, projection: Projection, split: int) -> None:
    # For a derived feature, this fetches what its first term reads. The choice is made by arithmetic, since
    # a branch on the kind of feature would often be mispredicted.
    feature = sketch.feature[split]
    if len(projection.feature):
        output = feature - raw.matrix.n_features
        feature += (projection.feature[np.uint64(projection.start[max(output, 0)])] - feature) * (output >= 0)
    for side in range(2):
        prefetch(raw.matrix.values, place_of(raw.matrix, sketch.neighbours[split, side], feature))


@inline
def _place_thresholds(
    sketch: Sketch, raw: RawTable, projection: Projection, thresholds: Floats, impurity: Floats
) -> None:
    for split in range(len(thresholds)):
        _prefetch_neighbours(sketch, raw, projection, min(split + _AHEAD, len(thresholds) - 1))
        feature = sketch.feature[split]
        below = _value(raw, projection, feature, sketch.neighbours[split, 0])
        above = _value(raw, projection, feature, sketch.neighbours[split, 1])
        thresholds[split] = _halfway(below, above)
        output = feature - raw.matrix.n_features
        if output < 0:
            impurity[feature] += sketch.gain[split]
        else:
            sketch.blank_right[split] = False  # a derived feature is never blank
            thresholds[split] = between_steps(below, thresholds[split], above)
            first, last = projection.start[output], projection.start[output + 1]
            for term in range(first, last):
                impurity[projection.feature[term]] += sketch.gain[split] / (last - first)


@inline
def _halfway(below: float, above: float) -> float:
    """A threshold that is at least `below`, and less than `above`."""
    if np.isnan(below):
        return -np.inf  # the split parts the blanks from every value
    middle = below / 2 + above / 2
    return middle if middle < above else below  # between neighbouring doubles it rounds to one of them


@inline
def _average_leaves(sketch: Sketch, y: Floats, weights: Floats, leaves: Leaves) -> None:
    """Give each leaf its weight and its mean target, which for two classes is the share of the second."""
    start = 0
    for leaf in range(len(leaves.weight)):
        # Measured from the first row, so that equal targets give exactly their value.
        first, weight, offset = y[sketch.leaf_rows[start]], 0.0, 0.0
        for row in sketch.leaf_rows[start : sketch.leaf_end[leaf]]:
            weight += weights[row]
            offset += weights[row] * (y[row] - first)
        leaves.weight[leaf], leaves.value[leaf] = weight, first + offset / weight
        start = sketch.leaf_end[leaf]


@inline
def _count_leaves(sketch: Sketch, y: Floats, weights: Floats, class_weight: Floats, leaves: Leaves) -> int:
    """Give each leaf its weight and an entry for each class in it, and return the number of entries."""
    start = n_entries = leaves.start[0] = 0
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
