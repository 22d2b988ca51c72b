"""One model's answers for the compared rows, and how wrong each of them is."""

from typing import Literal, NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats
from ensembles.evaluation.answers import Answers
from ensembles.evaluation.assessment import report_on
from ensembles.evaluation.estimates import DATASET_DESCRIPTION, Estimate
from ensembles.evaluation.metrics import log_losses
from ensembles.evaluation.report import Metrics
from ensembles.model import Model
from ensembles.schema import Schema, Target, TrainingData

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


def answer_rows(name: str, model: Model, data: TrainingData, threads: int | None) -> Answered:
    """Each row is predicted once, so the metrics have no error curve. If `y` is NaN there are no scores."""
    outputs = model.aggregation.uncalibrated(model.means(data.matrix, threads))
    estimate = Estimate("dataset", DATASET_DESCRIPTION, data, np.arange(data.n_rows), outputs, curve=[])
    answers = estimate.answers(model)
    answered = Answered(name, model.schema, model.target, data.matrix, answers.predicted, {})
    if np.isnan(data.y).all():
        return answered
    return answered._replace(scores=_scores(answers), metrics=report_on(model, estimate, answers, threads))


def _scores(answers: Answers) -> dict[Metric, Floats]:
    if not answers.n_classes:
        return {"rmse": answers.losses, "mae": np.abs(answers.predicted - answers.y)}
    scores: dict[Metric, Floats] = {"error": answers.losses, "log_loss": log_losses(answers)}
    if answers.n_classes == 2 and np.unique(answers.y).tolist() == [0, 1]:
        scores["auc"] = _auc_scores(answers.outputs[:, 0], answers.y == 1)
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
