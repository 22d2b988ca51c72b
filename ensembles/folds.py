"""Divides a table's rows into those that a model trains on and those that it is scored on."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.errors import InputError
from ensembles.schema import TrainingData

DEFAULT_FOLDS = 5
# Each fold of a table in time is several stretches of it, so that no fold holds all of one season.
STRETCHES_A_FOLD = 4
# Where each window of a forward validation starts, as a share of the rows in order of time.
WINDOW_STARTS = (0.7, 0.8, 0.9)


class Fold(NamedTuple):
    """The rows to train on, and the rows to score."""

    seen: Offsets
    held: Offsets


def assign_folds(data: TrainingData, n_folds: int | None, seed: int) -> Offsets:
    """Each row's fold. Groups, or else stretches of time, stay whole; classes are spread as that allows."""
    n_units = data.n_units
    if n_folds is None:
        n_folds = min(DEFAULT_FOLDS, n_units)
    if n_units == 1:
        raise InputError("Every row is in the same group, so none can be held out.", field="groups")
    if not 2 <= n_folds <= n_units:
        units = "rows" if data.groups is None else "groups"
        raise InputError(f"Cannot make {n_folds} folds from {n_units} {units}.", field="folds")
    if data.groups is None and data.times is not None:
        return _deal_stretches(data.times, n_folds)

    unit_of_row = np.arange(data.n_rows) if data.groups is None else data.groups
    stratum = np.zeros(n_units)
    if data.target.classes is not None:
        stratum[unit_of_row] = data.y
    # Dealing the shuffled units round in order of class, then of size, evens out both.
    order = np.random.default_rng(seed).permutation(n_units)
    sizes = np.bincount(unit_of_row)
    keys = stratum.astype(np.int64) * (sizes.max() + 1) + sizes
    # In a narrow type they are sorted by radix, which matters since every round of a search deals again.
    order = order[np.argsort(keys.astype(np.min_scalar_type(keys.max()))[order], kind="stable")]
    fold_of_unit = np.empty(n_units, np.int64)
    fold_of_unit[order] = np.arange(n_units) % n_folds
    return fold_of_unit[unit_of_row]


def _deal_stretches(times: Floats, n_folds: int) -> Offsets:
    """Cuts the rows, in order of time, into stretches of one length, and deals those round."""
    n_stretches = min(STRETCHES_A_FOLD * n_folds, len(times))
    fold_of_row = np.empty(len(times), np.int64)
    fold_of_row[np.argsort(times, kind="stable")] = (
        np.arange(len(times)) * n_stretches // len(times) % n_folds
    )
    return fold_of_row


def cross_validation_folds(data: TrainingData, n_folds: int | None, seed: int) -> list[Fold]:
    fold_of_row = assign_folds(data, n_folds, seed)
    return [
        Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(fold_of_row.max() + 1)
    ]


def forward_folds(data: TrainingData) -> list[Fold]:
    """Windows over the latest rows, each with all that came before it. A moment is never split.

    A row with no time is trained on, and never scored. The list is empty if no window has a past.
    """
    if data.times is None:
        return []
    ordered = np.sort(data.times[~np.isnan(data.times)])
    later = ordered[ordered > ordered[:1]]
    if not len(later):
        return []
    starts = np.unique(np.maximum(ordered[(np.array(WINDOW_STARTS) * len(ordered)).astype(int)], later[0]))
    folds = []
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        is_past, is_held = ~(data.times >= start), (data.times >= start) & (data.times < stop)
        if data.groups is not None:
            # A group with rows in the window leaves the past too, unless the same groups run through it all.
            is_apart = is_past & ~np.isin(data.groups, data.groups[is_held])
            if 2 * is_apart.sum() >= is_past.sum():
                is_past = is_apart
        if is_past.sum() >= DEFAULT_FOLDS:
            folds.append(Fold(np.flatnonzero(is_past), np.flatnonzero(is_held)))
    return folds
