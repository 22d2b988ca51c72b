"""Gathers members' votes on held-out rows into answers and an error curve."""

import numpy as np

from ensembles.arrays import Floats, Indices, Offsets
from ensembles.evaluation.answers import Answers, join, summarise, tracked_classes
from ensembles.evaluation.out_of_bag import (
    CURVE_SHARES,
    HeldOut,
    Returns,
    Votes,
    curve_points,
    no_votes,
    stages,
    vote,
)
from ensembles.evaluation.report import CurvePoint
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

# Votes are a dense (rows, outputs) table, so a table with many classes is scored in blocks of rows.
MAX_VOTE_CELLS = 8_000_000


def row_weights(data: TrainingData) -> Floats:
    """At most 1, so that their sums stay in range."""
    return np.ones(data.n_rows) if data.weights is None else data.weights / data.weights.max()


def every_row(data: TrainingData) -> HeldOut:
    rows = np.arange(data.n_rows, dtype=np.uint32)
    return lambda member: rows


class Tally:
    """Each row of `data` is to be added once: all at once out of bag, or a fold at a time."""

    def __init__(
        self,
        data: TrainingData,
        threads: int | None,
        *,
        curve: bool = True,
        returns: Returns | None = None,
    ) -> None:
        """With `returns`, each stage is summed on its own, unless it is found there already."""
        self._data = data
        self._returns = returns
        self._threads = threads
        self._shares = CURVE_SHARES if curve else (1.0,)
        self._weights = row_weights(data)
        self._n_classes = data.target.n_classes
        self._tracked = tracked_classes(data.y, self._n_classes)
        self._parts: list[Answers] = []
        # At each point of the curve: the members, the weighted loss, the weight scored, the rows scored.
        self._totals = np.zeros((len(self._shares), 4))

    def add(self, model: Model, held_out: HeldOut, progress: Progress) -> None:
        """Score every row by the members that did not see it."""
        self.add_part(model, self._data, np.arange(self._data.n_rows), held_out, progress)

    def add_part(
        self, model: Model, part: TrainingData, rows: Offsets, held_out: HeldOut, progress: Progress
    ) -> None:
        """`part` holds `rows` of the data, and `held_out` counts within it."""
        size = max(1, MAX_VOTE_CELLS // model.n_outputs)
        if part.n_rows <= size:
            self._add_block(model, part, rows, held_out, progress)
            return
        for start in range(0, part.n_rows, size):
            stop = min(start + size, part.n_rows)
            self._add_block(
                model,
                part.take(np.arange(start, stop)),
                rows[start:stop],
                _within(held_out, start, stop),
                portion(progress, start / part.n_rows, stop / part.n_rows),
            )

    def _add_block(
        self, model: Model, block: TrainingData, rows: Offsets, held_out: HeldOut, progress: Progress
    ) -> None:
        points, weights = curve_points(len(model.members), self._shares), self._weights[rows]
        sums, votes = so_far = no_votes(model, block)
        known_scores = self._returns.scores if self._returns else {}
        for stage in stages(points):
            score = known_scores.get(stage)
            if score is None:
                self._add_stage(model, block, held_out, stage, so_far)
                score = so_far.score(block, weights)
            self._totals[points == stage.stop, 1:] += score
            progress(stage.stop / len(model.members))
        # Folds of a search may have different winners, and so different numbers of members.
        self._totals[:, 0] = np.maximum(self._totals[:, 0], points)
        scored = np.flatnonzero(votes)
        outputs = sums[scored] / votes[scored, None]
        self._parts.append(summarise(rows[scored], outputs, block.y[scored], self._n_classes, self._tracked))

    def _add_stage(
        self, model: Model, block: TrainingData, held_out: HeldOut, stage: range, onto: Votes
    ) -> None:
        if self._returns is None:
            vote(model, block, held_out, stage, onto, self._threads)
        elif stage in self._returns.votes:
            onto.add(self._returns.votes[stage])
        else:
            onto.add(vote(model, block, held_out, stage, no_votes(model, block), self._threads))

    def answers(self) -> Answers:
        return join(self._parts)

    def curve(self) -> list[CurvePoint]:
        points = {
            n_members: CurvePoint(
                n_members=int(n_members), error=loss / weight, coverage=rows / self._data.n_rows
            )
            for n_members, loss, weight, rows in self._totals.tolist()
            if weight
        }
        return list(points.values())


def _within(held_out: HeldOut, start: int, stop: int) -> HeldOut:
    def rows_of(member: int) -> Indices:
        rows = held_out(member)
        return rows[(rows >= start) & (rows < stop)] - np.uint32(start)

    return rows_of
