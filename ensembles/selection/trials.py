"""A search's trials: learners cross-validated on the same folds."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ensembles.errors import InputError
from ensembles.evaluation.estimates import score_rows
from ensembles.evaluation.folds import assign_folds
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.report import Section
from ensembles.learners import Learner, RandomForest
from ensembles.model import Model
from ensembles.parallel import batches, map_in_order, thread_count
from ensembles.progress import Progress, portion
from ensembles.schema import Task, TrainingData

Metric = Literal[
    "error", "accuracy", "balanced_accuracy", "log_loss", "brier_score", "auc", "rmse", "mae", "r2"
]
HIGHER_IS_BETTER = {"accuracy", "balanced_accuracy", "auc", "r2"}
REGRESSION_METRICS = {"rmse", "mae", "r2"}
# Cells of a table whose folds run side by side. Fewer only contend for the GIL; each fold copies the table.
_MIN_SIDE_BY_SIDE, _MAX_SIDE_BY_SIDE = 20_000, 5_000_000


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
        return _cross_validate(plan, family, data, seed, thread_count(threads), watch_clock)
    except _OutOfTime:
        return []


class _Result(NamedTuple):
    """One trial on one fold."""

    score: float | None
    train_seconds: float
    predict_seconds: float
    size_bytes: int  # on the last fold only, which is the likeliest to have every thread


def _cross_validate(
    plan: Plan, family: list[int], data: TrainingData, seed: int, threads: int, progress: Progress
) -> list[Trial]:
    learners = [plan.learners[index] for index in family]
    largest = max(learners, key=lambda learner: learner.n_members)
    fold_of_row = assign_folds(data, plan.folds, seed)
    n_folds = int(fold_of_row.max()) + 1
    shares_done, reporting = [0.0] * n_folds, threading.Lock()

    def run_fold(fold: int, own_threads: int) -> list[_Result]:
        def report(share_done: float) -> None:
            with reporting:
                shares_done[fold] = share_done
                progress(sum(shares_done) / n_folds)

        def clock() -> float:
            """Seconds as they would be with every thread."""
            return time.perf_counter() * own_threads / threads

        seen, held = (data.take(np.flatnonzero(rows)) for rows in (fold_of_row != fold, fold_of_row == fold))
        started = clock()
        grown = largest.grow(seen, seed=seed, threads=own_threads, progress=report)
        seconds_a_member, results = (clock() - started) / largest.n_members, []
        for learner in learners:
            model = _first_members(grown, learner)
            model.outputs(held.matrix[:1])  # lays out its routes, which is no part of predicting
            started = clock()
            estimate = score_rows(model, held, threads=own_threads, curve=False)
            seconds = clock() - started
            score = getattr(measure(estimate, held, ranking=plan.metric == "auc"), plan.metric)
            size = len(model.to_bytes(threads=own_threads)) if fold == n_folds - 1 else 0
            results.append(_Result(score, seconds_a_member * learner.n_members, seconds, size))
        return results

    # A fold has steps that one thread must do, so folds side by side keep the threads busier.
    by_fold: list[list[_Result]] = []
    at_once = threads if _MIN_SIDE_BY_SIDE <= data.matrix.size <= _MAX_SIDE_BY_SIDE else 1
    for folds in batches(range(n_folds), at_once):
        by_fold += map_in_order(partial(run_fold, own_threads=threads // len(folds)), folds, len(folds))
    return [
        Trial(
            index=index,
            fold_scores=[result.score for result in results],
            train_seconds=sum(result.train_seconds for result in results) / n_folds,
            size_bytes=results[-1].size_bytes,
            predict_microseconds=1e6 * sum(result.predict_seconds for result in results) / data.n_rows,
        )
        for index, results in zip(family, zip(*by_fold, strict=True), strict=True)
    ]


def _first_members(model: Model, learner: Learner) -> Model:
    return replace(
        model, members=model.members[: learner.n_members], impurity=model.impurity[: learner.n_members]
    )
