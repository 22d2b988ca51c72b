"""Turns held-out answers into metrics."""

from typing import Any

import numpy as np

from ensembles.arrays import Floats
from ensembles.evaluation.answers import Answers, commonest_classes, losses, tracked_classes
from ensembles.evaluation.estimates import Estimate
from ensembles.evaluation.ranking import precision_and_recall, rank, roc_curve, threshold_scores
from ensembles.evaluation.report import ClassScore, Confusion, Label, Metrics, Scatter
from ensembles.evaluation.tally import row_weights
from ensembles.schema import TrainingData

MAX_LISTED_CLASSES = 100
MAX_SCATTER_POINTS = 300
# A forest can give the true class a probability of exactly 0. This is scikit-learn's floor too.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def measure(estimate: Estimate, data: TrainingData, *, ranking: bool = True) -> Metrics:
    """Without `ranking`, the metrics that must sort the rows are left out."""
    answers, n_classes = estimate.answers, data.target.n_classes
    y, weights = data.y[answers.rows], row_weights(data)[answers.rows]
    error = float(np.average(losses(answers.predicted, y, n_classes), weights=weights))
    baseline_error = float(np.average(baseline_losses(y, weights, n_classes), weights=weights))
    if data.target.classes is None:
        details = _regression_details(answers, y, weights, error, baseline_error)
    else:
        labels = data.target.classes.tolist()
        details = {
            "accuracy": 1 - error,
            "log_loss": -np.average(
                np.log(answers.probability_of_truth.clip(LEAST_PROBABILITY)), weights=weights
            ),
            "brier_score": np.average(answers.squared_error, weights=weights),
            "n_classes": n_classes,
            **_class_details(answers, y, weights, labels),
        }
        if ranking:
            tracked = tracked_classes(data.y, n_classes).tolist()
            details |= _ranking_details(answers, y, weights, labels, tracked)
    return Metrics(
        method=estimate.method,
        description=estimate.description,
        task=data.target.task,
        error=error,
        baseline_error=baseline_error,
        coverage=len(y) / data.n_rows,
        n_rows=len(y),
        fold_errors=estimate.fold_errors,
        curve=estimate.curve,
        **details,
    )


def baseline_losses(y: Floats, weights: Floats, n_classes: int) -> Floats:
    """The losses of the best constant answer."""
    if n_classes:
        answer = np.bincount(y.astype(np.int64) + 1, weights).argmax() - 1.0
    else:
        answer = y[0] + np.average(y - y[0], weights=weights)
    return losses(np.full(len(y), answer), y, n_classes)


def _regression_details(
    answers: Answers, y: Floats, weights: Floats, error: float, baseline_error: float
) -> dict[str, Any]:
    shown = np.random.default_rng(0).choice(len(y), min(len(y), MAX_SCATTER_POINTS), replace=False)
    return {
        "rmse": np.sqrt(error),
        "mae": np.average(np.abs(answers.predicted - y), weights=weights),
        "r2": 1 - error / baseline_error if baseline_error else None,
        "scatter": Scatter(actual=y[shown].tolist(), predicted=answers.predicted[shown].tolist()),
    }


def _class_details(answers: Answers, y: Floats, weights: Floats, labels: list[Label]) -> dict[str, Any]:
    n_classes = len(labels)
    # A label that the model does not know is counted in a last slot, which is never reported.
    actual = np.where(y < 0, n_classes, y).astype(np.int64)
    predicted = answers.predicted.astype(np.int64)
    support = np.bincount(actual, minlength=n_classes)
    actual_weight = np.bincount(actual, weights, n_classes)[:n_classes]
    predicted_weight = np.bincount(predicted, weights, n_classes)
    hit_weight = np.bincount(predicted, weights * (predicted == actual), n_classes)
    present = actual_weight > 0

    listed = commonest_classes(y, n_classes, MAX_LISTED_CLASSES)
    side = len(listed) + 1
    position = np.full(n_classes + 1, side - 1)
    position[listed] = np.arange(len(listed))
    counts = np.bincount(position[actual] * side + position[predicted], minlength=side * side)
    return {
        "balanced_accuracy": np.mean(hit_weight[present] / actual_weight[present]) if present.any() else 0.0,
        "per_class": [
            ClassScore(
                label=labels[index],
                support=support[index],
                **precision_and_recall(hit_weight[index], predicted_weight[index], actual_weight[index]),
            )
            for index in listed
        ],
        "confusion": Confusion(
            labels=[labels[index] for index in listed], counts=counts.reshape(side, side)[:-1, :-1].tolist()
        ),
    }


def _ranking_details(
    answers: Answers, y: Floats, weights: Floats, labels: list[Label], tracked: list[int]
) -> dict[str, Any]:
    is_binary = len(labels) == 2
    curves, thresholds = [], None
    for index, probability in zip(tracked, answers.tracked.T, strict=True):
        ranking = rank(np.ascontiguousarray(probability), y == index, weights)
        if curve := roc_curve(ranking, labels[index], max_points=101 if is_binary else 31):
            curves.append(curve)
        if is_binary:
            thresholds = threshold_scores(ranking)
    auc = np.mean([curve.auc for curve in curves]) if curves else None
    return {"auc": auc, "roc": curves, "thresholds": thresholds}
