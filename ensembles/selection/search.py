"""Runs a plan's trials, trains the winner, and estimates its error without the luck that made it win."""

import itertools
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import JsonValue

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.evaluation.assessment import assess, estimate_within, finish, held_out_estimate
from ensembles.evaluation.estimates import Splitting, score_folds
from ensembles.evaluation.options import Options
from ensembles.evaluation.report import Method, Section
from ensembles.learners import Learner
from ensembles.learners.budget import first_within_budget
from ensembles.model import Model, merge
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData
from ensembles.selection.trials import HIGHER_IS_BETTER, Metric, Plan, Trial, run_trials, split_for_trials

# Averaging helps among trials whose scores are this close to the best; a worse one drags it down.
NEAR_BEST = 0.1


class Standing(Section):
    rank: int
    algorithm: str
    params: dict[str, JsonValue]
    score: float
    """The mean over folds. The best scores hold some luck; the model's own metrics do not."""
    std: float
    """The spread across folds."""
    train_seconds: float
    """For one fold's model, as is `size_bytes`."""
    size_bytes: int
    predict_microseconds: float
    """For each row of a batch."""
    chosen: bool


class Leaderboard(Section):
    metric: Metric
    method: Method = "cross_validation"
    """How rows were held out: across the table, forward in time, or in a validation dataset."""
    folds: int
    n_planned: int
    """More than the trials listed if the time budget ran out."""
    trials: list[Standing]


def search(
    plan: Plan,
    data: TrainingData,
    *,
    seed: int,
    options: Options | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Every trial in this process, then `conclude`."""
    classes = None if data.target.classes is None else data.target.classes.tolist()
    plan.check(task=data.target.task, n_features=data.matrix.shape[1], classes=classes)
    options = options or Options()
    options.check(data.target)
    started_at, share = time.time(), plan.trials_share
    splitting = split_for_trials(plan, data, options, seed=seed, threads=threads)
    trials: list[Trial] = []
    done, width = 0, share / len(plan.learners)
    for indices in plan.rounds(data.matrix.size):
        step = portion(progress, done * width, (done + len(indices)) * width)
        trials += run_trials(
            plan,
            indices,
            splitting,
            options,
            seed=seed,
            started_at=started_at,
            threads=threads,
            progress=step,
        )
        done += len(indices)
    rest = portion(progress, share, 1)
    return conclude(plan, trials, splitting, options, seed=seed, threads=threads, progress=rest)


def conclude(
    plan: Plan,
    trials: Sequence[Trial],
    splitting: Splitting,
    options: Options,
    *,
    seed: int,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """The winner, trained on all rows, with its report and the leaderboard.

    The winner's own score is the best of many noisy ones. So the report judges the act of choosing
    instead: each fold is scored by the trial that won on the other folds.
    """
    data, is_across = splitting.training, splitting.method == "cross_validation"
    if not is_across:
        plan = replace(plan, max_averaged=1)

    def winners(ignored_fold: int | None) -> list[Learner]:
        return [plan.learners[trial.index] for trial in _choose(plan, trials, ignored_fold)]

    def train(fold: int | None, rows: TrainingData, progress: Progress) -> Model:
        return _grow_average(winners(fold), rows, seed, threads, progress)

    leaderboard = _leaderboard(plan, trials, splitting.method)
    by_fold: list[Floats] = []
    judged = score_folds(
        train,
        splitting,
        threads=threads,
        progress=portion(progress, 0, 0.7),
        increases=by_fold if is_across else None,
    ).noting(
        f"Each part of the rows is scored by the choice that the others make among {len(trials)} trials."
    )
    model = train(None, data, portion(progress, 0.7, 0.9))
    (winner, *averaged), rest = winners(None), portion(progress, 0.9, 1)
    if is_across:
        in_bags = None if averaged else held_out_estimate(winner, model, data, threads=threads)
        estimates = [judged, in_bags] if in_bags else [judged]
        model = assess(
            model,
            data,
            estimates,
            np.concatenate(by_fold),
            retrain=partial(train, None),
            options=options,
            threads=threads,
            progress=rest,
        )
    else:
        within, increases = estimate_within(winner, model, data, threads=threads, progress=rest)
        model = finish(model, data, [judged, *within], increases, options=options, threads=threads)
    board = leaderboard.model_dump(mode="json")
    boards = (
        board | {"trials": board["trials"][: len(trials) >> half]} for half in range(len(trials).bit_length())
    )
    return first_within_budget(replace(model, report=model.report | {"leaderboard": each}) for each in boards)


def _scores(trial: Trial, ignored_fold: int | None = None) -> list[float]:
    return [
        score for fold, score in enumerate(trial.fold_scores) if score is not None and fold != ignored_fold
    ]


def _best_first(plan: Plan, trials: Sequence[Trial], ignored_fold: int | None = None) -> list[Trial]:
    """Ties go to the smaller model. Timings never decide, so one seed gives one winner."""
    sign = -1 if plan.metric in HIGHER_IS_BETTER else 1
    return sorted(
        trials, key=lambda trial: (sign * sum(_scores(trial, ignored_fold)), trial.size_bytes, trial.index)
    )


def _choose(plan: Plan, trials: Sequence[Trial], ignored_fold: int | None = None) -> list[Trial]:
    best, *others = _best_first(plan, trials, ignored_fold)[: plan.max_averaged]
    best_total = sum(_scores(best, ignored_fold))
    gaps = [abs(sum(_scores(other, ignored_fold)) - best_total) for other in others]
    return [
        best,
        *(other for other, gap in zip(others, gaps, strict=True) if gap <= NEAR_BEST * abs(best_total)),
    ]


def _leaderboard(plan: Plan, trials: Sequence[Trial], method: Method) -> Leaderboard:
    if not _scores(trials[0]):
        raise InputError(
            f"No fold has enough distinct targets to compute {plan.metric}.", field="search.metric"
        )
    n_chosen = len(_choose(plan, trials))
    standings = [
        Standing(
            rank=rank,
            algorithm=plan.learners[trial.index].algorithm,
            params=plan.learners[trial.index].model_dump(mode="json"),
            score=statistics.fmean(_scores(trial)),
            std=statistics.pstdev(_scores(trial)),
            chosen=rank <= n_chosen,
            **trial.model_dump(exclude={"index", "fold_scores"}),
        )
        for rank, trial in enumerate(_best_first(plan, trials), start=1)
    ]
    return Leaderboard(
        metric=plan.metric,
        method=method,
        folds=len(trials[0].fold_scores),
        n_planned=len(plan.learners),
        trials=standings,
    )


def _grow_average(
    learners: Sequence[Learner], data: TrainingData, seed: int, threads: int | None, progress: Progress
) -> Model:
    width = 1 / len(learners)
    models = [
        # Seeds differ, or similar learners would draw the same rows and add little to each other.
        learner.grow(
            data,
            seed=seed ^ index,
            threads=threads,
            progress=portion(progress, index * width, (index + 1) * width),
        )
        for index, learner in enumerate(learners)
    ]
    if len(models) == 1:
        return models[0]
    merged = merge(models)
    # Members take turns, so that the first few are a small copy of the whole, as the error curve assumes.
    turns = itertools.chain.from_iterable(np.linspace(0, 1, len(model.members)) for model in models)
    order = np.argsort(list(turns), kind="stable")
    return replace(
        merged,
        algorithm="auto",
        params={"averaged": [{"algorithm": model.algorithm, "params": model.params} for model in models]},
        members=tuple(merged.members[index] for index in order),
        impurity=merged.impurity[order],
    )
