"""Breiman's permutation importance: how much worse a member does on its held-out rows with a column shuffled.

A shuffle can change a row's leaf only if its path tests that column, so only those rows are walked again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets
from ensembles.evaluation.paths import Paths, allocate_paths, list_columns, mark_paths, path_tests
from ensembles.evaluation.sequence_permutation import sequence_loss_increases
from ensembles.jit import inline, kernel
from ensembles.model import Model
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.routes import BLOCK_ROWS, Routes, line_of_feature, line_of_leaves
from ensembles.model.sequences import SequencePredictor
from ensembles.model.walking import WalkBuffers, allocate_buffers, project_block, start_walker, walk
from ensembles.parallel import batches, map_in_order, thread_count
from ensembles.progress import Progress, portion
from ensembles.randomness import PERMUTATION, Stream, below, seed_bits, start_stream
from ensembles.schema import TrainingData

# A member is tried on at most this many rows. The mean over members makes up for the rest.
MAX_ROWS = 2_500
_MAX_CELLS = 1 << 20
_CELLS_A_BATCH = 50_000
_EVERY_COLUMN = -1


class _Table(NamedTuple):
    """The training table. An uploaded column can give several features, which are shuffled together."""

    matrix: FlatMatrix
    y: Floats
    weights: Floats
    n_classes: int
    column_of_feature: Ints
    features: Offsets  # column by column
    column_start: Offsets  # into `features`


class _HeldOutRows(NamedTuple):
    """One member, and the rows that it never saw."""

    member: int  # its index in the routes
    index_in_ensemble: int  # which differs from that in a shard
    seed: np.uint64
    rows: Indices


class _ShuffleSample(NamedTuple):
    """One thread's arrays, with a place for each row that a member is tried on."""

    position: Indices  # in the blocks
    donor: Indices  # the place whose values it takes in a shuffle
    leaf: Indices  # the slot that it reaches unshuffled
    loss: Floats  # its loss there
    walked: Indices  # the places that are being walked
    saved: Floats  # (features of a column, places): values that a shuffle has put aside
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
    predictor, progress = model.predictor, portion(progress)
    if isinstance(predictor, SequencePredictor):
        return sequence_loss_increases(model, predictor, data, held_out, first, threads, progress)
    routes, table, n_members = predictor.routes, _describe(model, data), len(model.members)
    n_features, most_outputs = table.matrix.n_features, predictor.most_outputs
    n_rows = min(data.n_rows, MAX_ROWS, max(_MAX_CELLS // n_features, 1000))
    increases = np.zeros((n_members, len(model.schema.names)))

    def measure(members: range) -> int:
        buffers = allocate_buffers(n_features, most_outputs, n_rows, n_rows)
        sample = _allocate_sample(table, buffers, n_rows)
        paths = allocate_paths(routes, table.column_of_feature, most_outputs)
        for member in members:
            held_out_rows = _HeldOutRows(
                member, first + member, seed_bits(model.seed), np.array(held_out(first + member))
            )
            if len(held_out_rows.rows):
                _measure(routes, table, held_out_rows, buffers, sample, paths, increases[member])
            else:
                increases[member] = np.nan
        return members.stop

    work = batches(range(n_members), _CELLS_A_BATCH // n_rows)
    for done in map_in_order(measure, work, min(thread_count(threads), len(work))):
        progress(done / n_members)
    return increases


def _describe(model: Model, data: TrainingData) -> _Table:
    column_of_feature = model.schema.feature_columns
    return _Table(
        matrix=flatten(data.matrix),
        y=np.array(data.y),
        weights=data.relative_weights,
        n_classes=model.target.n_classes,
        column_of_feature=column_of_feature,
        features=np.argsort(column_of_feature, kind="stable"),
        column_start=np.concatenate([[0], np.cumsum(np.bincount(column_of_feature))]),
    )


def _allocate_sample(table: _Table, buffers: WalkBuffers, n_rows: int) -> _ShuffleSample:
    block, row = np.divmod(np.arange(n_rows), BLOCK_ROWS)
    return _ShuffleSample(
        position=(block * buffers.block_size + row).astype(np.uint32),
        donor=np.empty(n_rows, np.uint32),
        leaf=np.empty(n_rows, np.uint32),
        loss=np.empty(n_rows),
        walked=np.empty(n_rows + 1, np.uint32),
        saved=np.empty((int(np.diff(table.column_start).max()), n_rows)),
        stream=np.empty(1, np.uint64),
    )


@kernel
def _measure(
    routes: Routes,
    table: _Table,
    held_out_rows: _HeldOutRows,
    buffers: WalkBuffers,
    sample: _ShuffleSample,
    paths: Paths,
    increases: Floats,
) -> None:
    """Walk a sample of the held-out rows as they are, and then with each of the member's columns shuffled."""
    start_stream(sample.stream, held_out_rows.seed, held_out_rows.index_in_ensemble, PERMUTATION)
    member, rows = held_out_rows.member, held_out_rows.rows[: _draw_sample(held_out_rows.rows, sample)]
    columns = paths.columns[: list_columns(routes, member, paths)]
    has_blanks = _load_rows(routes, table, rows, columns, buffers, sample)
    _project(routes, table, member, _EVERY_COLUMN, buffers, len(rows))
    for place in range(len(rows)):
        sample.walked[place] = place
    _walk(routes, member, buffers, sample, len(rows), has_blanks)
    all_weight = 0.0
    for place, row in enumerate(rows):
        sample.leaf[place] = buffers.reached[place]
        sample.loss[place] = _loss(routes, buffers.reached[place], table, row)
        all_weight += table.weights[row]

    for index, column in enumerate(columns):
        mark_paths(routes, member, paths, columns, index)
        n_changed = _list_changed(routes.root[member], column, buffers, sample, paths, len(rows))
        _take_from_donors(table, column, buffers, sample, n_changed)
        _project(routes, table, member, column, buffers, len(rows))
        _walk(routes, member, buffers, sample, n_changed, has_blanks)
        _restore(table, column, buffers, sample, n_changed)
        _project(routes, table, member, column, buffers, len(rows))
        rise = 0.0
        for walker, place in enumerate(sample.walked[:n_changed]):
            loss = _loss(routes, buffers.reached[walker], table, rows[place])
            rise += table.weights[rows[place]] * (loss - sample.loss[place])
        increases[column] = rise / all_weight


@inline
def _draw_sample(rows: Indices, sample: _ShuffleSample) -> int:
    """Keep as many of the rows as the sample has room for, give each a donor, and return their number."""
    n_wanted, n_kept = min(len(rows), len(sample.donor)), 0
    for at, row in enumerate(rows):
        rows[np.uint64(n_kept)] = row
        n_kept += below(sample.stream, len(rows) - at) < n_wanted - n_kept
    # The donors are a random permutation of the places (Fisher and Yates).
    for place in range(n_kept):
        other = below(sample.stream, place + 1)
        sample.donor[place] = sample.donor[other]
        sample.donor[other] = place
    return n_kept


@inline
def _load_rows(
    routes: Routes,
    table: _Table,
    rows: Indices,
    columns: Offsets,
    buffers: WalkBuffers,
    sample: _ShuffleSample,
) -> bool:
    """Copy these columns of the rows into the blocks, and return whether any number is blank."""
    has_blanks = False
    for column in columns:
        for feature in table.features[table.column_start[column] : table.column_start[column + 1]]:
            line, is_number = buffers.blocks[line_of_feature(feature) :], routes.levels[feature] == 0
            for place in range(len(rows)):
                line[sample.position[place]] = value = cell(table.matrix, rows[place], feature)
                has_blanks |= np.isnan(value) & is_number
    line = buffers.blocks[line_of_leaves(table.matrix.n_features) :]
    for place in range(len(rows)):
        line[sample.position[place]] = -np.inf
    return has_blanks


@inline
def _project(
    routes: Routes, table: _Table, member: int, column: int, buffers: WalkBuffers, n_rows: int
) -> None:
    """Compute the member's derived features that depend on this column, unless the walk will."""
    if buffers.is_lazy:
        return
    projection, first_output = routes.projection, routes.first_output[member]
    for output in range(first_output, routes.first_output[member + 1]):
        depends = column == _EVERY_COLUMN
        for feature in projection.feature[projection.start[output] : projection.start[output + 1]]:
            depends |= table.column_of_feature[feature] == column
        if depends:
            for block, first in enumerate(range(0, n_rows, BLOCK_ROWS)):
                n_in_block = min(n_rows - first, BLOCK_ROWS)
                project_block(
                    routes, member, output - first_output, buffers, block * buffers.block_size, n_in_block
                )


@inline
def _walk(
    routes: Routes, member: int, buffers: WalkBuffers, sample: _ShuffleSample, n_walked: int, has_blanks: bool
) -> None:
    for walker in range(n_walked):
        start_walker(routes, buffers, walker, member, sample.position[sample.walked[walker]])
    walk(routes, buffers, n_walked, has_blanks)


@inline
def _list_changed(
    root: int, column: int, buffers: WalkBuffers, sample: _ShuffleSample, paths: Paths, n_rows: int
) -> int:
    """List in `sample.walked` the rows that the shuffle could move to another leaf, and count them."""
    # A column's own value is the feature with its number. Any other features follow from that.
    values, n_changed = buffers.blocks[line_of_feature(column) :], 0
    for place in range(n_rows):
        sample.walked[np.uint64(n_changed)] = place
        differs = values[sample.position[place]] != values[sample.position[sample.donor[place]]]
        n_changed += differs & path_tests(paths, sample.leaf[place] - root, column)
    return n_changed


@inline
def _take_from_donors(
    table: _Table, column: int, buffers: WalkBuffers, sample: _ShuffleSample, n_changed: int
) -> None:
    """Give the changed rows their donors' values of this column, and save their own for `_restore`."""
    changed = sample.walked[:n_changed]
    for at, feature in enumerate(table.features[table.column_start[column] : table.column_start[column + 1]]):
        line, saved = buffers.blocks[line_of_feature(feature) :], sample.saved[at]
        for place in changed:
            saved[place] = line[sample.position[sample.donor[place]]]
        for place in changed:
            line[sample.position[place]], saved[place] = saved[place], line[sample.position[place]]


@inline
def _restore(
    table: _Table, column: int, buffers: WalkBuffers, sample: _ShuffleSample, n_changed: int
) -> None:
    for at, feature in enumerate(table.features[table.column_start[column] : table.column_start[column + 1]]):
        line, saved = buffers.blocks[line_of_feature(feature) :], sample.saved[at]
        for place in sample.walked[:n_changed]:
            line[sample.position[place]] = saved[place]


@inline
def _loss(routes: Routes, slot: int, table: _Table, row: int) -> float:
    """The squared error of the leaf in this slot; or 1 if its likeliest class is wrong, and else 0."""
    answer: float = routes.slots[slot].threshold
    truth: float = table.y[row]
    if not table.n_classes:
        return (answer - truth) ** 2
    if table.n_classes == 2:
        answer = 1.0 if answer > 0.5 else 0.0
    elif answer < 0:  # the leaf holds several classes
        likeliest = routes.entry_start[~int(answer)]
        for entry in range(likeliest, routes.entry_start[~int(answer) + 1]):
            if routes.entry_share[entry] > routes.entry_share[likeliest]:
                likeliest = entry
        answer = routes.entry_label[likeliest]
    return 1.0 if answer != truth else 0.0
