"""Carries contributions through a model's link and calibration, so that they add up to the served answer.

TreeSHAP splits the mean of the members, but the answer is a curved function of that mean. So a contribution
is multiplied by the function's average slope on the straight way from the typical mean to the row's
(integrated gradients; Sundararajan, Taly and Yan 2017).
"""

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.model.aggregation import Aggregation, by_class

_STEPS = 16
_SHORTEST_STEP = 1e-7


def served(aggregation: Aggregation, means: Floats, classes: Offsets | None) -> Floats:
    """Each row's value, or its probability of its entry in `classes`. `means` is (parts, rows, outputs)."""
    outputs = aggregation.outputs(list(means))
    return outputs[:, 0] if classes is None else by_class(outputs)[np.arange(len(classes)), classes]


def average_slopes(
    aggregation: Aggregation, start: Floats, end: Floats, part: int, output: int, classes: Offsets | None
) -> Floats:
    """By row, how fast the answer follows one output of one part, as all means go from `start` to `end`."""
    # A regression's parts just add up. What a floor of 0 cuts off is left to `share_remainder`.
    if aggregation.is_linear or (classes is None and aggregation.parts[part].link != "log"):
        # The probability of the first of two classes falls as the one output rises.
        falls = (
            classes == 0 if classes is not None and end.shape[2] == 1 else np.zeros(end.shape[1], np.bool_)
        )
        return np.where(falls, -1.0, 1.0) * aggregation.parts[part].weight
    step = np.maximum(np.abs(end - start)[part, :, output] / _STEPS, _SHORTEST_STEP)
    are_shares = end.shape[2] > 1 and aggregation.parts[part].link == "identity"
    rise = np.zeros(len(step))
    for along in (np.arange(_STEPS) + 0.5) / _STEPS:
        middle, nudge = start + along * (end - start), np.zeros_like(end)
        if are_shares:  # what one class gains the others lose, each in proportion to what it has
            nudge[part] = -middle[part] / np.maximum(1 - middle[part, :, output, None], _SHORTEST_STEP)
        nudge[part, :, output] = 1
        nudge *= step[:, None] / 2
        rise += served(aggregation, middle + nudge, classes) - served(aggregation, middle - nudge, classes)
    return np.asarray(rise / (_STEPS * step))


def share_remainder(contributions: Floats, totals: Floats) -> Floats:
    """Make each row add up to its total. What the slopes missed goes to the columns by their size."""
    sizes = np.abs(contributions)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(contributions + shares * (totals - contributions.sum(axis=1))[:, None])
