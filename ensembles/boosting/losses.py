"""What boosting minimises. A loss is known to the trees only by its first two derivatives.

A row's score is the base plus its leaves so far: a value, the logarithm of a count, or log-odds. The gradient
says which way the score is wrong, and the hessian how fast that changes. Newton's step, `-gradient /
hessian`, is the correction that the next tree tries to give.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.jit import inline
from ensembles.model.aggregation import LARGEST_LOG_ODDS, Link

SQUARED_ERROR, QUANTILE, POISSON, LOGISTIC, SOFTMAX = range(5)

# Where a hessian is nearly 0, Newton's step overshoots. On a scale of logarithms it is held to this.
_LONGEST_LOG_STEP = 4.0
_LEAST_RATE = 1e-9


class Loss(NamedTuple):
    kind: int
    quantile: float = 0.5
    typical_error: float = 1.0  # for a quantile; it is measured again as the errors shrink

    @property
    def link(self) -> Link:
        return "logit" if self.kind in (LOGISTIC, SOFTMAX) else "log" if self.kind == POISSON else "identity"

    @property
    def longest_step(self) -> float:
        return np.inf if self.link == "identity" else _LONGEST_LOG_STEP


class ScaledTargets(NamedTuple):
    """Targets in a unit of their own spread, so that one `l2_regularization` suits every table.

    Sequences start at `start`. The model answers `link(base + unit * sum of trees)`.
    """

    targets: Floats
    weights: Floats
    start: Floats
    base: Floats
    unit: float


def scale_targets(loss: Loss, y: Floats, weights: Floats, n_classes: int) -> ScaledTargets:
    """Centre and scale the targets. The base is the best constant answer."""
    if loss.link == "logit":
        logs = np.log(np.bincount(y.astype(np.intp), weights, n_classes).clip(min=1e-9))
        base = logs[1:] - logs[0] if loss.kind == LOGISTIC else logs - logs.max()
        return ScaledTargets(y, weights, base, base, 1.0)
    centre = float(np.average(y, weights=weights))
    if loss.kind == POISSON:
        # Targets can be all 0 in a part of a table, such as its earliest rows, and 0 has no logarithm.
        centre = centre or _LEAST_RATE
        return ScaledTargets(y / centre, weights, np.zeros(1), np.log([centre]), 1.0)
    if loss.kind == QUANTILE:
        centre = float(np.quantile(y, loss.quantile, weights=weights, method="inverted_cdf"))
    unit = _typical_size(y - centre) if loss.kind == QUANTILE else float(np.abs(y - centre).mean()) or 1.0
    return ScaledTargets((y - centre) / unit, weights, np.zeros(1), np.array([centre]), unit)


def mean_loss(loss: Loss, scores: Floats, y: Floats, weights: Floats) -> float:
    """`scores` is (outputs, rows)."""
    if loss.kind == SOFTMAX:
        shifted = scores - scores.max(axis=0)
        by_row = np.log(np.exp(shifted).sum(axis=0)) - shifted[y.astype(np.intp), np.arange(len(y))]
    elif loss.kind == LOGISTIC:
        by_row = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0]))) - y * scores[0]
    elif loss.kind == POISSON:
        by_row = np.exp(np.minimum(scores[0], LARGEST_LOG_ODDS)) - y * scores[0]
        by_row += y * np.log(np.where(y > 0, y, 1)) - y  # which makes a perfect answer's loss 0
    elif loss.kind == QUANTILE:
        by_row = (y - scores[0]) * (loss.quantile - (y < scores[0]))
    else:
        by_row = np.square(scores[0] - y)
    return float((by_row * weights).sum() / weights.sum())


def with_typical_error(loss: Loss, scores: Floats, y: Floats) -> Loss:
    if loss.kind != QUANTILE:
        return loss
    return loss._replace(typical_error=_typical_size(scores[0] - y))


def _typical_size(errors: Floats) -> float:
    """The upper quartile of the errors that are not 0. Neither many zeros nor a few wild errors sway it."""
    sizes = np.abs(errors[errors != 0])
    return max(float(np.quantile(sizes, 0.75)), 1e-12 * sizes.max()) if len(sizes) else 1.0


class TrainingRows(NamedTuple):
    """The training rows of one sequence. Arrays of scores go on past them, with the held-out rows."""

    targets: Floats
    weights: Floats
    scores: Floats  # (outputs, rows)
    gradients: Floats
    hessians: Floats
    # For a softmax: each row's highest score, and the sum of its classes' odds against that.
    top_score: Floats
    total_odds: Floats


@inline
def start_round(loss: Loss, training: TrainingRows) -> None:
    """For a softmax, fix `top_score` and `total_odds`. All of a round's trees correct those probabilities."""
    if loss.kind != SOFTMAX:
        return
    top, total = training.top_score, training.total_odds
    for row in range(len(top)):
        top[row], total[row] = -np.inf, 0.0
    for output in range(len(training.scores)):
        scores = training.scores[output]
        for row in range(len(top)):
            top[row] = scores[row] if scores[row] > top[row] else top[row]
    for output in range(len(training.scores)):
        scores = training.scores[output]
        for row in range(len(top)):
            total[row] += _exp(scores[row] - top[row])


@inline
def differentiate(loss: Loss, training: TrainingRows, output: int) -> None:
    """Fill in each row's gradient and hessian for one output, times the row's weight."""
    y, weights, scores = training.targets, training.weights, training.scores[output]
    gradients, hessians = training.gradients, training.hessians
    if loss.kind == SQUARED_ERROR:
        for row in range(len(y)):
            gradients[row], hessians[row] = weights[row] * (scores[row] - y[row]), weights[row]
    elif loss.kind == QUANTILE:
        # The hessian is a stand-in that is high where the error is small. This loss is two straight lines
        # with no hessian of its own, but over many rows it curves by the density of their errors at 0.
        gradient_spread = np.sqrt(loss.quantile * (1 - loss.quantile))
        for row in range(len(y)):
            error = scores[row] - y[row]
            gradients[row] = weights[row] * ((error > 0) * (1 - loss.quantile) - (error < 0) * loss.quantile)
            hessians[row] = weights[row] * gradient_spread / (abs(error) + loss.typical_error / 4)
    elif loss.kind == POISSON:
        for row in range(len(y)):
            expected = _exp(scores[row])
            gradients[row], hessians[row] = weights[row] * (expected - y[row]), weights[row] * expected
    elif loss.kind == LOGISTIC:
        for row in range(len(y)):
            probability = 1 / (1 + _exp(-scores[row]))
            gradients[row] = weights[row] * (probability - y[row])
            hessians[row] = weights[row] * probability * (1 - probability)
    else:
        top, total = training.top_score, training.total_odds
        for row in range(len(y)):
            probability = _exp(scores[row] - top[row]) / total[row]
            gradients[row] = weights[row] * (probability - (y[row] == output))
            hessians[row] = weights[row] * probability * (1 - probability)


@inline
def _exp(x: float) -> float:
    """e^x to seven digits, as (e^(x / 256))^256. Unlike the library's, it runs on many rows at once."""
    x = x if x > -LARGEST_LOG_ODDS else -LARGEST_LOG_ODDS
    x = (x if x < LARGEST_LOG_ODDS else LARGEST_LOG_ODDS) * (1 / 256)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        power *= power
    return power
