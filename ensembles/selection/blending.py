"""Trains each of a plan's learners once, and makes one model of them, weighed by their out-of-bag answers."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.evaluation.assessment import assess
from ensembles.evaluation.calibration import fit_calibration
from ensembles.evaluation.estimates import Estimate, out_of_bag, score_folds, split_across
from ensembles.evaluation.options import Options
from ensembles.evaluation.permutation import loss_increases
from ensembles.folds import assign_folds
from ensembles.learners import GradientBoosting, Learner
from ensembles.model import Model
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


def blend(
    plan: Plan, data: TrainingData, options: Options, *, seed: int, threads: int | None, progress: Progress
) -> Model:
    """The blend, with its report and its leaderboard."""
    later = _SCORING + (_VALIDATING_FORWARD if data.times is not None else 0) + (plan.folds or 0)
    training, report = portion(progress, 0, 1 / (1 + later)), portion(progress, 1 / (1 + later), 1)
    deadline = time.monotonic() + (plan.max_seconds or math.inf) / (1 + later)
    candidates = _train_all(plan.learners, data, options, seed, threads, training, deadline)
    rows, outputs, marks = _held_out_answers(candidates, data)
    weights, fold_of_row = greedy_weights(marks), assign_folds(data, None, seed)[rows]
    chosen = [candidate for candidate, weight in zip(candidates, weights, strict=True) if weight]
    shares = weights[weights > 0]

    def blend_fold(fold: int, seen: TrainingData, progress: Progress) -> Model:
        learners = [candidate.learner for candidate in candidates]
        again = _train_all(learners, seen, options, seed, threads, progress, math.inf)
        return _join(
            [candidate.model for candidate in again], greedy_weights(_held_out_answers(again, seen)[2])
        )

    def retrain(seen: TrainingData, progress: Progress) -> Model:
        steps = _steps(progress, len(chosen))
        return _join(
            [_regrow(each, seen, threads, step) for each, step in zip(chosen, steps, strict=True)], shares
        )

    in_bags = candidates[-1].estimate._replace(
        rows=rows, outputs=blend_unflattered(outputs, marks, fold_of_row), curve=[]
    )
    estimates = [in_bags.noting("Each fifth of the rows is blended with the weights that the others chose.")]
    if plan.folds:
        splitting = split_across(data, plan.folds, seed)
        estimates.insert(
            0, score_folds(blend_fold, splitting, threads=threads, progress=portion(report, 0, 0.7))
        )
    increases = [
        loss_increases(each.model, data, each.learner.held_out(data, each.model.seed), threads=threads)
        for each in chosen
    ]
    model = assess(
        _join([candidate.model for candidate in candidates], weights),
        data,
        estimates,
        _blend_importances(increases, shares),
        retrain=retrain,
        options=options,
        threads=threads,
        progress=portion(report, 0.7, 1),
    )
    board = _leaderboard(plan, candidates, weights, marks, fold_of_row, threads)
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
                # The first forest finds how noisy the table is, and the others go by that.
                leaf_size = (
                    leaf_size
                    or choose_leaf_size(
                        learner, data, seed=seed, threads=threads, progress=portion(growing, 0, 0)
                    ).min_samples_leaf
                )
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
    part = model.aggregation.parts[0].model_copy(update={"calibration": calibration})
    return model.aggregating(parts=[part]), estimate._replace(outputs=calibration.apply(estimate.outputs))


def _held_out_answers(candidates: list[Candidate], data: TrainingData) -> tuple[Offsets, list[Floats], Marks]:
    """The rows that every candidate scored, and their outputs and marks on those."""
    estimates = [candidate.estimate for candidate in candidates]
    rows = reduce(np.intersect1d, (estimate.rows for estimate in estimates))
    outputs = [estimate.outputs[np.searchsorted(estimate.rows, rows)] for estimate in estimates]
    marks = Marks.of(
        outputs, data.y[rows], data.relative_weights[rows], is_regression=not data.target.n_classes
    )
    return rows, outputs, marks


def _regrow(candidate: Candidate, data: TrainingData, threads: int | None, progress: Progress) -> Model:
    """The candidate on other rows, with as many members as vote on a row out of bag."""
    learner, model = candidate.learner, candidate.model
    members = range(max(round(learner.n_members * learner.sampling.held_out_share(data.n_units)), 1))
    again = learner.grow(data, seed=model.seed, members=members, threads=threads, progress=progress)
    calibration = model.aggregation.parts[0].calibration
    return again.aggregating(
        parts=[again.aggregation.parts[0].model_copy(update={"calibration": calibration})]
    )


def _join(models: list[Model], weights: Floats) -> Model:
    """One model with a part for each that has weight."""
    models, weights = (
        [model for model, weight in zip(models, weights, strict=True) if weight],
        weights[weights > 0],
    )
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
    plan: Plan,
    candidates: list[Candidate],
    weights: Floats,
    marks: Marks,
    fold_of_row: Offsets,
    threads: int | None,
) -> Leaderboard:
    folds = [marks.only(fold_of_row == fold) for fold in np.unique(fold_of_row)]
    scores, by_fold = (
        marks.losses(marks.by_candidate),
        np.array([fold.losses(fold.by_candidate) for fold in folds]),
    )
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
        method="out_of_bag",
        folds=len(folds),
        n_planned=len(plan.learners),
        trials=standings,
    )
