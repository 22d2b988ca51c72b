"""What a model answers for rows that it never saw, and what each answer costs."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.model.aggregation import Aggregation, by_class


class Answers(NamedTuple):
    """One entry for each scored row, after the model's calibration and decision."""

    y: Floats
    weights: Floats
    outputs: Floats
    predicted: Floats
    """The value, or the index of the class that was decided on."""
    n_classes: int

    @property
    def losses(self) -> Floats:
        return losses(self.predicted, self.y, self.n_classes)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))


def answer(aggregation: Aggregation, outputs: Floats, y: Floats, weights: Floats, n_classes: int) -> Answers:
    """Finish outputs that are not yet calibrated, as the model would when serving."""
    if not n_classes:
        return Answers(y, weights, outputs, outputs[:, 0], 0)
    if aggregation.calibration:
        outputs = aggregation.calibration.apply(outputs)
    predicted = aggregation.decision.choose(by_class(outputs)).astype(np.float64)
    return Answers(y, weights, outputs, predicted, n_classes)


def losses(predicted: Floats, y: Floats, n_classes: int) -> Floats:
    """Each row's part in the error: whether it is wrong, or its squared residual."""
    return (predicted != y).astype(np.float64) if n_classes else np.square(predicted - y)


def probability_of_truth(outputs: Floats, y: Floats) -> Floats:
    """It is 0 for a label that the model does not know, which is coded -1."""
    return np.where(y >= 0, by_class(outputs)[np.arange(len(y)), y.astype(np.int64)], 0.0)


def squared_errors(outputs: Floats, y: Floats, n_classes: int) -> Floats:
    """Each row's squared residual, or its Brier score: a far steadier measure than right or wrong."""
    if not n_classes:
        return np.square(outputs[:, 0] - y)
    probabilities = by_class(outputs)
    squares: Floats = np.einsum("ij,ij->i", probabilities, probabilities)
    return squares - 2 * probability_of_truth(outputs, y) + 1


def standard_error(values: Floats, weights: Floats) -> float:
    """Of their weighted mean."""
    shares = weights / weights.sum()
    deviations = shares * (values - (shares * values).sum())
    # Losses are squares already, and squaring them unscaled could overflow.
    scale = np.abs(deviations).max() or 1.0
    return float(scale * np.sqrt(np.square(deviations / scale).sum()))
