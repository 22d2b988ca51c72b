"""One trial: a learner cross-validated on a search's folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ensembles.errors import InputError
from ensembles.evaluation.estimates import score_rows
from ensembles.evaluation.folds import assign_folds
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.report import Section
from ensembles.learners import Learner
from ensembles.progress import Progress, portion
from ensembles.schema import Task, TrainingData

Metric = Literal[
    "error", "accuracy", "balanced_accuracy", "log_loss", "brier_score", "auc", "rmse", "mae", "r2"
]
HIGHER_IS_BETTER = {"accuracy", "balanced_accuracy", "auc", "r2"}
REGRESSION_METRICS = {"rmse", "mae", "r2"}


def default_metric(task: Task) -> Metric:
    return "rmse" if task == "regression" else "error"


@dataclass(frozen=True)
class Plan:
    """The trials to run, and how to choose among them. Up to `max_averaged` near-equals are averaged."""

    learners: list[Learner]
    metric: Metric
    folds: int | None = None
    max_averaged: int = 1
    max_seconds: float | None = None

    @property
    def trials_share(self) -> float:
        """Roughly how much of the whole work lies in the trials."""
        return len(self.learners) / (len(self.learners) + 1.5 * self.max_averaged)

    def check(self, *, task: Task, n_features: int, classes: Sequence[Any] | None = None) -> None:
        if self.metric != "error" and (self.metric in REGRESSION_METRICS) != (task == "regression"):
            raise InputError(f"{self.metric!r} is not a metric for {task}.", field="search.metric")
        for learner in self.learners:
            try:
                learner.check(task=task, n_features=n_features, classes=classes)
            except InputError as error:
                raise InputError(str(error), field=f"search.space.params.{error.field}") from None


class Trial(Section):
    """Small enough to travel between workers."""

    index: int
    fold_scores: list[float | None]
    """Null where the metric is undefined, as AUC is on a fold of one class."""
    train_seconds: float
    size_bytes: int
    predict_microseconds: float


class _OutOfTime(Exception):
    pass


def run_trial(
    plan: Plan,
    index: int,
    data: TrainingData,
    *,
    seed: int,
    started_at: float,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Trial | None:
    """None if the time budget, counted from the Unix time `started_at`, runs out. Trial 0 always finishes."""
    report = portion(progress)

    def watch_clock(share_done: float) -> None:
        if index and plan.max_seconds and time.time() > started_at + plan.max_seconds:
            raise _OutOfTime
        report(share_done)

    try:
        watch_clock(0)
        return _cross_validate(plan, index, data, seed, threads, watch_clock)
    except _OutOfTime:
        return None


def _cross_validate(
    plan: Plan, index: int, data: TrainingData, seed: int, threads: int | None, progress: Progress
) -> Trial:
    fold_of_row = assign_folds(data, plan.folds, seed)
    n_folds = int(fold_of_row.max()) + 1
    scores, train_seconds, predict_seconds = [], 0.0, 0.0
    for fold in range(n_folds):
        seen, held = (
            data.take(np.flatnonzero(fold_of_row != fold)),
            data.take(np.flatnonzero(fold_of_row == fold)),
        )
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        started = time.perf_counter()
        model = plan.learners[index].grow(seen, seed=seed, threads=threads, progress=step)
        trained = time.perf_counter()
        estimate = score_rows(model, held, threads=threads, progress=portion(None))
        train_seconds += trained - started
        predict_seconds += time.perf_counter() - trained
        scores.append(getattr(measure(estimate, held), plan.metric))
    return Trial(
        index=index,
        fold_scores=scores,
        train_seconds=train_seconds / n_folds,
        size_bytes=len(model.to_bytes()),
        predict_microseconds=1e6 * predict_seconds / data.n_rows,
    )
