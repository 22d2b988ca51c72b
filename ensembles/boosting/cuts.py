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

# Whole sums times this have products that single precision can hold.
_SHRINK = 2.0**-20
_BIN_BITS = 0xFF


class Cut(NamedTuple):
    gain: float
    column: int
    last_left_bin: int
    blank_right: bool
    left_sums: int


class Search(NamedTuple):
    """What all the leaves of one tree are searched with."""

    columns: Indices
    first_bin: Offsets
    units: Units
    l2: float
    noise: float
    stream: Stream


@inline
def newton_step(sums: int, search: Search) -> float:
    return float(
        -gradient_of(sums) * search.units.gradient / (hessian_of(sums) * search.units.hessian + search.l2)
    )


@inline
def _benefit(sums: int, search: Search) -> float:
    return float(-gradient_of(sums) * search.units.gradient * newton_step(sums, search))


@inline
def best_cut(histogram: Offsets, table: BinnedTable, search: Search, whole: int, least_hessian: int) -> Cut:
    """Over all the tree's columns, with blanks on either side. Its gain is 0 if there is no good cut."""
    best, best_merit, before = Cut(0.0, 0, 0, False, 0), 0.0, _benefit(whole, search)
    l2 = min(search.l2 / search.units.hessian, 1e15)
    for place, column in enumerate(search.columns):
        bins = histogram[search.first_bin[place] : search.first_bin[place + 1]]
        # Chance has a say in which column wins, so that trees differ and no column is leant on for its luck.
        luck = 1 + search.noise * normal(search.stream)
        for blank_right in range(2 if bins[BLANK] else 1):
            moved = bins[BLANK] * blank_right
            last_left_bin = _best_bin(bins, moved, whole, l2, least_hessian, table.direction[column])
            if last_left_bin < 0:
                continue
            left = bins[last_left_bin] - moved
            gain = _benefit(left, search) + _benefit(whole - left, search) - before
            if gain > 0 and gain * luck > best_merit:
                # If the leaf has no blanks, those of new rows will follow the majority.
                goes_right = blank_right == 1 if bins[BLANK] else hessian_of(left) < hessian_of(whole - left)
                best, best_merit = (
                    Cut(gain, signed(column), last_left_bin, bool(goes_right), left),
                    gain * luck,
                )
    return best


@inline
def _best_bin(bins: Offsets, moved: int, whole: int, l2: float, least_hessian: int, direction: int) -> int:
    """The last bin on the left of one column's best cut, or -1. `moved` is taken from the left to the right.

    With l2 added to each side's hessian, the gain rises with (Gl Hr - Gr Hl)² / (Hl Hr), and the difference
    in it is positive when the right side takes the higher step. The loop has no branch, so that it runs on
    many bins at once: positive floats order as their bits do, and the lowest eight are given up to carry the
    bin.
    """
    shrink, penalty, sign = np.float32(_SHRINK), np.float32(l2 * _SHRINK), np.float32(direction)
    best, least = np.int32(0), np.int32(least_hessian)
    for at in range(len(bins)):
        left = bins[at] - moved
        right = whole - left
        left_gradient, right_gradient = np.float32(gradient_of(left)), np.float32(gradient_of(right))
        left_hessian = np.float32(hessian_of(left)) * shrink + penalty
        right_hessian = np.float32(hessian_of(right)) * shrink + penalty
        difference = (left_gradient * right_hessian - right_gradient * left_hessian) * shrink
        merit = np.float32(difference * difference / (left_hessian * right_hessian))
        is_allowed = (hessian_of(left) >= least) & (hessian_of(right) >= least) & (difference * sign >= 0)
        key = np.int32((merit.view(np.int32) & ~_BIN_BITS) | (_BIN_BITS - at))
        best = max(best, key if is_allowed else np.int32(0))
    return _BIN_BITS - signed(best & _BIN_BITS) if best > _BIN_BITS else -1
