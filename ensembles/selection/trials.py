"""A search's trials: learners that are trained and scored on the same folds."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Literal, NamedTuple

from ensembles.errors import InputError
from ensembles.evaluation.assessment import calibrated, held_out_estimate
from ensembles.evaluation.estimates import (
    Estimate,
    Splitting,
    in_two_parts_or_more,
    is_clearly_worse,
    score_folds,
    split_across,
    split_forward,
    split_validation,
)
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.options import Options
from ensembles.evaluation.report import Section
from ensembles.evaluation.votes import Votes, rows_to_score
from ensembles.learners import Learner, RandomForest
from ensembles.model import Model
from ensembles.parallel import map_in_order, thread_count
from ensembles.progress import Progress, portion
from ensembles.schema import Task, TrainingData

Metric = Literal[
    "error", "accuracy", "balanced_accuracy", "log_loss", "brier_score", "auc", "rmse", "mae", "r2"
]
HIGHER_IS_BETTER = {"accuracy", "balanced_accuracy", "auc", "r2"}
REGRESSION_METRICS = {"rmse", "mae", "r2"}
# Cells of a table whose folds run side by side. Fewer only contend for the GIL; each fold copies the table.
_MIN_SIDE_BY_SIDE, _MAX_SIDE_BY_SIDE = 20_000, 5_000_000
# Threads wait for each other only at the end of a round, and a round that is interrupted is lost.
_FAMILIES_A_ROUND = 10
# The small forest that tells whether a table's future is harder, and how many of its trees vote out of bag.
_PROBE_TREES, _PROBE_VOTES = 30, 11


def _runs_side_by_side(n_cells: int) -> bool:
    return _MIN_SIDE_BY_SIDE <= n_cells <= _MAX_SIDE_BY_SIDE


def default_metric(task: Task) -> Metric:
    return "rmse" if task == "regression" else "error"


@dataclass(frozen=True)
class Plan:
    """The trials to run, and the metric to choose one by. With `blends`, all are weighed into one model."""

    learners: list[Learner]
    metric: Metric
    folds: int | None = None
    max_seconds: float | None = None
    blends: bool = False

    @property
    def trials_share(self) -> float:
        """Roughly how much of the whole work lies in the trials."""
        return len(self.learners) / (len(self.learners) + 1.5)

    def about(self, positive_class: Any) -> "Plan":
        """As `Learner.about`, for every trial."""
        return replace(self, learners=[learner.about(positive_class) for learner in self.learners])

    def families(self, indices: Iterable[int]) -> list[list[int]]:
        """These trials' indices, with forests that differ only in `n_estimators` together.

        A member depends on the seed and its index alone, so a smaller forest is the start of a larger one.
        """
        families: dict[object, list[int]] = {}
        for index in indices:
            learner = self.learners[index]
            is_nested = isinstance(learner, RandomForest)
            key = (
                (learner.algorithm, learner.model_dump_json(exclude={"n_estimators"})) if is_nested else index
            )
            families.setdefault(key, []).append(index)
        return list(families.values())

    def rounds(self, n_cells: int, n_workers: int = 1) -> list[list[int]]:
        """The trials' indices, in lots for `run_trials`. Several workers share small lots more evenly."""
        size = _FAMILIES_A_ROUND if n_workers == 1 and _runs_side_by_side(n_cells) else 1
        families = self.families(range(len(self.learners)))
        return [list(chain(*families[at : at + size])) for at in range(0, len(families), size)]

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


class _TrialAbandoned(Exception):
    """The time is up. Unlike `OutOfTime`, this does not let boosting keep the rounds that it has."""


class _FoldScore(NamedTuple):
    """One trial on one fold."""

    score: float | None
    train_seconds: float
    predict_seconds: float
    size_bytes: int  # on the first fold only


def split_for_trials(
    plan: Plan, data: TrainingData, options: Options, *, seed: int, threads: int | None = None
) -> Splitting:
    """The folds that rank the trials: on the validation rows, forward in time, or across the table."""
    if validation := options.new_validation_rows(data):
        return split_validation(data, validation, seed)
    windows = split_forward(data)
    if windows and (data.time_guess is None or _is_future_harder(windows, seed, threads)):
        return in_two_parts_or_more(windows)
    return split_across(data, plan.folds, seed)


def _is_future_harder(windows: Splitting, seed: int, threads: int | None) -> bool:
    data, probe = windows.training, RandomForest(n_estimators=_PROBE_TREES)

    def train(window: int, past: TrainingData, progress: Progress) -> Model:
        return probe.grow(past, seed=seed, members=range(_PROBE_VOTES), threads=threads)

    in_bags = held_out_estimate(probe, probe.grow(data, seed=seed, threads=threads), data, threads=threads)
    forward = score_folds(train, windows, threads=threads, progress=portion(None))
    return in_bags is None or is_clearly_worse(forward, in_bags)


