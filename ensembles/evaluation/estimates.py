"""The ways to estimate a model's error: out of bag, by cross-validation, forward in time, on other rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.evaluation.answers import Answers, answer, squared_errors, standard_error
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.report import CurvePoint, Method
from ensembles.evaluation.votes import HeldOut, error_curve, every_row, rows_to_score, score
from ensembles.folds import Fold, cross_validation_folds, forward_folds
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

# A model of the past trains on fewer rows, so its squared error may be this much higher for that alone.
CLEARLY_WORSE = 1.1
# A few very large errors make the mean uncertain. From this ratio up, it is safer to believe it anyway.
FAR_WORSE = 2.0
DATASET_DESCRIPTION = "Scored on another dataset."
HOLDOUT_DESCRIPTION = "Scored on the validation dataset, which the model did not train on."

# Called with a fold's number and the rows that it may see.
TrainFold = Callable[[int, TrainingData, Progress], Model]


class Estimate(NamedTuple):
    """The outputs, before calibration, that some `rows` of `data` got from members that never saw them."""

    method: Method
    description: str
    data: TrainingData
    rows: Offsets
    outputs: Floats
    curve: list[CurvePoint]
    fold_of_row: Offsets | None = None

    @property
    def y(self) -> Floats:
        return self.data.y[self.rows]

    @property
    def weights(self) -> Floats:
        return self.data.relative_weights[self.rows]

    @property
    def squared_errors(self) -> Floats:
        return squared_errors(self.outputs, self.y, self.data.target.n_classes)

    def answers(self, model: Model) -> Answers:
        return answer(model.aggregation, self.outputs, self.y, self.weights, self.data.target.n_classes)

    def noting(self, sentence: str) -> "Estimate":
        return self._replace(description=f"{self.description} {sentence}")


class Splitting(NamedTuple):
    """Folds that each train on some rows of `training`, and score some rows of `scored`."""

    method: Method
    description: str
    training: TrainingData
    scored: TrainingData
    folds: list[Fold]

    def seen_by(self, fold: Fold) -> TrainingData:
        """The rows that a fold trains on. A lone group is broken up, or no member could hold rows out."""
        seen = self.training.take(fold.seen)
        return replace(seen, groups=None) if seen.n_units == 1 else seen


def score_rows(
    model: Model, data: TrainingData, *, threads: int | None, progress: Progress | None = None
) -> Estimate:
    rows = rows_to_score(data)
    scored = score(model, data, rows, threads=threads, progress=portion(progress))
    curve = error_curve([scored], len(rows))
    return Estimate("dataset", DATASET_DESCRIPTION, data, scored.rows, scored.outputs, curve)


def holdout(model: Model, validation: TrainingData, *, threads: int | None, progress: Progress) -> Estimate:
    estimate = score_rows(model, validation, threads=threads, progress=progress)
    return estimate._replace(method="holdout", description=HOLDOUT_DESCRIPTION)


def out_of_bag(
    model: Model, data: TrainingData, held_out: HeldOut, *, threads: int | None, progress: Progress
) -> Estimate:
    rows = rows_to_score(data)
    scored = score(model, data, rows, held_out, threads=threads, progress=progress)
    unit = "it" if data.groups is None else "any row of its group"
    members = {"decision_jungle": "DAGs", "gradient_boosting": "sequence"}.get(model.algorithm, "trees")
    description = f"Out of bag: each row is scored by the {members} that never saw {unit}.{_why_groups(data)}"
    curve = error_curve([scored], len(rows))
    return Estimate("out_of_bag", description, data, scored.rows, scored.outputs, curve)


def _why_groups(data: TrainingData) -> str:
    if data.group_guess is None:
        return ""
    return f" Column {data.group_guess.reason}, so each was held out whole, as a new one will be."


def split_across(data: TrainingData, n_folds: int | None, seed: int) -> Splitting:
    folds = cross_validation_folds(data, n_folds, seed)
    if data.groups is not None:
        manner = ", keeping groups whole"
    elif data.times is not None:
        manner = ", keeping stretches of time whole"
    else:
        manner = ", stratified by class" if data.target.n_classes else ""
    description = f"Cross-validated in {len(folds)} folds{manner}; the model itself was trained on every row."
    return Splitting("cross_validation", description + _why_groups(data), data, data, folds)


def split_forward(data: TrainingData) -> Splitting | None:
    """None unless the table has times, and enough of them."""
    folds = forward_folds(data)
    if not folds:
        return None
    reason = data.time_guess.reason if data.time_guess else "a time column was named"
    share = sum(len(fold.held) for fold in folds) / data.n_rows
    periods = "as one period" if len(folds) == 1 else f"in {len(folds)} periods"
    description = (
        f"Validated forward in time, because {reason}: the latest {share:.0%} of the rows were scored "
        f"{periods}, each by a model of all that came before it. The model itself was trained on every row."
    )
    return Splitting("forward", description, data, data, folds)


def in_two_parts_or_more(windows: Splitting) -> Splitting:
    """For a search: a lone window as two halves, so that each can judge the other's choice."""
    if len(windows.folds) > 1:
        return windows
    ((seen, held),) = windows.folds
    return windows._replace(folds=[Fold(seen, half) for half in np.array_split(held, min(len(held), 2))])


