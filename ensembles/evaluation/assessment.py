"""Evaluation's entry points: from a grown model to one that is calibrated, decides, and has a report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ensembles.arrays import Floats
from ensembles.evaluation.answers import Answers
from ensembles.evaluation.audit import audit_answers, audit_training
from ensembles.evaluation.calibration import fit_calibration
from ensembles.evaluation.estimates import (
    Estimate,
    headline_first,
    holdout,
    out_of_bag,
    score_folds,
    score_rows,
    split_across,
    split_forward,
)
from ensembles.evaluation.importances import rank_columns
from ensembles.evaluation.intervals import fit_intervals
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.options import Options
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.policy import can_estimate_out_of_bag, members_voting_on_a_row
from ensembles.evaluation.ranking import rank
from ensembles.evaluation.report import EstimatedError, Metrics
from ensembles.evaluation.thresholds import ThresholdRule, choose_threshold
from ensembles.learners import Learner
from ensembles.learners.budget import first_within_budget
from ensembles.model import Model
from ensembles.model.aggregation import by_class
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

# Trains the same kind of model on some of the rows.
Retrain = Callable[[TrainingData, Progress], Model]


def evaluate(
    learner: Learner,
    model: Model,
    data: TrainingData,
    *,
    folds: int | None = None,
    validation: TrainingData | None = None,
    positive_class: Any = None,
    threshold: ThresholdRule | dict[str, float] | None = None,
    calibrate: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
    increases: Floats | None = None,
) -> Model:
    """The model that `learner` grew from `data`, with its calibration, threshold, intervals and report.

    Rows are scored out of bag, or cross-validated if `folds` is given or the learner leaves too few out.
    `increases` are the members' `loss_increases` out of bag, if shards have measured them already.
    """
    options = Options(validation, positive_class, threshold, calibrate)
    options.check(data.target)
    learner = learner.settled_for(data)
    share = 0.5 if data.times is not None and validation is None else 1.0
    estimates, increases = estimate_within(
        learner, model, data, folds, increases, threads=threads, progress=portion(progress, 0, share)
    )

    def retrain(rows: TrainingData, progress: Progress) -> Model:
        members = None
        if estimates[0].method == "out_of_bag" and learner.can_shard:
            members = members_voting_on_a_row(learner, data.n_units)
        return learner.grow(rows, seed=model.seed, members=members, threads=threads, progress=progress)

    rest = portion(progress, share, 1)
    return assess(
        model, data, estimates, increases, retrain=retrain, options=options, threads=threads, progress=rest
    )


def held_out_estimate(
    learner: Learner,
    model: Model,
    data: TrainingData,
    *,
    threads: int | None,
    progress: Progress | None = None,
) -> Estimate | None:
    """The out-of-bag estimate, if the learner's members leave enough rows out."""
    if not can_estimate_out_of_bag(learner, data.n_units):
        return None
    held_out = learner.held_out(data, model.seed)
    estimate = out_of_bag(model, data, held_out, threads=threads, progress=portion(progress))
    return estimate if len(estimate.rows) else None  # A small table can be whole in every member's sample.


def estimate_within(
    learner: Learner,
    model: Model,
    data: TrainingData,
    folds: int | None = None,
    increases: Floats | None = None,
    *,
    threads: int | None,
    progress: Progress,
) -> tuple[list[Estimate], Floats]:
    """The estimates that hold rows out from among the rest, and `loss_increases` for the first."""
    voting = 0.3 if folds is None and can_estimate_out_of_bag(learner, data.n_units) else 0.0
    in_bags = held_out_estimate(learner, model, data, threads=threads, progress=portion(progress, 0, voting))
    rest = portion(progress, voting, 1)
    if in_bags and folds is None:
        if increases is None:
            held_out = learner.held_out(data, model.seed)
            increases = loss_increases(model, data, held_out, threads=threads, progress=rest)
        return [in_bags], increases

    def train(fold: int, rows: TrainingData, progress: Progress) -> Model:
        return learner.grow(rows, seed=model.seed, threads=threads, progress=progress)

    by_fold: list[Floats] = []
    splitting = split_across(data, folds, model.seed)
    in_folds = score_folds(train, splitting, threads=threads, progress=rest, increases=by_fold)
    return [in_folds, in_bags] if in_bags else [in_folds], np.concatenate(by_fold)


def assess(
    model: Model,
    data: TrainingData,
    estimates: Sequence[Estimate],
    increases: Floats,
    *,
    retrain: Retrain,
    options: Options,
    threads: int | None,
    progress: Progress,
) -> Model:
    """Add an estimate from the validation rows, or forward in time, to those made. Then `finish`."""
    if validation := options.new_validation_rows(data):
        estimates = [holdout(model, validation, threads=threads, progress=progress), *estimates]
    elif windows := split_forward(data):
        forward = score_folds(
            lambda window, rows, step: retrain(rows, step), windows, threads=threads, progress=progress
        )
        estimates = headline_first(forward, estimates)
    progress(1)
    return finish(model, data, estimates, increases, options=options, threads=threads)


