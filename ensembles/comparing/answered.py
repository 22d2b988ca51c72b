"""One model's answers for the compared rows, and how wrong each of them is."""

from typing import Literal, NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats
from ensembles.evaluation.answers import probability_of_truth
from ensembles.evaluation.metrics import LEAST_PROBABILITY
from ensembles.evaluation.report import Metrics
from ensembles.model import Model
from ensembles.schema import Schema, Target

Metric = Literal["error", "log_loss", "auc", "rmse", "mae"]


class Answered(NamedTuple):
    name: str
    schema: Schema
    target: Target
    matrix: Floats
    predicted: Floats
    """The value, or the index of the class."""
    scores: dict[Metric, Floats]
    """Each row's score, by metric, the headline metric first. For `rmse` it is the squared error."""
    metrics: Metrics | None = None


def answer_rows(name: str, model: Model, matrix: Floats, y: Floats | None, threads: int | None) -> Answered:
    """`y` is encoded by the model's target. Without it there are no scores."""
    outputs = model.outputs(matrix, threads)
    scores: dict[Metric, Floats] = {}
    if model.classes is None:
        predicted = outputs[:, 0]
        if y is not None:
            scores = {"rmse": np.square(predicted - y), "mae": np.abs(predicted - y)}
    else:
        probabilities = model.probabilities(outputs)
        predicted = model.aggregation.decision.choose(probabilities).astype(np.float64)
        if y is not None:
            scores = _class_scores(probabilities, predicted, y)
    return Answered(name, model.schema, model.target, matrix, predicted, scores)


def _class_scores(probabilities: Floats, predicted: Floats, y: Floats) -> dict[Metric, Floats]:
    scores: dict[Metric, Floats] = {
        "error": (predicted != y).astype(np.float64),
        "log_loss": -np.log(probability_of_truth(probabilities, y).clip(LEAST_PROBABILITY)),
    }
    if probabilities.shape[1] == 2 and np.unique(y).tolist() == [0, 1]:
        scores["auc"] = _auc_scores(probabilities[:, 1], y == 1)
    return scores


def _auc_scores(probability: Floats, is_second: Flags) -> Floats:
    """Scores whose mean is the AUC, and whose spread gives its variance, by DeLong's method."""
    # For each row, the share of the other class's rows that it is rightly ranked against.
    ranked_rightly = np.empty(len(probability))
    ranked_rightly[is_second] = _share_below(probability[~is_second], probability[is_second])
    ranked_rightly[~is_second] = 1 - _share_below(probability[is_second], probability[~is_second])
    auc = ranked_rightly[is_second].mean()
    class_share = np.where(is_second, is_second.mean(), 1 - is_second.mean())
    scores: Floats = auc + (ranked_rightly - auc) / class_share
    return scores


def _share_below(others: Floats, values: Floats) -> Floats:
    """A tie counts as a half."""
    others = np.sort(others)
    below, at_most = np.searchsorted(others, values, "left"), np.searchsorted(others, values, "right")
    return (below + at_most) / (2 * len(others))
