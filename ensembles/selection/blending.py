"""Trains each of a plan's learners once, and makes one model of them, weighed by their held-out answers."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.evaluation.assessment import finish
from ensembles.evaluation.calibration import fit_calibration
from ensembles.evaluation.estimates import (
    Estimate,
    Splitting,
    headline_first,
    holdout,
    in_two_parts_or_more,
    out_of_bag,
    score_folds,
    split_across,
    split_forward,
)
from ensembles.evaluation.options import Options
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.policy import members_voting_on_a_row
from ensembles.folds import assign_folds
from ensembles.learners import GradientBoosting, Learner
from ensembles.model import Model
from ensembles.model.aggregation import Calibration
from ensembles.progress import OutOfTime, Progress, portion
from ensembles.schema import TrainingData
from ensembles.selection.leaderboard import Leaderboard, Standing
from ensembles.selection.leaf_size import choose_leaf_size
from ensembles.selection.trials import Plan
from ensembles.selection.weighing import Marks, blend_unflattered, greedy_weights

# Scoring, importances and the report take about this much, beside 1 for growing. So do models of the past.
_SCORING, _VALIDATING_FORWARD = 0.4, 0.8
_TIMED_ROWS = 2_000
_IMPORTANCE_GROUPS = 5


class Candidate(NamedTuple):
    learner: Learner
    model: Model  # calibrated on its own, so that a timid forest and a bold booster blend fairly
    estimate: Estimate  # likewise
    seconds: float


@dataclass(frozen=True)
class Contest:
    """The candidates' answers for the same held-out rows, by which they are weighed."""

    held_out: Estimate  # says which rows, and how they were held out; its own outputs are not used
    outputs: list[Floats]
    fold_of_row: Offsets

    @cached_property
    def marks(self) -> Marks:
        held_out = self.held_out
        is_regression = not held_out.data.target.n_classes
        return Marks.of(self.outputs, held_out.y, held_out.weights, is_regression=is_regression)

    def blended(self, weights: Floats) -> Estimate:
        return self.held_out._replace(outputs=np.average(self.outputs, axis=0, weights=weights), curve=[])

    def unflattered(self) -> Estimate:
        """The estimate for the weights that this contest chooses."""
        outputs = blend_unflattered(self.outputs, self.marks, self.fold_of_row)
        return self.held_out._replace(outputs=outputs, curve=[]).noting(
            "Each part of the rows is blended with the weights that the others chose."
        )


def blend(
    plan: Plan, data: TrainingData, options: Options, *, seed: int, threads: int | None, progress: Progress
) -> Model:
    """The blend, with its report and its leaderboard."""
    later = _SCORING + (_VALIDATING_FORWARD if data.times is not None else 0) + (plan.folds or 0)
    training, report = portion(progress, 0, 1 / (1 + later)), portion(progress, 1 / (1 + later), 1)
    deadline = time.monotonic() + (plan.max_seconds or math.inf) / (1 + later)
    validation = options.new_validation_rows(data)
    candidates = _train_all(plan.learners, data, options, seed, threads, training, deadline)

    def blend_fold(fold: int, seen: TrainingData, progress: Progress) -> Model:
        learners = [candidate.learner for candidate in candidates]
        again = _train_all(learners, seen, options, seed, threads, progress, math.inf)
        return _join([each.model for each in again], greedy_weights(_contest_out_of_bag(again, seed).marks))

    contest = in_bags = _contest_out_of_bag(candidates, seed)
    weights, estimates = greedy_weights(in_bags.marks), [in_bags.unflattered()]
    if plan.folds:
        splitting, step = split_across(data, plan.folds, seed), portion(report, 0, 0.7)
        estimates.insert(0, score_folds(blend_fold, splitting, threads=threads, progress=step))

    if validation is None and (windows := split_forward(data)):
        forward = _contest_forward(candidates, windows, threads, portion(report, 0.7, 1))
        estimates = headline_first(forward.blended(weights), estimates)
        if estimates[0].method == "forward" and forward.fold_of_row.any():
            # Out of bag, a forest is asked about rows whose neighbours in time it saw, and boosting is not.
            contest = replace(forward, held_out=estimates[0])
            weights = greedy_weights(contest.marks)
            estimates = [contest.unflattered(), *estimates[1:-1], in_bags.blended(weights)]

    model = _join([candidate.model for candidate in candidates], weights)
    if validation:
        estimates.insert(0, holdout(model, validation, threads=threads, progress=portion(report, 0.7, 1)))
    increases = [
        loss_increases(each.model, data, each.learner.held_out(data, each.model.seed), threads=threads)
        for each, weight in zip(candidates, weights, strict=True)
        if weight
    ]
    importances = _blend_importances(increases, weights[weights > 0])
    model = finish(model, data, estimates, importances, options=options, threads=threads)
    board = _leaderboard(plan, candidates, weights, contest, threads)
    progress(1)
    return replace(model, seed=seed, report=model.report | {"leaderboard": board.model_dump(mode="json")})