def finish(
    model: Model,
    data: TrainingData,
    estimates: Sequence[Estimate],
    increases: Floats,
    *,
    options: Options,
    threads: int | None,
) -> Model:
    """Fit the calibration, threshold or intervals to the first of the estimates, and write the report."""
    headline, warnings = estimates[0], list(data.warnings)
    if model.classes is not None:
        model = calibrated(model, headline) if options.calibrate else model.aggregating(calibration=None)
        model, doubts = _with_decision(model, headline, options)
        warnings += doubts

    answers = [estimate.answers(model) for estimate in estimates]
    # Of the estimates that score every row of the training table, out of bag describes the model itself.
    methods = [estimate.method for estimate in estimates]
    within = methods.index("out_of_bag" if "out_of_bag" in methods else "cross_validation")
    importances = rank_columns(model, increases)
    most_used = [entry["feature"] for entry in importances["impurity"]]
    if headline.method == "holdout":
        warnings += headline.data.warnings
    warnings += audit_training(estimates[within], answers[within], most_used)
    warnings += audit_answers(headline, answers[0])

    metrics = measure(headline, answers[0], model.aggregation.decision, threads=threads).model_copy(
        update={
            "estimates": [
                EstimatedError(method=each.method, description=each.description, error=own.mean(own.losses))
                for each, own in zip(estimates, answers, strict=True)
            ],
            "time_column": data.time_guess and data.time_guess.column,
            "group_column": data.group_guess and data.group_guess.column,
            "warnings": warnings,
        }
    )
    report = {"metrics": metrics.model_dump(mode="json"), "importances": importances}
    model = replace(model, report=report, held_out=answers[within].outputs)
    if model.classes is not None:
        return first_within_budget(_with_ever_fewer_charts(model))
    is_never_negative = bool(min(data.y.min(), headline.y.min()) >= 0)
    return first_within_budget(
        fit_intervals(model, headline, is_never_negative=is_never_negative, varying=varying, threads=threads)
        for varying in (True, False)
    )


def _with_ever_fewer_charts(model: Model) -> Iterator[Model]:
    """For a model whose file must fit a budget."""
    yield model
    metrics = model.report["metrics"]
    coarse = metrics | {"thresholds": metrics["thresholds"] and metrics["thresholds"][4::5]}
    for leaner in (coarse, coarse | {"lift": None, "reliability": None, "curve": []}):
        yield replace(model, report=model.report | {"metrics": leaner})


def calibrated(model: Model, estimate: Estimate) -> Model:
    # Classes' shares in the latest periods are no guide to the next, and the model has now seen them.
    offsets = estimate.method != "forward"
    calibration = fit_calibration(estimate.outputs, estimate.y, estimate.weights, offsets=offsets)
    return model.aggregating(calibration=calibration)


def _with_decision(model: Model, estimate: Estimate, options: Options) -> tuple[Model, list[str]]:
    """Also returns a warning if the threshold's rule could not be met."""
    decision, warning = model.aggregation.decision, None
    if (positive := options.positive_index(model.target)) is not None:
        decision = decision.model_copy(update={"positive": positive})
    threshold = None
    if (rule := options.threshold_rule) is not None:
        answers, positive = estimate.answers(model), decision.positive_or_second
        ranking = rank(by_class(answers.outputs)[:, positive], answers.y == positive, answers.weights)
        threshold, warning = choose_threshold(rule, ranking, float(answers.weights.mean()))
    model = model.aggregating(decision=decision.model_copy(update={"threshold": threshold}))
    return model, [warning] if warning else []


def evaluate_on(
    model: Model,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Metrics:
    """The model's metrics on other rows. A label that it never saw counts as an error."""
    data = TrainingData.encoded_for(model.schema, model.target, X, y, weights)
    return evaluate_rows(model, data, threads=threads, progress=progress)


def evaluate_rows(
    model: Model, data: TrainingData, *, threads: int | None = None, progress: Progress | None = None
) -> Metrics:
    """`evaluate_on` for rows that are encoded already."""
    estimate = score_rows(model, data, threads=threads, progress=progress)
    return report_on(model, estimate, estimate.answers(model), threads)


def report_on(model: Model, estimate: Estimate, answers: Answers, threads: int | None) -> Metrics:
    """The metrics and warnings of a model's only estimate."""
    metrics = measure(estimate, answers, model.aggregation.decision, threads=threads)
    listed = EstimatedError(method=metrics.method, description=metrics.description, error=metrics.error)
    warnings = [*estimate.data.warnings, *audit_answers(estimate, answers)]
    return metrics.model_copy(update={"estimates": [listed], "warnings": warnings})
