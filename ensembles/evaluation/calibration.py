"""Fits a classifier's calibration, `softmax(power * log(p + floor) + offsets)`, to its held-out answers.

The floor lifts a class that got no vote above 0, the power makes the answers bolder or more cautious, and the
offsets correct each class's share. The fit maximises the likelihood, with a weak pull towards no correction.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.model.aggregation import Calibration, by_class

# More rows than this hardly move a few parameters.
MAX_CELLS, LEAST_SAMPLE_ROWS = 100_000, 2_000
MAX_CLASSES_WITH_OFFSETS = 10

# The parameters are the logarithms of the floor and of the power, and then the offsets.
_FLOOR, _POWER, _FIRST_OFFSET = range(3)
_USUAL_TOTAL_FLOOR = 0.02
_SPREAD_OF_FLOOR, _SPREAD_OF_POWER, _SPREAD_OF_OFFSETS = 2.0, 0.5, 0.5
_MAX_STEPS, _MAX_HALVINGS = 20, 8
_NEGLIGIBLE_GAIN = 0.05  # in log-likelihood, over all the rows


class _Sample(NamedTuple):
    probabilities: Floats  # (classes, rows), since sums over a few classes are quickest that way round
    labels: Offsets
    weights: Floats  # their sum is the number of equal rows that would tell as much


class _Fit(NamedTuple):
    parameters: Floats
    loss: float  # the negative log-likelihood, plus the penalty for straying from no correction
    calibrated: Floats


def fit_calibration(outputs: Floats, y: Floats, weights: Floats, *, offsets: bool = True) -> Calibration:
    """The floor alone, unless a power, or a power and offsets, explain the rows better beyond chance."""
    sample = _draw_sample(outputs, y, weights)
    n_classes = len(sample.probabilities)
    sizes = [_POWER, _FIRST_OFFSET]
    if offsets and n_classes <= MAX_CLASSES_WITH_OFFSETS:
        sizes.append(_FIRST_OFFSET + n_classes)

    fit = _evaluate(sample, _prior(n_classes)[0])
    fits = []
    for n_free in sizes:
        fit = _descend(sample, fit, n_free)
        # Akaike's rule: by chance alone, each parameter gains up to about 1 in log-likelihood.
        fits.append((fit.loss + n_free, fit.parameters))
    return _as_calibration(min(fits, key=lambda scored: scored[0])[1])


def _draw_sample(outputs: Floats, y: Floats, weights: Floats) -> _Sample:
    rows = np.flatnonzero(y >= 0)  # a label that the model does not know says nothing of its classes
    n_classes = max(outputs.shape[1], 2)
    size = max(MAX_CELLS // n_classes, LEAST_SAMPLE_ROWS)
    weights = weights / weights[rows].max()
    if len(rows) > size:
        # Surprising rows say the most, and are few. So they are likelier to be drawn, and count for less.
        of_truth = by_class(outputs)[rows, y[rows].astype(np.intp)]
        surprise = 1.1 - of_truth
        chance = np.minimum(size * surprise / surprise.sum(), 1)
        is_drawn = np.random.default_rng(0).random(len(rows)) < chance
        rows, drawn_weights = rows[is_drawn], weights[rows[is_drawn]] / chance[is_drawn]
        total = size
    else:
        drawn_weights = weights[rows]
        total = drawn_weights.sum() ** 2 / np.square(drawn_weights).sum()
    probabilities = np.ascontiguousarray(by_class(outputs[rows]).T).clip(min=0)
    return _Sample(probabilities, y[rows].astype(np.intp), drawn_weights * total / drawn_weights.sum())


def _prior(n_classes: int) -> tuple[Floats, Floats]:
    """The parameters that hardly correct anything, and the precision with which the fit is drawn to them."""
    centre = np.r_[np.log(_USUAL_TOTAL_FLOOR / n_classes), np.zeros(1 + n_classes)]
    spreads = np.r_[_SPREAD_OF_FLOOR, _SPREAD_OF_POWER, np.full(n_classes, _SPREAD_OF_OFFSETS)]
    return centre, spreads**-2.0


def _as_calibration(parameters: Floats) -> Calibration:
    floor, power = np.exp(parameters[:_FIRST_OFFSET]).tolist()
    return Calibration(floor=floor, power=power, offsets=tuple(parameters[_FIRST_OFFSET:].tolist()))


def _evaluate(sample: _Sample, parameters: Floats) -> _Fit:
    floor, power = np.exp(parameters[:_FIRST_OFFSET])
    scores = power * np.log(sample.probabilities + floor) + parameters[_FIRST_OFFSET:, None]
    scores -= scores.max(axis=0)
    odds = np.exp(scores)
    totals = odds.sum(axis=0)
    surprises = np.log(totals) - scores[sample.labels, np.arange(len(totals))]
    centre, precision = _prior(len(scores))
    penalty = (precision * np.square(parameters - centre)).sum() / 2
    return _Fit(parameters, float((sample.weights * surprises).sum() + penalty), odds / totals)


def _descend(sample: _Sample, fit: _Fit, n_free: int) -> _Fit:
    """Fisher scoring on the first `n_free` parameters. A step that overshoots is halved."""
    for _ in range(_MAX_STEPS):
        gradient, curvature = _slopes(sample, fit, n_free)
        step = np.zeros(len(fit.parameters))
        step[:n_free] = -np.linalg.solve(curvature, gradient)
        if -(gradient * step[:n_free]).sum() / 2 < _NEGLIGIBLE_GAIN:
            break
        step /= max(1, np.abs(step).max() / 2)
        tries = (_evaluate(sample, fit.parameters + step / 2**halving) for halving in range(_MAX_HALVINGS))
        if (better := next((tried for tried in tries if tried.loss < fit.loss), None)) is None:
            break
        fit = better
    return fit


def _slopes(sample: _Sample, fit: _Fit, n_free: int) -> tuple[Floats, Floats]:
    """The loss's gradient in the free parameters, and its expected second derivatives."""
    floor, power = np.exp(fit.parameters[:_FIRST_OFFSET])
    lifted, (n_classes, n_rows) = sample.probabilities + floor, fit.calibrated.shape
    # How each class's score in each row moves with each parameter, less the row's expected move.
    moves = np.zeros((n_free, n_classes, n_rows))
    moves[_FLOOR] = power * floor / lifted
    if n_free > _POWER:
        moves[_POWER] = power * np.log(lifted)
    for label in range(n_free - _FIRST_OFFSET):
        moves[_FIRST_OFFSET + label, label] = 1
    moves -= np.einsum("pcr,cr->pr", moves, fit.calibrated)[:, None]

    gradient = -np.einsum("pr,r->p", moves[:, sample.labels, np.arange(n_rows)], sample.weights)
    curvature = np.einsum("pcr,qcr->pq", moves * (fit.calibrated * sample.weights), moves)
    centre, precision = _prior(n_classes)
    pull = precision * (fit.parameters - centre)
    return gradient + pull[:n_free], curvature + np.diag(precision[:n_free])
