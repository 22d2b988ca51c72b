"""Turns held-out answers into metrics."""

from typing import Any

import numpy as np

from ensembles.arrays import Flags, Floats, Offsets
from ensembles.evaluation.answers import Answers, losses, probability_of_truth, squared_errors
from ensembles.evaluation.estimates import Estimate
from ensembles.evaluation.ranking import (
    average_precision,
    lift_curve,
    precision_and_recall,
    rank,
    roc_curve,
    threshold_scores,
)
from ensembles.evaluation.report import ClassScore, Confusion, Label, Metrics, Reliability, Roc, Scatter
from ensembles.model.aggregation import Decision, by_class
from ensembles.parallel import map_in_order

MAX_LISTED_CLASSES = 100
MAX_RANKED_CLASSES = 30
MAX_SCATTER_POINTS = 300
RELIABILITY_EDGES = np.array([0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98, 0.99])
# A forest that is not calibrated can give the true class exactly 0. This is scikit-learn's floor too.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def measure(
    estimate: Estimate, answers: Answers, decision: Decision, *, ranking: bool = True, threads: int | None = 1
) -> Metrics:
    """`answers` are the estimate's, as served. Without `ranking`, metrics that sort the rows are left out."""
    target, loss = estimate.data.target, answers.losses
    error, baseline_error = answers.mean(loss), error_of_baseline(answers)
    if target.classes is None:
        details = _regression_details(answers, error, baseline_error)
    else:
        labels = target.classes.tolist()
        details = {"accuracy": 1 - error, "n_classes": len(labels)}
        details |= _probability_details(answers) | _class_details(answers, labels)
        if ranking and len(labels) == 2:
            details |= _two_class_details(answers, labels, decision)
        elif ranking:
            details |= _many_class_details(answers, labels, threads)
    if (folds := estimate.fold_of_row) is not None:
        totals, weights = np.bincount(folds, answers.weights * loss), np.bincount(folds, answers.weights)
        details["fold_errors"] = (totals[weights > 0] / weights[weights > 0]).tolist()
    return Metrics(
        method=estimate.method,
        description=estimate.description,
        task=target.task,
        error=error,
        baseline_error=baseline_error,
        coverage=len(loss) / estimate.data.n_rows,
        n_rows=len(loss),
        curve=estimate.curve,
        **details,
    )


def log_losses(answers: Answers) -> Floats:
    """Each row's part in the log loss."""
    by_row: Floats = -np.log(probability_of_truth(answers.outputs, answers.y).clip(LEAST_PROBABILITY))
    return by_row


def error_of_baseline(answers: Answers) -> float:
    baseline = best_constant(answers.y, answers.weights, answers.n_classes)
    return answers.mean(losses(np.full(len(answers.y), baseline), answers.y, answers.n_classes))


def best_constant(y: Floats, weights: Floats, n_classes: int) -> float:
    """The commonest class, or the mean."""
    if n_classes:
        return float(np.bincount(y.astype(np.int64) + 1, weights).argmax() - 1)
    return float(y[0] + np.average(y - y[0], weights=weights))


def _regression_details(answers: Answers, error: float, baseline_error: float) -> dict[str, Any]:
    y = answers.y
    shown = np.random.default_rng(0).choice(len(y), min(len(y), MAX_SCATTER_POINTS), replace=False)
    return {
        "rmse": np.sqrt(error),
        "mae": answers.mean(np.abs(answers.predicted - y)),
        "r2": 1 - error / baseline_error if baseline_error else None,
        "scatter": Scatter(actual=y[shown].tolist(), predicted=answers.predicted[shown].tolist()),
    }


def _probability_details(answers: Answers) -> dict[str, Any]:
    totals = np.bincount(answers.y.astype(np.int64) + 1, answers.weights)
    shares = totals[totals > 0] / totals.sum()
    return {
        "log_loss": answers.mean(log_losses(answers)),
        "baseline_log_loss": -(shares * np.log(shares)).sum(),
        "brier_score": answers.mean(squared_errors(answers.outputs, answers.y, answers.n_classes)),
    }


def _commonest_classes(y: Floats, n_classes: int, limit: int) -> Offsets:
    """In class order. A label that the model does not know, coded -1, is left out."""
    counts = np.bincount(y[y >= 0].astype(np.int64), minlength=n_classes)
    return np.sort(np.argsort(-counts, kind="stable")[:limit])


def _class_details(answers: Answers, labels: list[Label]) -> dict[str, Any]:
    y, weights, n_classes = answers.y, answers.weights, len(labels)
    # A label that the model does not know is counted in a last slot, which is never reported.
    actual = np.where(y < 0, n_classes, y).astype(np.int64)
    predicted = answers.predicted.astype(np.int64)
    support = np.bincount(actual, minlength=n_classes)
    actual_weight = np.bincount(actual, weights, n_classes)[:n_classes]
    predicted_weight = np.bincount(predicted, weights, n_classes)
    hit_weight = np.bincount(predicted, weights * (predicted == actual), n_classes)
    present = actual_weight > 0

    listed = _commonest_classes(y, n_classes, MAX_LISTED_CLASSES)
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


def _two_class_details(answers: Answers, labels: list[Label], decision: Decision) -> dict[str, Any]:
    positive = decision.positive_or_second
    probability = np.ascontiguousarray(by_class(answers.outputs)[:, positive])
    ranking = rank(probability, answers.y == positive, answers.weights)
    curve = roc_curve(ranking, labels[positive], max_points=101)
    class_weights = decision.class_weights or (1, 1)
    by_weights = class_weights[1 - positive] / sum(class_weights)
    return {
        "positive_class": labels[positive],
        "threshold": by_weights if decision.threshold is None else decision.threshold,
        "thresholds": threshold_scores(ranking),
        "roc": [curve] if curve else [],
        "auc": curve and curve.auc,
        "average_precision": curve and average_precision(ranking),
        "lift": curve and lift_curve(ranking),
        "reliability": _reliability(probability, answers.y == positive, answers.weights),
    }


def _many_class_details(answers: Answers, labels: list[Label], threads: int | None) -> dict[str, Any]:
    def against_the_rest(index: int) -> Roc | None:
        ranking = rank(np.ascontiguousarray(answers.outputs[:, index]), answers.y == index, answers.weights)
        return roc_curve(ranking, labels[index], max_points=31)

    ranked = _commonest_classes(answers.y, len(labels), MAX_RANKED_CLASSES).tolist()
    curves = [curve for curve in map_in_order(against_the_rest, ranked, threads) if curve]
    likeliest = answers.outputs.argmax(axis=1)
    confidence = answers.outputs[np.arange(len(likeliest)), likeliest]
    return {
        "roc": curves,
        "auc": np.mean([curve.auc for curve in curves]) if curves else None,
        "reliability": _reliability(confidence, likeliest == answers.y, answers.weights),
    }


def _reliability(probability: Floats, came_true: Flags, weights: Floats) -> list[Reliability]:
    bins = np.digitize(probability, RELIABILITY_EDGES)
    n_rows, weight = np.bincount(bins), np.bincount(bins, weights)
    expected, observed = np.bincount(bins, weights * probability), np.bincount(bins, weights * came_true)
    return [
        Reliability(
            probability=round(expected[at] / weight[at], 4),
            observed=round(observed[at] / weight[at], 4),
            n_rows=n_rows[at],
        )
        for at in np.flatnonzero(weight)
    ]
