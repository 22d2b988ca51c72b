"""Writes a model's report: metrics, importances, the audit and the calibration of its intervals."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.evaluation.audit import audit_answers, audit_table
from ensembles.evaluation.estimates import Estimate, cross_validate, out_of_bag, score_rows
from ensembles.evaluation.importances import rank_columns
from ensembles.evaluation.intervals import calibrate
from ensembles.evaluation.metrics import measure
from ensembles.evaluation.out_of_bag import Returns
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.report import Metrics
from ensembles.evaluation.shards import Measured
from ensembles.folds import assign_folds
from ensembles.learners import Learner, RandomForest
from ensembles.learners.budget import first_within_budget
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData
from ensembles.schema.target import one_column
from ensembles.schema.training_data import read_weights
from ensembles.selection.policy import can_estimate_out_of_bag

NOISE_TREES = 12
MAX_NOISE_LEAVES = 100


def evaluate(
    learner: Learner,
    model: Model,
    data: TrainingData,
    *,
    folds: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    measured: Measured | None = None,
) -> Model:
    """The model that `learner` grew from `data`, with its report.

    The estimate is out of bag, unless `folds` is given or the learner leaves too few rows out.
    What shards have `measured` is not computed again.
    """
    if folds is None and can_estimate_out_of_bag(learner, data.n_units):
        held_out = learner.held_out(data, model.seed)
        # A small table can end up whole in every member's sample.
        if any(len(held_out(member)) for member in range(len(model.members))):
            increases, returns = measured or (None, Returns({}, {}))
            estimate = out_of_bag(
                model, data, held_out, returns=returns, threads=threads, progress=portion(progress, 0, 0.3)
            )
            if increases is None:
                rest = portion(progress, 0.3, 1)
                increases = loss_increases(model, data, held_out, threads=threads, progress=rest)
            return attach_report(model, data, estimate, increases, threads)

    def train(fold: int, rows: TrainingData, progress: Progress) -> Model:
        return learner.grow(rows, seed=model.seed, threads=threads, progress=progress)

    fold_of_row = assign_folds(data, folds, model.seed)
    estimate, increases = cross_validate(
        train, data, fold_of_row, threads=threads, progress=portion(progress)
    )
    return attach_report(model, data, estimate, increases, threads)


def attach_report(
    model: Model, data: TrainingData, estimate: Estimate, increases: Floats, threads: int | None
) -> Model:
    importances = rank_columns(model, increases)
    most_used = [entry["feature"] for entry in importances["impurity"]]
    metrics = measure(estimate, data)
    warnings = audit_table(data, estimate.answers, most_used) + audit_answers(data, estimate.answers, metrics)
    report = {
        "metrics": metrics.model_copy(update={"warnings": warnings}).model_dump(mode="json"),
        "importances": importances,
    }
    model = replace(model, report=report)
    if model.classes is not None:
        return first_within_budget([model])

    def grow_noise(residuals: TrainingData) -> Model:
        # Residuals are noisy, so leaves are large; and a model chosen for being small stays small.
        n_leaves = np.clip(model.n_nodes // (20 * NOISE_TREES), 4, MAX_NOISE_LEAVES)
        leaf_size = max(15, int(residuals.n_rows // (2 * n_leaves)))
        learner = RandomForest(n_estimators=NOISE_TREES, min_samples_leaf=leaf_size, max_features=0.5)
        return learner.grow(residuals, seed=model.seed, threads=threads)

    # Without a noise forest, every interval has one width.
    return first_within_budget(calibrate(model, data, estimate.answers, grow) for grow in (grow_noise, None))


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
    data, warnings = _encode_labelled(model, X, y, weights)
    estimate = score_rows(model, data, threads=threads, progress=progress)
    metrics = measure(estimate, data)
    return metrics.model_copy(update={"warnings": warnings + audit_answers(data, estimate.answers, metrics)})


def _encode_labelled(model: Model, X: Any, y: Any, weights: Any) -> tuple[TrainingData, list[str]]:
    matrix, warnings = model.schema.encode(X)
    truth = model.target.encode(y)
    weights = np.ones(len(truth)) if weights is None else read_weights(one_column(weights, "weights"))
    if not len(matrix) == len(truth) == len(weights):
        raise InputError("There must be one target, and one weight, for each row.", field="y")

    kept = np.flatnonzero(~np.isnan(truth) & (weights > 0))
    n_unknown = 0 if model.classes is None else np.count_nonzero(truth[kept] < 0)
    if n_unknown == len(kept):
        message = f"No row can be scored: every {model.target.name!r} is blank, unknown or of no weight."
        raise InputError(message, field=model.target.name)
    data = TrainingData(model.schema, model.target, matrix, truth, weights, groups=None, dropped={})
    if len(kept) < len(truth):
        data = data.take(kept)
        warnings.append(f"Rows with a blank target or no weight were not scored: {len(truth) - len(kept):,}.")
    if n_unknown:
        warnings.append(f"Rows with a label that the model never saw count as errors: {n_unknown:,}.")
    return data, warnings
