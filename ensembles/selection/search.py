"""Runs a plan's trials, trains the winner, and estimates its error without the luck that made it win."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.evaluation.assessment import assess, estimate_within, finish, held_out_estimate
from ensembles.evaluation.estimates import Splitting, score_folds
from ensembles.evaluation.options import Options
from ensembles.evaluation.report import Method
from ensembles.learners import Learner
from ensembles.learners.budget import first_within_budget
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData
from ensembles.selection.blending import blend
from ensembles.selection.leaderboard import Leaderboard, Standing
from ensembles.selection.trials import HIGHER_IS_BETTER, Plan, Trial, run_trials, split_for_trials


def search(
    plan: Plan,
    data: TrainingData,
    *,
    seed: int,
    options: Options | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Every trial in this process, then `conclude`; or for a plan that blends, the blend."""
    classes = None if data.target.classes is None else data.target.classes.tolist()
    plan.check(task=data.target.task, n_features=data.matrix.shape[1], classes=classes)
    options = options or Options()
    options.check(data.target)
    plan = plan.about(options.positive_class)
    if plan.blends:
        return blend(plan, data, options, seed=seed, threads=threads, progress=portion(progress))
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

    def winner_without(ignored_fold: int | None) -> Learner:
        if not _scores(trials[0], ignored_fold):  # No other fold has a score to choose by.
            ignored_fold = None
        return plan.learners[_best_first(plan, trials, ignored_fold)[0].index].settled_for(data)

    def train(fold: int | None, rows: TrainingData, progress: Progress) -> Model:
        return winner_without(fold).grow(rows, seed=seed, threads=threads, progress=progress)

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
    winner, rest = winner_without(None), portion(progress, 0.9, 1)
    if is_across:
        in_bags = held_out_estimate(winner, model, data, threads=threads)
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


def _leaderboard(plan: Plan, trials: Sequence[Trial], method: Method) -> Leaderboard:
    if not _scores(trials[0]):
        raise InputError(
            f"No fold has enough distinct targets to compute {plan.metric}.", field="search.metric"
        )
    standings = [
        Standing(
            rank=rank,
            algorithm=plan.learners[trial.index].algorithm,
            params=plan.learners[trial.index].model_dump(mode="json"),
            score=statistics.fmean(_scores(trial)),
            std=statistics.pstdev(_scores(trial)),
            chosen=rank == 1,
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
