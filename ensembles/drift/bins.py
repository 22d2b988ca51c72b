"""Dividing one column's values into a few bins, each with a label that a person can read."""

import math
import sys
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from ensembles.arrays import Floats, Offsets
from ensembles.schema import Column

MAX_EDGES = 15
# Two of the edges mark the ends of the training range.
MAX_INNER_BINS = MAX_EDGES - 1
N_QUANTILES = 10
MAX_COMMON_VALUES = 5
# The range is widened by this share of its ends, so that a value rounded to 32 bits is still inside.
RANGE_SLACK = 1e-6

Spell = Callable[[float], str]


class Bins(BaseModel):
    """Bin k holds the values from `edges[k - 1]` up to `edges[k]`, so there is one more bin than edges."""

    edges: list[float]
    labels: list[str]
    shares: list[float]
    """Of all rows. What they leave of 1 is the share of blanks."""


def quantile_bins(values: Floats, spell: Spell) -> Bins:
    """Bins of about equal shares, with one more at each end for values outside their range."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        return fixed_bins(values, [], ["any value"])
    firsts = _first_values(counts)
    lowest, highest = distinct[firsts], distinct[np.append(firsts[1:], len(distinct)) - 1]
    least, most = float(lowest[0]), float(highest[-1])
    return Bins(
        edges=[
            max(least - RANGE_SLACK * abs(least), -sys.float_info.max),
            *(highest[:-1] / 2 + lowest[1:] / 2).tolist(),
            min(math.nextafter(most + RANGE_SLACK * abs(most), math.inf), sys.float_info.max),
        ],
        labels=[
            f"below {spell(least)}",
            *(
                spell(low) if low == high else f"{spell(low)} to {spell(high)}"
                for low, high in zip(lowest.tolist(), highest.tolist(), strict=True)
            ),
            f"above {spell(most)}",
        ],
        shares=[0, *(np.add.reduceat(counts, firsts) / len(values)).tolist(), 0],
    )


def _first_values(counts: Offsets) -> Offsets:
    """The position at which each bin starts, among the distinct values with these counts.

    A common value, such as the 0 of a column that is mostly zeros, gets a bin of its own. The other values
    are divided evenly, so that a change among them shows too.
    """
    if len(counts) <= MAX_INNER_BINS:
        return np.arange(len(counts))
    common = np.flatnonzero(counts * N_QUANTILES >= counts.sum())
    common = common[np.argsort(-counts[common], kind="stable")[:MAX_COMMON_VALUES]]
    others = counts.copy()
    others[common] = 0
    n_bins = min(N_QUANTILES, MAX_INNER_BINS - 2 * len(common))
    quantiles = np.searchsorted(np.cumsum(others), np.arange(1, n_bins) * others.sum() / n_bins) + 1
    firsts = np.unique(np.concatenate(([0], quantiles, common, common + 1)))
    return firsts[firsts < len(counts)]


def even_bins(values: Floats, low: float, high: float, spell: Spell) -> Bins:
    """Ten bins of equal width from `low` to `high`. The first and last also hold what lies beyond."""
    edges = np.linspace(low, high, N_QUANTILES + 1)[1:-1].tolist()
    inner = [f"{spell(start)} to {spell(end)}" for start, end in pairwise(edges)]
    return fixed_bins(values, edges, [f"below {spell(edges[0])}", *inner, f"{spell(edges[-1])} or more"])


def fixed_bins(values: Floats, edges: list[float], labels: list[str]) -> Bins:
    places = np.searchsorted(edges, values[~np.isnan(values)], side="right")
    shares = np.bincount(places, minlength=len(labels)) / len(values)
    return Bins(edges=edges, labels=labels, shares=shares.tolist())


def speller(column: Column) -> Spell:
    """A category's values are the positions of its sorted levels, so a bin of them is a run of names."""
    if column.type == "categorical":
        return lambda code: column.levels[int(code)]
    if column.type == "datetime":
        return lambda seconds: str(np.datetime_as_string(np.datetime64(int(seconds), "s"), unit="auto"))
    return spell_number


def spell_number(value: float) -> str:
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e15 else f"{value:.5g}"
