"""The difference between two models' metrics on the same rows, with a 95% confidence interval.

Both models find the same rows hard, so the differences row by row vary far less than either model's scores.
An interval from them is much narrower than two intervals side by side.
"""

import math
from typing import Literal

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.comparing.answered import Metric
from ensembles.evaluation.report import Section

N_STRETCHES = 20
# With fewer rows than this scored differently, even all of them pointing one way could be chance.
FEWEST_DIFFERING_ROWS = 6
_NORMAL_QUANTILE = 1.96
# Student's t for 1 to 4 degrees of freedom, where the series in `_t_quantile` falls short.
_T_QUANTILES = (12.706, 4.303, 3.182, 2.776)


class Difference(Section):
    """A model's metric less the first model's."""

    model: str
    metric: Metric
    difference: float
    low: float
    high: float
    verdict: Literal["better", "worse", "unclear"]
    """Of this model against the first. It is unclear when the interval holds 0."""


def paired_difference(
    model: str, metric: Metric, first: Floats, other: Floats, clusters: Offsets | None
) -> Difference:
    """From two rows' scores or more. Rows of one of the `clusters` are not taken to be independent."""
    if metric == "rmse":
        first, other = _root_scores(first), _root_scores(other)
    gaps = other - first
    difference = float(gaps.mean())
    margin = _margin(gaps - difference)
    if clusters is not None and len(present := np.flatnonzero(np.bincount(clusters))) > 1:
        sums = np.bincount(clusters, gaps - difference)[present].astype(np.float64)
        margin = max(margin, _margin(sums) * len(sums) / len(gaps))
    verdict: Literal["better", "worse", "unclear"] = "unclear"
    if abs(difference) > margin and np.count_nonzero(gaps) >= FEWEST_DIFFERING_ROWS:
        verdict = "better" if (difference > 0) == (metric == "auc") else "worse"
    return Difference(
        model=model,
        metric=metric,
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        verdict=verdict,
    )


def stretches_of_time(times: Floats) -> Offsets:
    """Clusters for rows on a timeline, whose errors run in spells. Rows of one instant stay together."""
    edges = np.quantile(np.nan_to_num(times), np.arange(1, N_STRETCHES) / N_STRETCHES)
    return np.searchsorted(edges, np.nan_to_num(times))


def _root_scores(squared_errors: Floats) -> Floats:
    """Scores whose mean is the RMSE, and whose spread gives its variance, by the delta method."""
    rmse = math.sqrt(squared_errors.mean())
    return (squared_errors / rmse + rmse) / 2 if rmse else squared_errors


def _margin(deviations: Floats) -> float:
    """Half the width of the interval for a mean, from independent deviations about it."""
    n = len(deviations)
    return _t_quantile(n - 1) * math.sqrt(np.square(deviations).sum() / (n * (n - 1)))


def _t_quantile(freedom: int) -> float:
    """By Fisher's series in 1 / freedom, which is within 1% from 5 on."""
    if freedom <= len(_T_QUANTILES):
        return _T_QUANTILES[freedom - 1]
    z = _NORMAL_QUANTILE
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
