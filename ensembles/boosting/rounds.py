"""The boosting loop itself: differentiate, sample, grow a tree, and move every row's score by its leaf."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ensembles.arrays import Bytes, Floats, Ints
from ensembles.boosting import histograms
from ensembles.boosting.cuts import Search
from ensembles.boosting.histograms import BinnedTable
from ensembles.boosting.losses import Examples, Loss, differentiate, start_round
from ensembles.boosting.sampling import Sample, draw_columns, draw_rows
from ensembles.boosting.tree import Limits, Workspace, bounded, grow_tree
from ensembles.jit import inline, kernel
from ensembles.lanes import four, lane, load4, store
from ensembles.model.bins import find_leaves
from ensembles.randomness import Stream

# Neighbouring rows often share a leaf. They add to different copies of its totals, so that neither waits.
N_COPIES = 4
_BLOCK_ROWS = 4096


class Settings(NamedTuple):
    n_rounds: int
    learning_rate: float
    row_share: float
    l2: float
    noise: float
    limits: Limits


class Grown(NamedTuple):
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
    examples: Examples,
    loss: Loss,
    settings: Settings,
    stream: Stream,
    sample: Sample,
    room: Workspace,
    grown: Grown,
) -> int:
    """Run some rounds, and give the number of trees. One that finds no cut is left out."""
    n_trees = 0
    for _ in range(settings.n_rounds):
        start_round(loss, examples)
        for output in range(len(examples.scores)):
            differentiate(loss, examples, output)

            n_rows, units = draw_rows(examples, settings.row_share, stream, sample)
            draw_columns(len(table.n_bins), stream, sample.columns)
            rows, columns = sample.rows[:n_rows], sample.columns
            histograms.lay_out(table, columns, room.first_bin)

            first = grown.start[n_trees]
            search = Search(columns, room.first_bin, units, settings.l2, settings.noise, stream)
            tests, gains = grown.tests[first:], grown.gains[first:]
            n_splits = grow_tree(table, rows, sample.sums, search, settings.limits, room, tests, gains)
            if not n_splits:
                continue

            own_leaves = slice(first + n_trees, first + n_trees + n_splits + 1)
            values, weights = grown.leaf_values[own_leaves], grown.leaf_weights[own_leaves]
            _sort_into_leaves(table, tests[:n_splits], room.leaf_of_row)
            _fit_leaves(examples, settings, room, values, weights)
            _move_scores(examples.scores[output], values, room.leaf_of_row)
            grown.output[n_trees], grown.start[n_trees + 1] = output, first + n_splits
            n_trees += 1
    return n_trees


@inline
def _sort_into_leaves(table: BinnedTable, tests: NDArray[Any], leaf_of_row: Bytes) -> None:
    """Every row: those drawn, those not drawn, and those held out."""
    for start in range(0, len(leaf_of_row), _BLOCK_ROWS):
        find_leaves(tests, table.by_column, start, leaf_of_row[start : start + _BLOCK_ROWS])


@inline
def _fit_leaves(
    examples: Examples, settings: Settings, room: Workspace, values: Floats, weights: Floats
) -> None:
    """Each leaf takes a fraction of Newton's step. The sample chose the cuts, but all rows count here."""
    totals, zeros = room.leaf_totals, four(0.0, 0.0, 0.0, 0.0)
    for row in range(len(examples.weights)):
        at = 4 * (N_COPIES * room.leaf_of_row[row] + (row & (N_COPIES - 1)))
        own = four(examples.gradients[row], examples.hessians[row], examples.weights[row], 0.0)
        store(totals, at, load4(totals, at) + own)
    for leaf in range(len(values)):
        total = zeros
        for at in range(4 * N_COPIES * leaf, 4 * N_COPIES * (leaf + 1), 4):
            total = total + load4(totals, at)
            store(totals, at, zeros)
        gradient, hessian, weights[leaf] = lane(total, 0), lane(total, 1), lane(total, 2)
        values[leaf] = settings.learning_rate * bounded(
            -gradient / (hessian + settings.l2), room.leaves[leaf]
        )


@inline
def _move_scores(scores: Floats, values: Floats, leaf_of_row: Bytes) -> None:
    for row in range(len(leaf_of_row)):
        scores[row] += values[leaf_of_row[row]]
