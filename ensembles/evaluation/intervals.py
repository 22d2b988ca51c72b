"""Prediction intervals for regression, by normalised split conformal prediction.

A small noise forest learns the size of held-out residuals from half of the rows. The other half, which
it never saw, gives the multiples of its answer that cover each share of rows.
"""

from dataclasses import replace

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.errors import InputError
from ensembles.evaluation.estimates import Estimate
from ensembles.evaluation.report import Intervals, Trend
from ensembles.evaluation.trends import time_feature, trend_slope
from ensembles.folds import assign_folds
from ensembles.learners import RandomForest
from ensembles.model import Model
from ensembles.schema import TrainingData

LEVELS = np.array([*range(0, 1000, 10), 995, 998, 999]) / 1000
# With fewer rows, every one is needed to set the width, and all intervals have the same.
LEAST_ROWS_FOR_NOISE = 200
LEAST_ROWS_FOR_LOPSIDED = 200
MAX_NOISE_ROWS = 10_000
MAX_RESIDUALS = 40_000
NOISE_FLOOR_SHARE = 0.05
NOISE_TREES = 12
MAX_NOISE_LEAVES = 100


def fit_intervals(
    model: Model, estimate: Estimate, *, is_never_negative: bool, varying: bool, threads: int | None
) -> Model:
    """The model with its intervals in the report and, if their width is to be `varying`, a noise forest."""
    sample = np.random.default_rng(model.seed).permutation(len(estimate.rows))[:MAX_RESIDUALS]
    residuals = replace(
        estimate.data.take(estimate.rows[sample]),
        y=estimate.y[sample] - estimate.outputs[sample, 0],
        weights=None,
        times=None,
    )
    noise_floor = NOISE_FLOOR_SHARE * float(np.abs(residuals.y).mean()) or 1.0
    # Errors in the latest periods tell how large the next period's may be, but not which rows will have
    # them, nor on which side.
    is_forward = estimate.method == "forward"

    model = replace(model, noise=())
    if varying and not is_forward and residuals.n_units >= LEAST_ROWS_FOR_NOISE:
        half = assign_folds(residuals, 2, model.seed)
        seen = residuals.take(np.flatnonzero(half == 0)[:MAX_NOISE_ROWS])
        model = replace(model, noise=_grow_noise_forest(model, seen, threads).members)
        residuals = residuals.take(np.flatnonzero(half == 1))

    scores = residuals.y / _noise(model, residuals.matrix, noise_floor)
    levels = LEVELS[_ranks(LEVELS, len(scores)) <= len(scores)]
    above, below = _quantiles(np.abs(scores), levels), None
    if len(scores) >= LEAST_ROWS_FOR_LOPSIDED and not is_forward:
        # Each side leaves out half of what the level does, and always takes in the prediction.
        above, below = (_quantiles(side, (1 + levels) / 2).clip(min=0) for side in (scores, -scores))
    intervals = Intervals(
        levels=levels.tolist(),
        factors=above.tolist(),
        factors_below=None if below is None else below.tolist(),
        noise_floor=noise_floor,
        trend=_trend(estimate),
        is_never_negative=is_never_negative,
    )
    return replace(model, report={**model.report, "intervals": intervals.model_dump(mode="json")})


def _trend(estimate: Estimate) -> Trend | None:
    slope = trend_slope(estimate)
    if not slope or (feature := time_feature(estimate.data)) is None:
        return None
    return Trend(feature=feature, since=np.nanmax(estimate.data.matrix[:, feature]), slope=slope)


def _ranks(levels: Floats, n_scores: int) -> Offsets:
    """A new row is equally likely to fall in any of the n + 1 gaps between n scores."""
    return np.ceil(levels * (n_scores + 1) - 1e-9).astype(np.int64)


def _quantiles(scores: Floats, levels: Floats) -> Floats:
    ranks = np.minimum(_ranks(levels, len(scores)), len(scores))
    return np.concatenate([[0], np.sort(scores)])[ranks]


def _grow_noise_forest(model: Model, residuals: TrainingData, threads: int | None) -> Model:
    # Residuals are noisy, so leaves are large; and a model chosen for being small stays small.
    n_leaves = np.clip(model.n_nodes // (20 * NOISE_TREES), 4, MAX_NOISE_LEAVES)
    leaf_size = max(15, int(residuals.n_rows // (2 * n_leaves)))
    learner = RandomForest(n_estimators=NOISE_TREES, min_samples_leaf=leaf_size, max_features=0.5)
    return learner.grow(replace(residuals, y=np.abs(residuals.y)), seed=model.seed, threads=threads)


def interval_bounds(model: Model, matrix: Floats, predictions: Floats, level: float) -> tuple[Floats, Floats]:
    """Lower and upper bounds that hold the true value for about `level` of rows like the held-out ones."""
    if model.classes is not None:
        raise InputError("Intervals are for regression; this model gives probabilities.", field="interval")
    if "intervals" not in model.report:
        raise InputError("The model has not been evaluated, so it has no intervals.", field="interval")
    intervals = Intervals.model_validate(model.report["intervals"])
    if not 0 < level <= intervals.levels[-1]:
        raise InputError(
            f"The interval must be above 0 and at most {intervals.levels[-1]}, "
            "the highest level that this model's held-out rows can vouch for.",
            field="interval",
        )
    noise = _noise(model, matrix, intervals.noise_floor)
    above = np.interp(level, intervals.levels, intervals.factors)
    below = np.interp(level, intervals.levels, intervals.factors_below or intervals.factors)
    lower, upper = predictions - below * noise, predictions + above * noise
    trend = intervals.trend
    if trend and trend.feature < len(model.schema.names):  # an uploaded report can say anything
        change = _change_with_trend(model, matrix, predictions, trend)
        lower, upper = lower + change.clip(max=0), upper + change.clip(min=0)
    if intervals.is_never_negative:
        return lower.clip(min=0), upper.clip(min=0)
    return lower, upper


def _change_with_trend(model: Model, matrix: Floats, predictions: Floats, trend: Trend) -> Floats:
    """How far the trend will have carried each row's target past its prediction."""
    elapsed = np.nan_to_num(matrix[:, trend.feature] - trend.since).clip(min=0)
    # Splits on the month send a later date back to the level of a year before. That is made up for too.
    at_end_of_training = model.outputs(model.schema.capped(matrix, trend.feature, trend.since))[:, 0]
    direction = np.sign(trend.slope)
    fallen_back = (direction * (at_end_of_training - predictions)).clip(min=0)
    return np.asarray(trend.slope * elapsed + direction * fallen_back)


def _noise(model: Model, matrix: Floats, floor: float) -> Floats:
    return floor + (model.noise_outputs(matrix) if model.noise else np.zeros(len(matrix)))