def _steps(progress: Progress, count: int) -> list[Progress]:
    return [portion(progress, index / count, (index + 1) / count) for index in range(count)]


def _train_all(
    learners: Sequence[Learner],
    data: TrainingData,
    options: Options,
    seed: int,
    threads: int | None,
    progress: Progress,
    deadline: float,
) -> list[Candidate]:
    """Those ready by the deadline. Boosting keeps its rounds so far, and a first forest always finishes."""
    candidates: list[Candidate] = []
    leaf_size = None
    for index, (learner, step) in enumerate(zip(learners, _steps(progress, len(learners)), strict=True)):
        is_boosting, started = isinstance(learner, GradientBoosting), time.monotonic()
        if index and started > deadline:
            break
        growing = _until(deadline if index or is_boosting else math.inf, step)
        with suppress(OutOfTime):
            if not is_boosting and learner.min_samples_leaf is None:
                if leaf_size is None:  # The first forest finds how noisy the table is, for the others too.
                    piloting = portion(growing, 0, 0)
                    chosen = choose_leaf_size(learner, data, seed=seed, threads=threads, progress=piloting)
                    leaf_size = chosen.min_samples_leaf
                learner = learner.model_copy(update={"min_samples_leaf": leaf_size})
            # Seeds differ, or similar learners would draw the same rows and add little to each other.
            model = learner.grow(data, seed=seed ^ index, threads=threads, progress=growing)
            seconds = time.monotonic() - started
            if is_boosting and time.monotonic() > deadline:
                n_rounds = max(len(member.trees.output) for member in model.members) // model.n_outputs
                learner = learner.model_copy(update={"max_iter": max(n_rounds, 1)})
            candidates.append(Candidate(learner, *_scored(learner, model, data, options, threads), seconds))
    return candidates


def _until(deadline: float, progress: Progress) -> Progress:
    def report(share_done: float) -> None:
        progress(share_done)
        if share_done < 1 and time.monotonic() > deadline:
            raise OutOfTime

    return report


def _scored(
    learner: Learner, model: Model, data: TrainingData, options: Options, threads: int | None
) -> tuple[Model, Estimate]:
    estimate = out_of_bag(
        model, data, learner.held_out(data, model.seed), threads=threads, progress=portion(None)
    )
    if model.classes is None or not options.calibrate:
        return model, estimate
    calibration = fit_calibration(estimate.outputs, estimate.y, estimate.weights)
    outputs = calibration.apply(estimate.outputs)
    return _with_own_calibration(model, calibration), estimate._replace(outputs=outputs)


def _contest_out_of_bag(candidates: list[Candidate], seed: int) -> Contest:
    """On the rows that every candidate scored."""
    estimates = [candidate.estimate for candidate in candidates]
    rows = reduce(np.intersect1d, (estimate.rows for estimate in estimates))
    outputs = [estimate.outputs[np.searchsorted(estimate.rows, rows)] for estimate in estimates]
    held_out = estimates[-1]._replace(rows=rows)
    return Contest(held_out, outputs, assign_folds(held_out.data, None, seed)[rows])


