"""Cuts each numeric feature into at most 255 bins, once for all the trees."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Bytes, Floats, Offsets
from ensembles.jit import kernel
from ensembles.model.bins import MAX_EDGES, find_bins
from ensembles.parallel import map_in_order

# This share of the edges is spread evenly by value. Bins of equal counts alone would lump a long tail in one.
_SHARE_BY_VALUE = 0.2
_CELLS_FOR_THREADS = 200_000


class BinnedColumn(NamedTuple):
    """What trees may test: a number, or a view of one or two categories. `bins` is by row."""

    feature: int
    edges: Floats
    bins: Bytes
    # For a category, the bin of each level and then of a blank, which is what the model will look up.
    level_bins: Bytes = np.empty(0, np.uint8)
    # For a pair of categories, the levels are the pairs that were seen, and the last stands for all others.
    paired_with: int | None = None
    pair_keys: Offsets = np.empty(0, np.int64)

    @property
    def is_category(self) -> bool:
        return len(self.level_bins) > 0


def bin_numbers(matrix: Floats, features: Offsets, threads: int) -> list[BinnedColumn]:
    """A column for each of these features that is not the same in every row."""

    def bin_feature(feature: int) -> BinnedColumn:
        values = np.array(matrix[:, feature])
        edges = choose_edges(values)
        return BinnedColumn(feature, edges, bins_of(values, edges))

    columns = map_in_order(bin_feature, features.tolist(), threads if matrix.size > _CELLS_FOR_THREADS else 1)
    return [column for column in columns if column.bins.min() < column.bins.max()]


def choose_edges(values: Floats) -> Floats:
    """Minus infinity, and then points halfway between neighbouring values: all, or an even choice of them."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    lower, upper = distinct[:-1], distinct[1:]
    halfway = lower / 2 + upper / 2
    edges = np.where((lower <= halfway) & (halfway < upper), halfway, lower)  # rounding may leave no room
    if len(edges) >= MAX_EDGES:
        # A gap between two values gets a share of the edges by the rows beside it, and by its width.
        rows, widths = counts[:-1] + counts[1:], upper / 4 - lower / 4
        shares = (1 - _SHARE_BY_VALUE) * rows / rows.sum() + _SHARE_BY_VALUE * widths / (widths.sum() or 1)
        edges = edges[_spread_evenly(shares, MAX_EDGES - 1)]
    return np.concatenate([[-np.inf], edges])


def _spread_evenly(shares: Floats, count: int) -> Offsets:
    """Choose about `count` places in proportion to their shares, though none can be chosen twice."""
    for _ in range(4):  # cap each share at one choice's worth, which leaves more for the others
        shares = np.minimum(shares, shares.sum() / count)
    passed = np.cumsum(shares)
    return np.unique(np.searchsorted(passed, (np.arange(count) + 0.5) * passed[-1] / count))


def bins_of(values: Floats, edges: Floats) -> Bytes:
    bins = np.empty(len(values), np.uint8)
    _find_all_bins(values, edges, bins)
    return bins


@kernel
def _find_all_bins(values: Floats, edges: Floats, bins: Bytes) -> None:
    for start in range(0, len(values), 1024):
        find_bins(values[start : start + 1024], edges, bins[start : start + 1024])