def split_validation(data: TrainingData, validation: TrainingData, seed: int) -> Splitting:
    """For a search: two halves of the validation rows, so that each can judge the other's choice."""
    folds = [Fold(np.arange(data.n_rows), half.held) for half in cross_validation_folds(validation, 2, seed)]
    return Splitting("holdout", HOLDOUT_DESCRIPTION, data, validation, folds)


def score_folds(
    train: TrainFold,
    splitting: Splitting,
    *,
    threads: int | None,
    progress: Progress,
    increases: list[Floats] | None = None,
) -> Estimate:
    """Train and score each fold. Its members' `loss_increases` are appended to `increases`, if given."""
    data, folds = splitting.scored, splitting.folds
    is_scored = np.zeros(data.n_rows, np.bool_)
    is_scored[rows_to_score(data)] = True
    parts = []
    for number, fold in enumerate(folds):
        step = portion(progress, number / len(folds), (number + 1) / len(folds))
        model = train(number, splitting.seen_by(fold), portion(step, 0, 0.8))
        rows = fold.held[is_scored[fold.held]]
        parts.append(score(model, data, rows, threads=threads, progress=portion(step, 0.8, 0.85)))
        if increases is not None:
            held, rest = data.take(fold.held), portion(step, 0.85, 1)
            increases.append(loss_increases(model, held, every_row(held), threads=threads, progress=rest))
        step(1)

    rows = np.concatenate([part.rows for part in parts])
    return Estimate(
        splitting.method,
        splitting.description,
        data,
        rows,
        np.concatenate([part.outputs for part in parts]),
        error_curve(parts, len(rows)),
        np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts]),
    )


def is_clearly_worse(forward: Estimate, shuffled: Estimate) -> bool:
    """Whether the future is harder than rows held out from among the rest, beyond chance."""
    errors, weights = forward.squared_errors, forward.weights
    error = np.average(errors, weights=weights)
    reference = np.average(shuffled.squared_errors, weights=shuffled.weights)
    beyond_chance = min(reference + 2 * standard_error(errors, weights), FAR_WORSE * reference)
    return bool(error > max(CLEARLY_WORSE * reference, beyond_chance))


def headline_first(forward: Estimate, others: Sequence[Estimate]) -> list[Estimate]:
    """The forward estimate leads if the times were given, or if it is clearly worse than the first other."""
    if forward.data.time_guess is None:
        return [forward, *others]
    if is_clearly_worse(forward, others[0]):
        return [forward.noting("Rows held out from among the rest would flatter it."), *others]
    reason = forward.data.time_guess.reason
    checked = others[0].noting(f"Since {reason}, it was also validated forward, which was not clearly worse.")
    return [checked, *others[1:], forward]
