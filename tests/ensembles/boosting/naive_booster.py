"""Gradient boosting at its plainest: every cut of every leaf is tried by summing its rows."""

import numpy as np


def derivatives(kind, scores, y):
    """Gradients and hessians, as (outputs, rows)."""
    if kind == "squared_error":
        return scores - y, np.ones_like(scores)
    if kind == "poisson":
        return np.exp(scores) - y, np.exp(scores)
    if len(scores) == 1:
        chance, truth = 1 / (1 + np.exp(-scores)), y
    else:
        chance, truth = np.exp(scores) / np.exp(scores).sum(axis=0), y == np.arange(len(scores))[:, None]
    return chance - truth, chance * (1 - chance)


def gain_of(goes_left, rows, gradients, hessians, l2):
    def benefit(side):
        return gradients[side].sum() ** 2 / (hessians[side].sum() + l2)

    return benefit(rows[goes_left]) + benefit(rows[~goes_left]) - benefit(rows)


def best_gain(columns, rows, gradients, hessians, l2, min_rows):
    """`columns` is (columns, rows), with NaN for a blank. A side's rows are reckoned by its hessian."""
    least, gains = hessians[rows].mean() * (min_rows - 0.5), [0.0]
    for values in columns[:, rows] if len(rows) >= 2 * min_rows else []:
        blank = np.isnan(values)
        for threshold in [-np.inf, *np.unique(values[~blank])]:
            for left in [values <= threshold, (values <= threshold) | blank][: 1 + blank.any()]:
                if min(hessians[rows[left]].sum(), hessians[rows[~left]].sum()) > least:
                    gains.append(gain_of(left, rows, gradients, hessians, l2))
    return max(gains)
