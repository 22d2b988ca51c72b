"""Finds the best cut of a leaf in its histogram.

A leaf whose rows sum to gradient G and hessian H takes the step -G / (H + l2), which lowers the loss by half
of G² / (H + l2). A cut's gain is that term for its two sides, less that of the whole (Chen and Guestrin
2016).
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, Offsets, signed
from ensembles.boosting.histograms import BinnedTable, Units, gradient_of, hessian_of
from ensembles.jit import inline
from ensembles.model.bins import BLANK
from ensembles.randomness import Stream, normal

# Packed sums are multiplied by this, so that their products fit in single precision.
_SCALE_DOWN = 2.0**-20
_BIN_BITS = 0xFF


class BinCut(NamedTuple):
    gain: float
    column: int
    last_left_bin: int
    blank_right: bool
    left_sums: int


class TreeContext(NamedTuple):
    """What all the leaves of one tree are searched with."""

    columns: Indices
    first_bin: Offsets
    units: Units
    l2: float
    noise: float
    stream: Stream


@inline
def newton_step(sums: int, context: TreeContext) -> float:
    """-G / (H + l2)"""
    return float(
        -gradient_of(sums) * context.units.gradient / (hessian_of(sums) * context.units.hessian + context.l2)
    )


@inline
def _leaf_score(sums: int, context: TreeContext) -> float:
    """G² / (H + l2)"""
    return float(-gradient_of(sums) * context.units.gradient * newton_step(sums, context))


@inline
def best_cut(
    histogram: Offsets, table: BinnedTable, context: TreeContext, whole: int, least_hessian: int
) -> BinCut:
    """A leaf's best cut in the tree's columns, with blanks on either side. Its gain is 0 if none is good."""
    best, best_noisy_gain, before = BinCut(0.0, 0, 0, False, 0), 0.0, _leaf_score(whole, context)
    l2 = min(context.l2 / context.units.hessian, 1e15)
    for place, column in enumerate(context.columns):
        bins = histogram[context.first_bin[place] : context.first_bin[place + 1]]
        # Columns are compared by their gain times a random factor. Trees then differ, and a column that
        # leads only by chance does not win every time.
        noise_factor = 1 + context.noise * normal(context.stream)
        for blank_right in range(2 if bins[BLANK] else 1):
            blanks_moved = bins[BLANK] * blank_right
            last_left_bin = _best_bin(bins, blanks_moved, whole, l2, least_hessian, table.direction[column])
            if last_left_bin < 0:
                continue
            left = bins[last_left_bin] - blanks_moved
            gain = _leaf_score(left, context) + _leaf_score(whole - left, context) - before
            if gain > 0 and gain * noise_factor > best_noisy_gain:
                # If the leaf has no blanks, those of new rows will follow the majority.
                goes_right = blank_right == 1 if bins[BLANK] else hessian_of(left) < hessian_of(whole - left)
                best = BinCut(gain, signed(column), last_left_bin, bool(goes_right), left)
                best_noisy_gain = gain * noise_factor
    return best


@inline
def _best_bin(
    bins: Offsets, blanks_moved: int, whole: int, l2: float, least_hessian: int, direction: int
) -> int:
    """The last bin on the left of one column's best cut, or -1.

    `bins` holds running sums, which all include the blanks. Subtracting `blanks_moved` sends those right.

    With l2 added to each side's hessian, the gain rises with the score (Gl Hr - Gr Hl)² / (Hl Hr). The
    difference in it is positive when the right side takes the higher step, which `direction` may demand.

    Each cut gets an integer key: the bits of its score, with the lowest eight replaced by 255 less its bin.
    Positive floats order as their bits do, so the largest key names the first of the best cuts. Taking a
    maximum needs no branch, which lets the loop run on many bins at once.
    """
    scale_down, penalty, sign = np.float32(_SCALE_DOWN), np.float32(l2 * _SCALE_DOWN), np.float32(direction)
    best, least = np.int32(0), np.int32(least_hessian)
    for at in range(len(bins)):
        left = bins[at] - blanks_moved
        right = whole - left
        left_gradient, right_gradient = np.float32(gradient_of(left)), np.float32(gradient_of(right))
        left_hessian = np.float32(hessian_of(left)) * scale_down + penalty
        right_hessian = np.float32(hessian_of(right)) * scale_down + penalty
        difference = (left_gradient * right_hessian - right_gradient * left_hessian) * scale_down
        score = np.float32(difference * difference / (left_hessian * right_hessian))
        is_allowed = (hessian_of(left) >= least) & (hessian_of(right) >= least) & (difference * sign >= 0)
        key = np.int32((score.view(np.int32) & ~_BIN_BITS) | (_BIN_BITS - at))
        best = max(best, key if is_allowed else np.int32(0))
    return _BIN_BITS - signed(best & _BIN_BITS) if best > _BIN_BITS else -1
