"""Grows one boosted sequence, a few rounds at a time, until its held-out rows stop improving."""

import math
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Ints, Offsets
from ensembles.boosting.binning import BinnedColumn
from ensembles.boosting.histograms import BinnedTable
from ensembles.boosting.losses import Loss, ScaledTargets, TrainingRows, mean_loss, with_typical_error
from ensembles.boosting.rounds import N_COPIES, RoundSettings, TreeBatch, boost
from ensembles.boosting.sampling import Sample
from ensembles.boosting.tree import LEAF, Limits, Workspace
from ensembles.model.bins import TEST

ROUNDS_A_CHECK = 8
# A fall in the held-out loss counts as a gain if it passes the sum of these shares of the latest loss and of
# the first loss.
_WORTHWHILE_OF_LATEST, _WORTHWHILE_OF_FIRST = 5e-4, 1e-5


class Ramp(NamedTuple):
    """A setting that rises from `first` to `last` over some rounds."""

    first: float
    last: float
    n_rounds: int = 1

    def at(self, round_: int) -> float:
        return self.first + (self.last - self.first) * min(round_ / self.n_rounds, 1)


class BoostingRecipe(NamedTuple):
    """What the learner decides."""

    loss: Loss
    learning_rate: Ramp
    n_leaves: Ramp
    max_rounds: int
    patience: int | None  # None keeps every round
    max_depth: int
    min_rows: int
    l2: float
    row_share: float
    column_share: float
    noise: float
    direction: Ints  # by feature; 0 unless it is monotone


class Booster:
    """Grows one sequence. Of the `rows`, it trains on the first `n_seen` and holds out the rest."""

    def __init__(
        self,
        recipe: BoostingRecipe,
        columns: list[BinnedColumn],
        scaled: ScaledTargets,
        rows: Offsets,
        n_seen: int,
        random: np.random.Generator,
    ) -> None:
        self._recipe, self._n_seen = recipe, n_seen
        self._targets, self._weights = scaled.targets[rows], scaled.weights[rows]
        self._scores = np.repeat(scaled.start[:, None], len(rows), axis=1)
        self._training = TrainingRows(
            self._targets[:n_seen], self._weights[:n_seen], self._scores, *np.empty((4, n_seen))
        )
        self._table = _binned_table(columns, len(rows), n_seen, recipe.direction)
        self._n_columns = min(math.ceil(recipe.column_share * len(columns) - 1e-9), len(columns))
        self._stream = random.integers(2**63, size=1, dtype=np.uint64)
        self._sample = _empty_sample(n_seen, self._n_columns, random)
        self._workspace = _empty_workspace(
            self._table, self._n_columns, min(int(recipe.n_leaves.last), n_seen + 1)
        )

        self._batches: list[TreeBatch] = []
        self._losses = [self._held_out_loss()]  # before the first batch, and after each
        self._n_rounds = self._last_worthwhile_round = 0
        self._loss_to_beat = self._losses[0]

    @property
    def is_done(self) -> bool:
        recipe = self._recipe
        has_stalled = (
            recipe.patience is not None and self._n_rounds >= self._last_worthwhile_round + recipe.patience
        )
        return has_stalled or self._n_rounds >= recipe.max_rounds or not self._n_columns

    @property
    def share_done(self) -> float:
        """A guess at the progress, since the last round is not known. Most sequences take a few hundred."""
        return max(self._n_rounds / self._recipe.max_rounds, self._n_rounds / (self._n_rounds + 200))

    @property
    def best_batches(self) -> list[TreeBatch]:
        """The trees up to the check at which the held-out loss was lowest."""
        return self._batches if self._recipe.patience is None else self._batches[: np.argmin(self._losses)]

    def advance(self) -> None:
        """Grow the next few rounds, and check the held-out loss."""
        recipe, done = self._recipe, self._n_rounds
        settings = RoundSettings(
            n_rounds=min(ROUNDS_A_CHECK, recipe.max_rounds - done),
            learning_rate=recipe.learning_rate.at(done),
            row_share=recipe.row_share,
            l2=recipe.l2,
            noise=recipe.noise,
            limits=Limits(recipe.max_depth, recipe.min_rows, recipe.loss.longest_step),
        )
        loss = with_typical_error(recipe.loss, self._scores[:, : self._n_seen], self._training.targets)
        workspace = self._workspace._replace(leaves=self._workspace.leaves[: int(recipe.n_leaves.at(done))])
        batch = _empty_batch(settings.n_rounds * len(self._scores), len(workspace.leaves))
        n_trees = boost(
            self._table, self._training, loss, settings, self._stream, self._sample, workspace, batch
        )
        self._batches.append(_first_trees(batch, n_trees))
        self._n_rounds += settings.n_rounds

        self._losses.append(latest := self._held_out_loss())
        if (
            self._loss_to_beat - latest
            > _WORTHWHILE_OF_LATEST * latest + _WORTHWHILE_OF_FIRST * self._losses[0]
        ):
            self._loss_to_beat, self._last_worthwhile_round = latest, self._n_rounds

    def _held_out_loss(self) -> float:
        held = slice(self._n_seen, None)
        return mean_loss(self._recipe.loss, self._scores[:, held], self._targets[held], self._weights[held])


def _binned_table(columns: list[BinnedColumn], n_rows: int, n_seen: int, direction: Ints) -> BinnedTable:
    by_column = np.array([column.bins for column in columns], np.uint8).reshape(-1, n_rows)
    return BinnedTable(
        by_column=by_column,
        by_row=np.array(by_column[:, :n_seen].T, order="C"),
        n_bins=np.array([len(column.edges) + 1 for column in columns], np.int32),
        direction=direction[[column.feature for column in columns]],
    )


def _empty_sample(n_rows: int, n_columns: int, random: np.random.Generator) -> Sample:
    return Sample(
        rows=np.empty(n_rows + 1, np.uint32),
        sums=np.empty(n_rows, np.int64),
        columns=np.empty(n_columns, np.uint32),
        chances=np.empty(n_rows),
        uniforms=random.random(2 * n_rows),
    )


def _empty_workspace(table: BinnedTable, n_columns: int, n_leaves: int) -> Workspace:
    most_bins = np.sort(table.n_bins)[::-1][:n_columns].sum()
    return Workspace(
        leaves=np.zeros(n_leaves, LEAF),
        histograms=np.empty((n_leaves, most_bins), np.int64),
        first_bin=np.empty(n_columns + 1, np.int64),
        spare_rows=np.empty(len(table.by_row) + 1, np.uint32),
        leaf_of_row=np.empty(table.by_column.shape[1], np.uint8),
        leaf_totals=np.zeros(4 * N_COPIES * n_leaves),
    )


def _empty_batch(n_trees: int, n_leaves: int) -> TreeBatch:
    size = n_trees * n_leaves
    return TreeBatch(
        np.zeros(n_trees + 1, np.int32),
        np.empty(n_trees, np.int32),
        np.empty(size, TEST),
        *np.empty((3, size)),
    )


def _first_trees(batch: TreeBatch, n_trees: int) -> TreeBatch:
    n_splits = batch.start[n_trees]
    n_leaves = n_splits + n_trees
    return TreeBatch(
        batch.start[: n_trees + 1].copy(),
        batch.output[:n_trees].copy(),
        batch.tests[:n_splits].copy(),
        batch.gains[:n_splits].copy(),
        batch.leaf_values[:n_leaves].copy(),
        batch.leaf_weights[:n_leaves].copy(),
    )
