"""Breiman's permutation importance: how much worse a member does on its held-out rows with a column shuffled.

A shuffle can change a row's leaf only if its path tests that column, so only those rows are walked again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets
from ensembles.evaluation.sequence_permutation import sequence_loss_increases
from ensembles.jit import inline, kernel
from ensembles.model import Model
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.predictor import project_output
from ensembles.model.routes import POSITION, REACHED, SLOT_AT, WALKER_ROWS, Routes, block_height, walk
from ensembles.model.sequences import SequencePredictor
from ensembles.parallel import batches, map_in_order, thread_count
from ensembles.progress import Progress, portion
from ensembles.randomness import PERMUTATION, Stream, below, seed_bits, start_stream
from ensembles.schema import TrainingData

# Beyond this many rows a member, more add nothing that the mean over members does not.
MAX_ROWS = 2_500
_MAX_CELLS = 1 << 20
_CELLS_A_BATCH = 50_000


class _Columns(NamedTuple):
    """Which features each uploaded column gives."""

    of_feature: Ints
    features: Offsets  # grouped by column
    start: Offsets


class _Scratch(NamedTuple):
    block: Floats
    walkers: Indices
    changed: Indices  # the positions that a shuffle may move
    donors: Indices  # the position whose values each position takes in a shuffle
    leaves: Indices
    losses: Floats
    saved: Floats
    tested: Offsets  # by slot: a bit for each of 64 columns that a path to it tests
    reads: Offsets  # by row of the block: a bit for each of those columns that it depends on
    index_of: Offsets  # by column: its number among those that the member uses, or -1
    stream: Stream


def loss_increases(
    model: Model,
    data: TrainingData,
    held_out: Callable[[int], Indices],
    *,
    first: int = 0,
    threads: int | None,
    progress: Progress | None = None,
) -> Floats:
    """The rise in error rate or squared error, as (members, columns); NaN for a member with no held-out rows.

    `first` is the index, in the whole ensemble, of a shard's first member.
    """
    predictor = model.predictor
    if isinstance(predictor, SequencePredictor):
        return sequence_loss_increases(model, predictor, data, held_out, first, threads, portion(progress))
    routes, matrix, n_members = predictor.routes, flatten(data.matrix), len(model.members)
    of_feature, n_columns, height = (
        model.schema.feature_columns,
        len(model.schema.names),
        block_height(routes),
    )
    starts = np.concatenate([[0], np.cumsum(np.bincount(of_feature))])
    columns = _Columns(of_feature, np.argsort(of_feature, kind="stable"), starts)
    y = np.array(data.y)
    weights = data.relative_weights
    n_classes = 0 if model.classes is None else len(model.classes)
    n_rows = min(data.n_rows, MAX_ROWS, max(_MAX_CELLS // matrix.n_features, 1000))
    increases = np.zeros((n_members, n_columns))

    def measure(members: range) -> int:
        scratch = _Scratch(
            np.empty((height, n_rows + 8)),
            np.empty((WALKER_ROWS, n_rows + 1), np.uint32),
            np.empty(n_rows + 1, np.uint32),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows),
            np.empty((int(np.diff(starts).max()), n_rows)),
            np.empty(int(np.diff(routes.root).max()), np.int64),
            np.empty(height, np.int64),
            np.empty(n_columns, np.int64),
            np.empty(1, np.uint64),
        )
        for member in members:
            rows = np.array(held_out(first + member))
            if len(rows):
                _measure(
                    routes,
                    member,
                    matrix,
                    y,
                    weights,
                    n_classes,
                    rows,
                    columns,
                    seed_bits(model.seed),
                    first + member,
                    scratch,
                    increases[member],
                )
            else:
                increases[member] = np.nan
        return members.stop

    work = batches(range(n_members), _CELLS_A_BATCH // n_rows)
    for done in map_in_order(measure, work, min(thread_count(threads), len(work))):
        if progress:
            progress(done / n_members)
    return increases


@kernel
def _measure(
    routes: Routes,
    member: int,
    matrix: FlatMatrix,
    y: Floats,
    weights: Floats,
    n_classes: int,
    rows: Indices,
    columns: _Columns,
    seed: np.uint64,
    index_in_ensemble: int,
    scratch: _Scratch,
    increases: Floats,
) -> None:
    start_stream(scratch.stream, seed, index_in_ensemble, PERMUTATION)
    rows = rows[: _sample(rows, scratch.stream, scratch.donors)]
    n_rows, block, root = len(rows), scratch.block, routes.root[member]
    reached, changed = scratch.walkers[REACHED], scratch.changed
    _number_columns(routes, member, columns, scratch)
    has_blanks = False
    for feature in range(matrix.n_features):
        if scratch.index_of[columns.of_feature[feature]] >= 0:
            for at, row in enumerate(rows):
                block[feature, at] = value = cell(matrix, row, feature)
                has_blanks |= (value != value) & (routes.levels[feature] == 0)
    for output in range(routes.first_output[member], routes.first_output[member + 1]):
        project_output(routes, member, output, block, 0, n_rows)
    for at in range(n_rows):
        changed[at], block[len(block) - 1, at] = at, -np.inf
    _walk_changed(routes, root, has_blanks, scratch, n_rows)
    all_weight = 0.0
    for at, row in enumerate(rows):
        scratch.leaves[at], scratch.losses[at] = (
            reached[at] - root,
            _loss(routes, reached[at], y[row], n_classes),
        )
        all_weight += weights[row]

    for column, index in enumerate(scratch.index_of):
        if index < 0:
            continue
        if index % 64 == 0:
            _mark_paths(routes, member, columns, scratch, index)
        bit, features = 1 << (index % 64), columns.features[columns.start[column] : columns.start[column + 1]]
        n_walkers = 0
        for at in range(n_rows):
            changed[np.uint64(n_walkers)] = at
            # A column's first feature is its value, from which any others follow.
            changes = block[column, at] != block[column, scratch.donors[at]]
            n_walkers += changes & (scratch.tested[scratch.leaves[at]] & bit != 0)
        for restoring in (False, True):
            for saved_at, feature in enumerate(features):
                _exchange(
                    block[feature], scratch.saved[saved_at], scratch.donors, changed[:n_walkers], restoring
                )
            for output in range(routes.first_output[member], routes.first_output[member + 1]):
                if scratch.reads[matrix.n_features + output - routes.first_output[member]] & bit:
                    project_output(routes, member, output, block, 0, n_rows)
            if not restoring:
                _walk_changed(routes, root, has_blanks, scratch, n_walkers)
        rise = 0.0
        for walker in range(n_walkers):
            row = rows[changed[walker]]
            rise += weights[row] * (
                _loss(routes, reached[walker], y[row], n_classes) - scratch.losses[changed[walker]]
            )
        increases[column] = rise / all_weight


@inline
def _walk_changed(routes: Routes, root: int, has_blanks: bool, scratch: _Scratch, n_walkers: int) -> None:
    for walker in range(n_walkers):
        scratch.walkers[SLOT_AT, walker], scratch.walkers[POSITION, walker] = root, scratch.changed[walker]
    walk(routes, scratch.block, has_blanks, scratch.walkers, n_walkers)


@inline
def _sample(rows: Indices, stream: Stream, donors: Indices) -> int:
    """Keep as many of the rows as `donors` has room for, and fill it with a shuffle of their positions."""
    n_wanted, n_kept = min(len(rows), len(donors)), 0
    for at, row in enumerate(rows):
        rows[np.uint64(n_kept)] = row
        n_kept += below(stream, len(rows) - at) < n_wanted - n_kept
    for at in range(n_kept):
        other = below(stream, at + 1)
        donors[at] = donors[other]
        donors[other] = at
    return n_kept


@inline
def _number_columns(routes: Routes, member: int, columns: _Columns, scratch: _Scratch) -> None:
    index_of, projection = scratch.index_of, routes.projection
    for column in range(len(index_of)):
        index_of[column] = -1
    for slot in routes.slots[routes.root[member] : routes.root[member + 1]]:
        if slot.feature < len(columns.of_feature):
            index_of[columns.of_feature[slot.feature]] = 0
    for term in range(
        projection.start[routes.first_output[member]], projection.start[routes.first_output[member + 1]]
    ):
        index_of[columns.of_feature[projection.feature[term]]] = 0
    n_used = 0
    for column in range(len(index_of)):
        if index_of[column] == 0:
            index_of[column] = n_used
            n_used += 1


@inline
def _mark_paths(routes: Routes, member: int, columns: _Columns, scratch: _Scratch, first_index: int) -> None:
    """Fill `reads` and `tested` for the 64 used columns from `first_index`."""
    reads, tested, root, n_features = (
        scratch.reads,
        scratch.tested,
        routes.root[member],
        len(columns.of_feature),
    )
    for feature in range(len(reads)):
        offset = scratch.index_of[columns.of_feature[feature]] - first_index if feature < n_features else -1
        reads[feature] = 1 << offset if 0 <= offset < 64 else 0
    for output in range(routes.first_output[member], routes.first_output[member + 1]):
        for term in range(routes.projection.start[output], routes.projection.start[output + 1]):
            reads[n_features + output - routes.first_output[member]] |= reads[routes.projection.feature[term]]
    slots = routes.slots[root : routes.root[member + 1]]
    for at in range(len(slots)):
        tested[at] = 0
    # A split's slots follow all of its parents', so one pass in order sees every path.
    for at in range(len(slots)):
        following = slots[at].next - root
        path = tested[at] | reads[slots[at].feature]
        tested[np.uint64(following)] |= path
        tested[np.uint64(following + (following != at))] |= path


@inline
def _exchange(values: Floats, saved: Floats, donors: Indices, positions: Indices, restoring: bool) -> None:
    """Give these positions their donors' values, or back their own."""
    if not restoring:
        for index, at in enumerate(positions):
            saved[index] = values[donors[at]]
    for index, at in enumerate(positions):
        values[at], saved[index] = saved[index], values[at]


@inline
def _loss(routes: Routes, slot: int, truth: float, n_classes: int) -> float:
    answer: float = routes.slots[slot].threshold
    if not n_classes:
        return (answer - truth) ** 2
    if n_classes == 2:
        answer = 1.0 if answer > 0.5 else 0.0
    elif answer < 0:
        likeliest = routes.entry_start[~int(answer)]
        for entry in range(likeliest, routes.entry_start[~int(answer) + 1]):
            if routes.entry_share[entry] > routes.entry_share[likeliest]:
                likeliest = entry
        answer = routes.entry_label[likeliest]
    return 1.0 if answer != truth else 0.0