def _contest_forward(
    candidates: list[Candidate], windows: Splitting, threads: int | None, progress: Progress
) -> Contest:
    """On the latest periods, each answered by the candidates grown again on its past."""

    def regrow(candidate: Candidate, window: int, past: TrainingData, progress: Progress) -> Model:
        learner, model = candidate.learner, candidate.model
        members = members_voting_on_a_row(learner, past.n_units)
        again = learner.grow(past, seed=model.seed, members=members, threads=threads, progress=progress)
        return _with_own_calibration(again, model.aggregation.parts[0].calibration)

    estimates = [
        score_folds(partial(regrow, candidate), in_two_parts_or_more(windows), threads=threads, progress=step)
        for candidate, step in zip(candidates, _steps(progress, len(candidates)), strict=True)
    ]
    periods = estimates[0].fold_of_row
    assert periods is not None
    return Contest(estimates[0], [estimate.outputs for estimate in estimates], periods)


def _with_own_calibration(model: Model, calibration: Calibration | None) -> Model:
    """It goes in the model's one part, where it will stay in a blend."""
    (part,) = model.aggregation.parts
    return model.aggregating(parts=[part.model_copy(update={"calibration": calibration})])


def _join(models: list[Model], weights: Floats) -> Model:
    """One model with a part for each that has weight."""
    models = [model for model, weight in zip(models, weights, strict=True) if weight]
    weights = weights[weights > 0]
    if len(models) == 1:
        return models[0]
    firsts = np.cumsum([0, *(len(model.members) for model in models)]).tolist()
    parts, params = [], []
    for model, first, weight in zip(models, firsts, weights.tolist(), strict=False):
        parts.append(model.aggregation.parts[0].model_copy(update={"first_member": first, "weight": weight}))
        params.append({"algorithm": model.algorithm, "params": model.params, "weight": weight})
    gains = [
        model.impurity / np.maximum(model.impurity.sum(axis=1, keepdims=True), 1e-300) for model in models
    ]
    members = tuple(member for model in models for member in model.members)
    joined = replace(
        models[0],
        algorithm="auto",
        params={"averaged": params},
        members=members,
        impurity=_blend_importances(gains, weights),
    )
    return joined.aggregating(parts=parts)


def _blend_importances(tables: list[Floats], weights: Floats) -> Floats:
    """From each candidate's (members, columns), a few lines that each blend some members of them all."""
    tables = [np.nan_to_num(table) for table in tables]
    by_group = [
        [table[group % len(table) :: _IMPORTANCE_GROUPS].mean(axis=0) for group in range(_IMPORTANCE_GROUPS)]
        for table in tables
    ]
    return np.asarray(np.average(by_group, axis=0, weights=weights))


def _leaderboard(
    plan: Plan, candidates: list[Candidate], weights: Floats, contest: Contest, threads: int | None
) -> Leaderboard:
    marks, fold_of_row = contest.marks, contest.fold_of_row
    folds = [marks.only(fold_of_row == fold) for fold in np.unique(fold_of_row)]
    scores = marks.losses(marks.by_candidate)
    by_fold = np.array([fold.losses(fold.by_candidate) for fold in folds])
    standings = []
    for rank, index in enumerate(np.argsort(scores, kind="stable").tolist(), start=1):
        learner, model, estimate, seconds = candidates[index]
        rows, started = estimate.data.matrix[:_TIMED_ROWS], time.perf_counter()
        model.outputs(rows, threads)
        predict_seconds = time.perf_counter() - started
        standing = Standing(
            rank=rank,
            algorithm=learner.algorithm,
            params=learner.model_dump(mode="json"),
            score=scores[index],
            std=by_fold[:, index].std(),
            train_seconds=seconds,
            size_bytes=len(model.to_bytes(threads=threads)),
            predict_microseconds=1e6 * predict_seconds / len(rows),
            chosen=bool(weights[index]),
            weight=weights[index],
        )
        standings.append(standing)
    return Leaderboard(
        metric=plan.metric,
        method=contest.held_out.method,
        folds=len(folds),
        n_planned=len(plan.learners),
        trials=standings,
    )
