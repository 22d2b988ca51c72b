"""The ways to estimate a model's error: on other rows, out of bag, or by cross-validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.evaluation.answers import Answers, losses
from ensembles.evaluation.out_of_bag import HeldOut, Returns, is_voted_by_stage
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.report import CurvePoint, Method
from ensembles.evaluation.tally import Tally, every_row, row_weights
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

# Called with a fold's number and the rows outside it.
TrainFold = Callable[[int, TrainingData, Progress], Model]


class Estimate(NamedTuple):
    method: Method
    description: str
    answers: Answers
    curve: list[CurvePoint]
    fold_errors: list[float] | None = None


def score_rows(
    model: Model,
    data: TrainingData,
    *,
    threads: int | None,
    progress: Progress | None = None,
    curve: bool = True,
) -> Estimate:
    tally = Tally(data, threads, curve=curve)
    tally.add(model, every_row(data), portion(progress))
    return Estimate("dataset", "Scored on another dataset.", tally.answers(), tally.curve())


def out_of_bag(
    model: Model,
    data: TrainingData,
    held_out: HeldOut,
    *,
    returns: Returns,
    threads: int | None,
    progress: Progress,
) -> Estimate:
    tally = Tally(data, threads, returns=returns if is_voted_by_stage(model, data) else None)
    tally.add(model, held_out, progress)
    unit = "it" if data.groups is None else "any row of its group"
    description = f"Out of bag: each row is scored by the members that never saw {unit}."
    return Estimate("out_of_bag", description, tally.answers(), tally.curve())


def cross_validate(
    train: TrainFold, data: TrainingData, fold_of_row: Offsets, *, threads: int | None, progress: Progress
) -> tuple[Estimate, Floats]:
    """Also returns every fold member's `loss_increases` on the fold's held-out rows."""
    n_folds = int(fold_of_row.max()) + 1
    tally = Tally(data, threads)
    increases = []
    for fold in range(n_folds):
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        model = train(fold, data.take(np.flatnonzero(fold_of_row != fold)), portion(step, 0, 0.8))
        rows = np.flatnonzero(fold_of_row == fold)
        held = data.take(rows)
        tally.add_part(model, held, rows, every_row(held), portion(step, 0.8, 0.85))
        increases.append(
            loss_increases(model, held, every_row(held), threads=threads, progress=portion(step, 0.85, 1))
        )

    answers = tally.answers()
    weights, folds = row_weights(data)[answers.rows], fold_of_row[answers.rows]
    loss = losses(answers.predicted, data.y[answers.rows], data.target.n_classes)
    fold_errors = np.bincount(folds, weights * loss) / np.bincount(folds, weights)
    manner = ", stratified by class" if data.target.n_classes else ""
    if data.groups is not None:
        manner = ", keeping groups whole"
    description = f"Cross-validated in {n_folds} folds{manner}; the model itself was trained on every row."
    estimate = Estimate("cross_validation", description, answers, tally.curve(), fold_errors.tolist())
    return estimate, np.concatenate(increases)
