"""Prediction intervals for regression, by normalised split conformal prediction.

A small noise forest learns the size of held-out residuals from half of the rows. The other half, which
it never saw, gives the multiple of its answer that covers each share of rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.evaluation.answers import Answers
from ensembles.evaluation.report import Calibration
from ensembles.folds import assign_folds
from ensembles.model import Model
from ensembles.schema import TrainingData

LEVELS = np.array([*range(0, 1000, 10), 995, 998, 999]) / 1000
# With fewer rows, every one is needed for calibration and all intervals have one width.
LEAST_ROWS_FOR_NOISE = 200
MAX_NOISE_ROWS = 10_000
MAX_CALIBRATION_ROWS = 20_000
NOISE_FLOOR_SHARE = 0.05


def calibrate(
    model: Model, data: TrainingData, answers: Answers, grow_noise: Callable[[TrainingData], Model] | None
) -> Model:
    """The model with its noise forest, and its calibration in the report."""
    random = np.random.default_rng(model.seed)
    sample = random.permutation(len(answers.rows))[: 2 * MAX_CALIBRATION_ROWS]
    rows = answers.rows[sample]
    residuals = replace(data.take(rows), y=np.abs(answers.predicted[sample] - data.y[rows]), weights=None)
    noise_floor = NOISE_FLOOR_SHARE * float(residuals.y.mean()) or 1.0

    if grow_noise and residuals.n_units >= LEAST_ROWS_FOR_NOISE:
        half = assign_folds(residuals, 2, model.seed)
        noise_forest = grow_noise(residuals.take(np.flatnonzero(half == 0)[:MAX_NOISE_ROWS]))
        model = replace(model, noise=noise_forest.members)
        residuals = residuals.take(np.flatnonzero(half == 1))

    scores = np.sort(residuals.y / _noise(model, residuals.matrix, noise_floor))
    # A new row is equally likely to fall in any of the n + 1 gaps between the n scores.
    ranks = np.ceil(LEVELS * (len(scores) + 1) - 1e-9).astype(np.int64)
    is_supported = ranks <= len(scores)
    calibration = Calibration(
        levels=LEVELS[is_supported].tolist(),
        factors=np.r_[0, scores][ranks[is_supported]].tolist(),
        noise_floor=noise_floor,
    )
    return replace(model, report={**model.report, "calibration": calibration.model_dump(mode="json")})


def interval_bounds(model: Model, matrix: Floats, predictions: Floats, level: float) -> tuple[Floats, Floats]:
    """Lower and upper bounds that hold the true value for about `level` of rows like the training rows."""
    if model.classes is not None:
        raise InputError("Intervals are for regression; this model gives probabilities.", field="interval")
    if "calibration" not in model.report:
        raise InputError("The model has not been evaluated, so it has no intervals.", field="interval")
    calibration = Calibration.model_validate(model.report["calibration"])
    if not 0 < level <= calibration.levels[-1]:
        raise InputError(
            f"The interval must be above 0 and at most {calibration.levels[-1]}, "
            "the highest level that this model's held-out rows can vouch for.",
            field="interval",
        )
    factor = np.interp(level, calibration.levels, calibration.factors)
    reach = factor * _noise(model, matrix, calibration.noise_floor)
    return predictions - reach, predictions + reach


def _noise(model: Model, matrix: Floats, floor: float) -> Floats:
    return floor + (model.noise_outputs(matrix) if model.noise else np.zeros(len(matrix)))
