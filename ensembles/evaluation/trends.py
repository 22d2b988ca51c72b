"""Finds a target that keeps rising or falling with time. Trees stop at the edge of their training range."""

import numpy as np

from ensembles.evaluation.estimates import Estimate
from ensembles.schema import TrainingData

# A period has moved on if this share of its targets lie beyond what was usual in the past.
USUAL_SHARE, LEAST_SHARE_BEYOND = 0.95, 0.2


def trend_slope(estimate: Estimate) -> float:
    """The target's change in one unit of time, if it moves on in every forward period. Otherwise 0."""
    data = estimate.data
    if estimate.method != "forward" or data.target.n_classes or data.times is None:
        return 0.0
    is_recent = data.times >= min(np.nanmedian(data.times), np.unique(data.times[~np.isnan(data.times)])[-2])
    times, y = data.times[is_recent] - data.times[is_recent].mean(), data.y[is_recent]
    slope = float((times * y).sum() / np.square(times).sum())
    return slope if slope and _moves_on_in_every_period(estimate, np.sign(slope)) else 0.0


def _moves_on_in_every_period(forward: Estimate, direction: float) -> bool:
    times, period_of_row = forward.data.times, forward.fold_of_row
    assert times is not None and period_of_row is not None
    y, shortfall = direction * forward.data.y, direction * (forward.y - forward.outputs[:, 0])
    for period in np.unique(period_of_row):
        is_inside = period_of_row == period
        rows = forward.rows[is_inside]
        edge_of_past = np.quantile(y[~(times >= times[rows].min())], USUAL_SHARE)
        if np.mean(y[rows] > edge_of_past) <= LEAST_SHARE_BEYOND or shortfall[is_inside].mean() <= 0:
            return False
    return True


def time_feature(data: TrainingData) -> int | None:
    """The feature that holds the rows' times, if the model has it."""
    if data.times is None:
        return None
    columns = data.matrix.T[: len(data.schema.names)]
    matches = (at for at, values in enumerate(columns) if np.array_equal(values, data.times, equal_nan=True))
    return next(matches, None)
