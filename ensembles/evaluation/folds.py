"""Deals rows into cross-validation folds."""

import numpy as np

from ensembles.arrays import Offsets
from ensembles.errors import InputError
from ensembles.schema import TrainingData

DEFAULT_FOLDS = 5


def count_units(data: TrainingData) -> int:
    """The number of things that can be held out separately: groups, or else rows."""
    return data.n_rows if data.groups is None else int(data.groups.max()) + 1


def assign_folds(data: TrainingData, n_folds: int | None, seed: int) -> Offsets:
    """Each row's fold. Groups stay whole, and classes are spread as evenly as that allows."""
    n_units = count_units(data)
    if n_folds is None:
        n_folds = min(DEFAULT_FOLDS, n_units)
    if n_units == 1:
        raise InputError("Every row is in the same group, so none can be held out.", field="groups")
    if not 2 <= n_folds <= n_units:
        units = "rows" if data.groups is None else "groups"
        raise InputError(f"Cannot make {n_folds} folds from {n_units} {units}.", field="folds")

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