def run_trials(
    plan: Plan,
    indices: list[int],
    splitting: Splitting,
    options: Options,
    *,
    seed: int,
    started_at: float,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Trial]:
    """One of `plan.rounds()`, less the trials that the time budget stops. `started_at` is a Unix time.

    The family of trial 0 always finishes, so that there is a winner.
    """
    deadline = started_at + (plan.max_seconds or math.inf)
    if 0 not in indices and time.time() > deadline:
        return []
    threads, report = thread_count(threads), portion(progress)
    data, n_folds = splitting.training, len(splitting.folds)
    families = plan.families(indices)
    plan = replace(plan, learners=[learner.settled_for(data) for learner in plan.learners])
    runs = [(family, fold) for family in families for fold in range(n_folds)]
    shares_done, reporting = [0.0] * len(runs), threading.Lock()

    def run(number: int, own_threads: int) -> list[_FoldScore] | None:
        family, fold = runs[number]

        def watch_clock(share_done: float) -> None:
            if 0 not in family and time.time() > deadline:
                raise _TrialAbandoned
            with reporting:
                shares_done[number] = share_done
                report(sum(shares_done) / len(runs))

        with suppress(_TrialAbandoned):
            watch_clock(0)
            rows = splitting.folds[fold]
            tables = splitting.seen_by(rows), splitting.scored.take(rows.held)
            return _run_fold(plan, family, *tables, options, seed, own_threads, watch_clock, weigh=fold == 0)
        return None

    # A fold has steps that one thread must do, so folds side by side keep the threads busier.
    # Those that are left over share the threads.
    at_once = threads if _runs_side_by_side(data.matrix.size) else 1
    n_left_over = len(runs) % at_once
    evenly, left_over = range(len(runs) - n_left_over), range(len(runs) - n_left_over, len(runs))
    results = list(map_in_order(partial(run, own_threads=threads // at_once), evenly, at_once))
    if left_over:
        results += map_in_order(partial(run, own_threads=threads // n_left_over), left_over, n_left_over)

    trials, n_scored = [], sum(len(fold.held) for fold in splitting.folds)
    for at, family in enumerate(families):
        by_fold = [fold for fold in results[at * n_folds : (at + 1) * n_folds] if fold]
        if len(by_fold) == n_folds:
            trials += [
                _sum_up(index, folds, n_scored, threads)
                for index, folds in zip(family, zip(*by_fold, strict=True), strict=True)
            ]
    return trials


def _run_fold(
    plan: Plan,
    family: list[int],
    seen: TrainingData,
    held: TrainingData,
    options: Options,
    seed: int,
    threads: int,
    progress: Progress,
    *,
    weigh: bool,
) -> list[_FoldScore]:
    """Its times are in seconds of one thread."""
    learners = [plan.learners[index] for index in family]
    largest = max(learners, key=lambda learner: learner.n_members)
    started = time.perf_counter()
    grown = largest.grow(seen, seed=seed, threads=threads, progress=progress)
    seconds_a_member, results = (time.perf_counter() - started) * threads / largest.n_members, []
    rows = rows_to_score(held)
    for learner in learners:
        model = _first_members(grown, learner)
        model.outputs(held.matrix[:1])  # lays out its routes, which is no part of predicting
        started = time.perf_counter()
        votes = Votes(model, held, rows, None, threads)
        votes.add(range(len(model.members)))
        seconds = (time.perf_counter() - started) * threads
        score = _score(model, Estimate("dataset", "", held, rows, votes.outputs(), []), plan.metric, options)
        size = len(model.to_bytes(threads=threads)) if weigh else 0
        results.append(_FoldScore(score, seconds_a_member * learner.n_members, seconds, size))
    return results


def _score(model: Model, estimate: Estimate, metric: Metric, options: Options) -> float | None:
    # The winner will be calibrated, so a trial must not lose for what calibration would put right.
    if options.calibrate and metric in ("log_loss", "brier_score") and (estimate.y >= 0).any():
        model = calibrated(model, estimate)
    metrics = measure(estimate, estimate.answers(model), model.aggregation.decision, ranking=metric == "auc")
    score: float | None = getattr(metrics, metric)
    return score


def _sum_up(index: int, folds: Sequence[_FoldScore], n_rows: int, threads: int) -> Trial:
    """With times as they would be on every thread."""
    return Trial(
        index=index,
        fold_scores=[fold.score for fold in folds],
        train_seconds=sum(fold.train_seconds for fold in folds) / len(folds) / threads,
        size_bytes=folds[0].size_bytes,
        predict_microseconds=1e6 * sum(fold.predict_seconds for fold in folds) / n_rows / threads,
    )


def _first_members(model: Model, learner: Learner) -> Model:
    return replace(
        model, members=model.members[: learner.n_members], impurity=model.impurity[: learner.n_members]
    )
