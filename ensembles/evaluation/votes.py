"""Members' votes on rows that they never saw, and the error as more and more of them join."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets
from ensembles.evaluation.answers import losses
from ensembles.evaluation.report import CurvePoint
from ensembles.model import Model
from ensembles.parallel import batches, map_in_order
from ensembles.progress import Progress
from ensembles.schema import TrainingData

# From a member's index to the rows that it never saw.
HeldOut = Callable[[int], Indices]

# Where the error curve is sampled, as shares of the members: densest early, where it bends.
CURVE_SHARES = (0.0, 0.02, 0.03, 0.05, 0.08, 0.12, 0.17, 0.25, 0.35, 0.5, 0.65, 0.8, 1.0)
# Votes are a dense table of rows by classes. Past this size, a random sample of the rows is scored.
MAX_VOTE_CELLS = 16_000_000

_MAX_FLAGS = 1 << 26
_ROWS_FOR_THREADS = 100_000


def every_row(data: TrainingData) -> HeldOut:
    rows = np.arange(data.n_rows, dtype=np.uint32)
    return lambda member: rows


def rows_to_score(data: TrainingData) -> Offsets:
    """Every row, unless the table has very many rows and classes."""
    size = MAX_VOTE_CELLS // data.target.n_classes if data.target.n_classes > 2 else data.n_rows
    if data.n_rows <= size:
        return np.arange(data.n_rows)
    return np.sort(np.random.default_rng(0).choice(data.n_rows, size, replace=False))


class Votes:
    """For some rows of a table: the summed outputs of the members that have voted, and their number.

    With `held_out`, a member votes only on the rows that it never saw.
    """

    def __init__(
        self, model: Model, data: TrainingData, rows: Offsets, held_out: HeldOut | None, threads: int | None
    ) -> None:
        self._model, self._held_out, self._threads = model, held_out, threads
        self._rows, self._n_table_rows = rows, data.n_rows
        self._is_whole_table = len(rows) == data.n_rows
        self.data = data if self._is_whole_table else data.take(rows)
        self.sums = np.zeros((len(rows), model.n_outputs))
        self.counts: Ints = np.zeros(len(rows), np.int32)

    def add(self, members: range) -> None:
        predictor, matrix = self._model.predictor, self.data.matrix
        if self._held_out is None:
            predictor.add_outputs(matrix, members, self.sums, self._threads)
            self.counts += len(members)
            return
        threads = self._threads if self._n_table_rows >= _ROWS_FOR_THREADS else 1
        for batch in batches(members, _MAX_FLAGS // self._n_table_rows):
            wanted = np.zeros((len(batch), self._n_table_rows), np.bool_)
            for flags, rows in zip(wanted, map_in_order(self._held_out, batch, threads), strict=True):
                flags[rows] = True
            if not self._is_whole_table:
                wanted = wanted.take(self._rows, axis=1)
            self.counts += wanted.sum(axis=0, dtype=np.int32)
            predictor.add_outputs(matrix, batch, self.sums, self._threads, wanted)

    def outputs(self) -> Floats:
        """Before calibration. A row with no vote gets outputs that mean nothing."""
        return self._model.aggregation.uncalibrated([self.sums / np.maximum(self.counts, 1)[:, None]])

    def plain_answers(self) -> Floats:
        """Each row's value, or the index of its likeliest class."""
        n_classes = self.data.target.n_classes
        if n_classes > 2 and self._model.aggregation.parts[0].link == "identity":
            return np.asarray(self.sums.argmax(axis=1), np.float64)  # which saves dividing a large table
        outputs = self.outputs()
        if n_classes > 2:
            return np.asarray(outputs.argmax(axis=1), np.float64)
        return (outputs[:, 0] > 0.5).astype(np.float64) if n_classes else outputs[:, 0]


class Scored(NamedTuple):
    """The rows that got a vote, their outputs before calibration, and the makings of an error curve."""

    rows: Offsets
    outputs: Floats
    # For each of CURVE_SHARES: the number of members, the weighted loss, the weight scored, the rows scored.
    curve_totals: Floats


def score(
    model: Model,
    data: TrainingData,
    rows: Offsets,
    held_out: HeldOut | None = None,
    *,
    threads: int | None,
    progress: Progress,
) -> Scored:
    totals = np.zeros((len(CURVE_SHARES), 4))
    if len(model.aggregation.parts) > 1:  # The first few members of a blend are no small copy of it.
        return Scored(rows, model.aggregation.uncalibrated(model.means(data.matrix[rows], threads)), totals)

    votes, weights = Votes(model, data, rows, held_out, threads), data.relative_weights[rows]
    points = np.maximum(1, np.rint(np.multiply(CURVE_SHARES, len(model.members)))).astype(np.int64)
    for start, stop in pairwise([0, *np.unique(points).tolist()]):
        votes.add(range(start, stop))
        has_votes = votes.counts > 0
        loss = losses(votes.plain_answers(), votes.data.y, data.target.n_classes)
        counted = weights * has_votes
        totals[points == stop] = stop, (loss * counted).sum(), counted.sum(), np.count_nonzero(has_votes)
        progress(stop / len(model.members))
    outputs = votes.outputs()
    return Scored(rows[has_votes], outputs if has_votes.all() else outputs[has_votes], totals)


def error_curve(parts: list[Scored], n_rows: int) -> list[CurvePoint]:
    """One curve for several folds. In a search they may have different winners, of different sizes."""
    totals = np.array([part.curve_totals for part in parts])
    sizes, sums = totals[:, :, 0].max(axis=0), totals[:, :, 1:].sum(axis=0)
    points = {
        n_members: CurvePoint(n_members=int(n_members), error=loss / weight, coverage=scored / n_rows)
        for n_members, (loss, weight, scored) in zip(sizes.tolist(), sums.tolist(), strict=True)
        if weight
    }
    return list(points.values())
