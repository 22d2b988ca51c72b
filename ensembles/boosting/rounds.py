"""The boosting loop itself: differentiate, sample, grow a tree, and move every row's score by its leaf."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ensembles.arrays import Bytes, Floats, Ints
from ensembles.boosting import histograms
from ensembles.boosting.cuts import TreeContext
from ensembles.boosting.histograms import BinnedTable
from ensembles.boosting.losses import Loss, TrainingRows, differentiate, start_round
from ensembles.boosting.sampling import Sample, draw_columns, draw_rows
from ensembles.boosting.tree import Limits, Workspace, bounded, grow_tree
from ensembles.jit import inline, kernel
from ensembles.lanes import four, lane, load4, store
from ensembles.model.bins import find_leaves
from ensembles.randomness import Stream

# A leaf's totals are kept in this many copies, so that neighbouring rows in one leaf are added side by side.
N_COPIES = 4
_BLOCK_ROWS = 4096


class RoundSettings(NamedTuple):
    n_rounds: int
    learning_rate: float
    row_share: float
    l2: float
    noise: float
    limits: Limits


class TreeBatch(NamedTuple):
    """Trees end to end, as a member has them: see `Trees`."""

    start: Ints
    output: Ints
    tests: NDArray[Any]
    gains: Floats
    leaf_values: Floats
    leaf_weights: Floats


@kernel
def boost(
    table: BinnedTable,
    training: TrainingRows,
    loss: Loss,
    settings: RoundSettings,
    stream: Stream,
    sample: Sample,
    workspace: Workspace,
    batch: TreeBatch,
) -> int:
    """Run some rounds, and give the number of trees. One that finds no cut is left out."""
    n_trees = 0
    for _ in range(settings.n_rounds):
        start_round(loss, training)
        for output in range(len(training.scores)):
            differentiate(loss, training, output)

            n_rows, units = draw_rows(training, settings.row_share, stream, sample)
            draw_columns(len(table.n_bins), stream, sample.columns)
            rows, columns = sample.rows[:n_rows], sample.columns
            histograms.place_columns(table, columns, workspace.first_bin)

            first = batch.start[n_trees]
            context = TreeContext(columns, workspace.first_bin, units, settings.l2, settings.noise, stream)
            tests, gains = batch.tests[first:], batch.gains[first:]
            n_splits = grow_tree(table, rows, sample.sums, context, settings.limits, workspace, tests, gains)
            if not n_splits:
                continue

            own_leaves = slice(first + n_trees, first + n_trees + n_splits + 1)
            values, weights = batch.leaf_values[own_leaves], batch.leaf_weights[own_leaves]
            _sort_into_leaves(table, tests[:n_splits], workspace.leaf_of_row)
            _fit_leaves(training, settings, workspace, values, weights)
            _move_scores(training.scores[output], values, workspace.leaf_of_row)
            batch.output[n_trees], batch.start[n_trees + 1] = output, first + n_splits
            n_trees += 1
    return n_trees


@inline
def _sort_into_leaves(table: BinnedTable, tests: NDArray[Any], leaf_of_row: Bytes) -> None:
    """Find the leaf of every row: those drawn, those not drawn, and those held out."""
    for start in range(0, len(leaf_of_row), _BLOCK_ROWS):
        find_leaves(tests, table.by_column, start, leaf_of_row[start : start + _BLOCK_ROWS])


@inline
def _fit_leaves(
    training: TrainingRows, settings: RoundSettings, workspace: Workspace, values: Floats, weights: Floats
) -> None:
    """Each leaf takes a fraction of Newton's step. The sample chose the cuts, but all rows count here."""
    totals, zeros = workspace.leaf_totals, four(0.0, 0.0, 0.0, 0.0)
    for row in range(len(training.weights)):
        at = 4 * (N_COPIES * workspace.leaf_of_row[row] + (row & (N_COPIES - 1)))
        own = four(training.gradients[row], training.hessians[row], training.weights[row], 0.0)
        store(totals, at, load4(totals, at) + own)
    for leaf in range(len(values)):
        total = zeros
        for at in range(4 * N_COPIES * leaf, 4 * N_COPIES * (leaf + 1), 4):
            total = total + load4(totals, at)
            store(totals, at, zeros)
        gradient, hessian, weights[leaf] = lane(total, 0), lane(total, 1), lane(total, 2)
        values[leaf] = settings.learning_rate * bounded(
            -gradient / (hessian + settings.l2), workspace.leaves[leaf]
        )


@inline
def _move_scores(scores: Floats, values: Floats, leaf_of_row: Bytes) -> None:
    for row in range(len(leaf_of_row)):
        scores[row] += values[leaf_of_row[row]]
