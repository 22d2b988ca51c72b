"""From sketches to members: thresholds in the table's own units, and what each leaf predicts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.growing.bags import Bags
from ensembles.growing.features import Features
from ensembles.growing.rotation import between_steps
from ensembles.growing.sketch import Sketch, sketch_of
from ensembles.jit import fixed_types, inline, kernel
from ensembles.lanes import prefetch
from ensembles.model.matrix import FlatMatrix, cell, place_of
from ensembles.model.member import NO_INTS, NO_PROJECTION, Leaves, Member, Projection, Splits
from ensembles.model.projection import keep_tested_outputs, projection_of, term_value

_AHEAD = 16  # splits, by which the matrix's cells are asked for before they are read


class Source(NamedTuple):
    """The table in its own units."""

    matrix: FlatMatrix
    levels: Ints
    y: Floats
    n_classes: int


class _Finished(NamedTuple):
    """Room for what sketches lack, with a row for each member."""

    thresholds: Floats
    leaves: Leaves
    projections: Projection
    sizes: Offsets  # the leaves' entries; the projection's outputs, terms and level values


def finish(
    sketches: Sketch, bags: Bags, features: Features, source: Source, impurity: Floats
) -> list[Member]:
    """The batch's members. Their decreases in impurity are added to `impurity`, by feature of the matrix."""
    n_members, drawn = len(bags.sizes), features.projections
    most_splits, most_leaves = sketches.size[:n_members].max(axis=0).tolist()
    most_entries = min(len(source.y), most_leaves * source.n_classes) if source.n_classes > 2 else most_leaves
    done = _Finished(
        np.empty((n_members, most_splits)),
        Leaves(
            np.empty((n_members, most_leaves)),
            np.empty((n_members, most_entries)),
            np.empty((n_members, most_leaves + 1), np.int32),
            np.empty((n_members, most_entries), np.int32),
        ),
        Projection._make(map(np.empty_like, drawn)),
        np.zeros((n_members, 4), np.int64),
    )
    places = np.empty(drawn.start.shape[1] + drawn.level_values.shape[1], np.int32)
    _finish(sketches, bags.weights, features, source, np.zeros(source.n_classes), places, done, impurity)
    sizes = np.concatenate((sketches.size[:n_members], done.sizes), axis=1).tolist()
    return [_cut_out(sketches, done, member, size) for member, size in enumerate(sizes)]


def _cut_out(sketches: Sketch, done: _Finished, member: int, size: list[int]) -> Member:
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
    cut = [array[member, :length].copy() for array, length in zip(arrays, lengths, strict=True)]
    return Member(splits, leaves, Projection._make(cut))


@fixed_types
@kernel
def _finish(
    sketches: Sketch,
    weights: Floats,
    features: Features,
    source: Source,
    class_weight: Floats,
    places: Ints,
    done: _Finished,
    impurity: Floats,
) -> None:
    for member, first_derived in enumerate(features.first_derived):
        sketch, projection = sketch_of(sketches, member), projection_of(features.projections, member)
        # In a member, derived features follow those of the matrix.
        tested, n_features = sketch.feature[: sketch.size[0]], source.matrix.n_features
        for split, column in enumerate(tested):
            tested[split] = column if column < n_features else n_features + column - first_derived
        _place_thresholds(sketch, source, projection, done.thresholds[member], impurity[member])
        sizes, room = done.sizes[member], done.leaves
        sizes[1], sizes[2], sizes[3] = keep_tested_outputs(
            projection, source.levels, tested, places, projection_of(done.projections, member)
        )
        leaves = Leaves(room.weight[member], room.value[member], room.start[member], room.label[member])
        if source.n_classes > 2:
            sizes[0] = _count_leaves(sketch, source.y, weights[member], class_weight, leaves)
        else:
            _average_leaves(sketch, source.y, weights[member], leaves)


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


@inline
def _prefetch_neighbours(sketch: Sketch, source: Source, projection: Projection, split: int) -> None:
    # Of a derived feature, its first term. Which kind comes next cannot be foreseen, so this has no branch.
    feature = sketch.feature[split]
    if len(projection.feature):
        output = feature - source.matrix.n_features
        feature += (projection.feature[np.uint64(projection.start[max(output, 0)])] - feature) * (output >= 0)
    for side in range(2):
        prefetch(source.matrix.values, place_of(source.matrix, sketch.neighbours[split, side], feature))


@inline
def _place_thresholds(
    sketch: Sketch, source: Source, projection: Projection, thresholds: Floats, impurity: Floats
) -> None:
    for split in range(sketch.size[0]):
        _prefetch_neighbours(sketch, source, projection, min(split + _AHEAD, sketch.size[0] - 1))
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
            sketch.blank_right[split] = False  # a derived feature is never blank
            thresholds[split] = between_steps(below, thresholds[split], above)
            first, last = projection.start[output], projection.start[output + 1]
            for term in range(first, last):
                impurity[projection.feature[term]] += sketch.gain[split] / (last - first)


@inline
def _average_leaves(sketch: Sketch, y: Floats, weights: Floats, leaves: Leaves) -> None:
    start = 0
    for leaf in range(sketch.size[1]):
        # Measured from the first row, so that equal targets give exactly their value.
        first, weight, offset = y[sketch.leaf_rows[start]], 0.0, 0.0
        for row in sketch.leaf_rows[start : sketch.leaf_end[leaf]]:
            weight += weights[row]
            offset += weights[row] * (y[row] - first)
        leaves.weight[leaf], leaves.value[leaf] = weight, first + offset / weight
        start = sketch.leaf_end[leaf]


@inline
def _count_leaves(sketch: Sketch, y: Floats, weights: Floats, class_weight: Floats, leaves: Leaves) -> int:
    start = n_entries = leaves.start[0] = 0
    for leaf in range(sketch.size[1]):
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
