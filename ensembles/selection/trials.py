"""A search's trials: learners cross-validated on the same folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ensembles.errors import InputError
from ensembles.evaluation.estimates import score_rows
from ensembles.evaluation.folds import assign_folds
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.report import Section
from ensembles.learners import Learner, RandomForest
from ensembles.model import Model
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

    def families(self) -> list[list[int]]:
        """The trials' indices, with forests that differ only in `n_estimators` together.

        A member depends on the seed and its index alone, so a smaller forest is the start of a larger one.
        """
        families: dict[object, list[int]] = {}
        for index, learner in enumerate(self.learners):
            is_nested = (
                isinstance(learner, RandomForest) and learner.n_members > 1
            )  # a lone tree is grown otherwise
            key = (
                (learner.algorithm, learner.model_dump_json(exclude={"n_estimators"})) if is_nested else index
            )
            families.setdefault(key, []).append(index)
        return list(families.values())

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


def run_trials(
    plan: Plan,
    family: list[int],
    data: TrainingData,
    *,
    seed: int,
    started_at: float,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Trial]:
    """One of `plan.families()`; nothing if the time budget, from the Unix time `started_at`, runs out.

    The family of trial 0 always finishes, so that there is a winner.
    """
    report = portion(progress)

    def watch_clock(share_done: float) -> None:
        if 0 not in family and plan.max_seconds and time.time() > started_at + plan.max_seconds:
            raise _OutOfTime
        report(share_done)

    try:
        watch_clock(0)
        return _cross_validate(plan, family, data, seed, threads, watch_clock)
    except _OutOfTime:
        return []


def _cross_validate(
    plan: Plan, family: list[int], data: TrainingData, seed: int, threads: int | None, progress: Progress
) -> list[Trial]:
    largest = max((plan.learners[index] for index in family), key=lambda learner: learner.n_members)
    fold_of_row = assign_folds(data, plan.folds, seed)
    n_folds = int(fold_of_row.max()) + 1
    scores: dict[int, list[float | None]] = {index: [] for index in family}
    train_seconds, predict_seconds = 0.0, dict.fromkeys(family, 0.0)
    for fold in range(n_folds):
        seen = data.take(np.flatnonzero(fold_of_row != fold))
        held = data.take(np.flatnonzero(fold_of_row == fold))
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        started = time.perf_counter()
        grown = largest.grow(seen, seed=seed, threads=threads, progress=step)
        train_seconds += time.perf_counter() - started
        for index in family:
            model = _first_members(grown, plan.learners[index])
            model.outputs(held.matrix[:1])  # lays out its routes, which is no part of predicting
            started = time.perf_counter()
            estimate = score_rows(model, held, threads=threads, curve=False)
            predict_seconds[index] += time.perf_counter() - started
            scores[index].append(getattr(measure(estimate, held), plan.metric))
    return [
        Trial(
            index=index,
            fold_scores=scores[index],
            train_seconds=train_seconds / n_folds * plan.learners[index].n_members / largest.n_members,
            size_bytes=len(_first_members(grown, plan.learners[index]).to_bytes()),
            predict_microseconds=1e6 * predict_seconds[index] / data.n_rows,
        )
        for index in family
    ]


def _first_members(model: Model, learner: Learner) -> Model:
    return replace(
        model, members=model.members[: learner.n_members], impurity=model.impurity[: learner.n_members]
    )
