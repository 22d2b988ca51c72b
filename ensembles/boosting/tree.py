"""Grows one tree, best first: the leaf whose cut gains most is split next, until there are enough leaves."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Bytes, Floats, Indices, Offsets
from ensembles.boosting import histograms
from ensembles.boosting.cuts import TreeContext, best_cut, newton_step
from ensembles.boosting.histograms import BinnedTable, hessian_of
from ensembles.jit import inline
from ensembles.model.bins import goes_right, set_cut

LEAF = np.dtype(
    [
        # Its rows are `rows[start:stop]`.
        ("start", np.int64),
        ("stop", np.int64),
        ("sums", np.int64),
        ("depth", np.int64),
        ("histogram", np.int64),
        # Its step must lie between these, which is what keeps a monotone column monotone.
        ("lowest", np.float64),
        ("highest", np.float64),
        # Its best cut.
        ("gain", np.float64),
        ("column", np.int64),
        ("last_left_bin", np.int64),
        ("blank_right", np.int64),
        ("left_sums", np.int64),
    ]
)


class Limits(NamedTuple):
    max_depth: int
    min_rows: int
    longest_step: float


class Workspace(NamedTuple):
    """Scratch arrays. Split `s` keeps its left rows in the leaf that it divides, and starts leaf `s + 1`."""

    leaves: NDArray[Any]
    histograms: Offsets  # (leaves, bins)
    first_bin: Offsets
    spare_rows: Indices
    leaf_of_row: Bytes
    leaf_totals: Floats  # zero between uses


@inline
def grow_tree(
    table: BinnedTable,
    rows: Indices,
    sums: Offsets,
    context: TreeContext,
    limits: Limits,
    workspace: Workspace,
    tests: NDArray[Any],
    gains: Floats,
) -> int:
    """Write the tree's splits into `tests` and `gains`, and count them. The leaves stay in `workspace`."""
    root, n_bins = workspace.leaves[0], context.first_bin[-1]
    root["start"], root["stop"], root["depth"], root["histogram"] = 0, len(rows), 0, 0
    root["lowest"], root["highest"] = -limits.longest_step, limits.longest_step
    _fill_histogram(root, table, rows, sums, context, workspace)
    root["sums"] = workspace.histograms[0, context.first_bin[1] - 1]
    _find_cut(root, table, context, limits, workspace)
    for split in range(len(workspace.leaves) - 1):
        chosen = _leaf_with_most_gain(workspace.leaves[: split + 1])
        left, right, test = workspace.leaves[chosen], workspace.leaves[split + 1], tests[split]
        if left["gain"] <= 0:
            return split
        test["column"], test["leaf"], test["right_leaf"] = left["column"], chosen, split + 1
        gains[split] = left["gain"]
        set_cut(test, left["last_left_bin"], left["blank_right"])
        middle = left["start"] + _partition(
            rows[left["start"] : left["stop"]], table, test, workspace.spare_rows
        )
        _divide(left, right, middle, table, context)
        if split + 2 < len(workspace.leaves):
            # The larger child takes over its parent's histogram.
            is_left_smaller = middle - left["start"] < right["stop"] - middle
            smaller, larger = (left, right) if is_left_smaller else (right, left)
            larger["histogram"], smaller["histogram"] = left["histogram"], split + 1
            _fill_histogram(smaller, table, rows, sums, context, workspace)
            histograms.subtract(
                workspace.histograms[larger["histogram"], :n_bins], workspace.histograms[split + 1]
            )
            for child in (chosen, split + 1):
                _find_cut(workspace.leaves[child], table, context, limits, workspace)
    return len(workspace.leaves) - 1


@inline
def bounded(step: float, leaf: np.void) -> float:
    return float(min(max(step, leaf["lowest"]), leaf["highest"]))


@inline
def _leaf_with_most_gain(leaves: NDArray[Any]) -> int:
    best = 0
    for index in range(1, len(leaves)):
        if leaves[index]["gain"] > leaves[best]["gain"]:
            best = index
    return best


@inline
def _fill_histogram(
    leaf: np.void,
    table: BinnedTable,
    rows: Indices,
    sums: Offsets,
    context: TreeContext,
    workspace: Workspace,
) -> None:
    own_rows = rows[leaf["start"] : leaf["stop"]]
    histograms.fill(
        workspace.histograms[leaf["histogram"]], table, context.columns, context.first_bin, own_rows, sums
    )


@inline
def _find_cut(
    leaf: np.void, table: BinnedTable, context: TreeContext, limits: Limits, workspace: Workspace
) -> None:
    n_rows, leaf["gain"] = leaf["stop"] - leaf["start"], 0.0
    if n_rows >= 2 * limits.min_rows and leaf["depth"] < limits.max_depth:
        # Histograms hold no counts, so a side's rows are reckoned from its share of the hessian.
        least_hessian = int(hessian_of(leaf["sums"]) * (limits.min_rows - 0.5) / n_rows) + 1
        cut = best_cut(workspace.histograms[leaf["histogram"]], table, context, leaf["sums"], least_hessian)
        leaf["gain"], leaf["column"], leaf["last_left_bin"], leaf["blank_right"], leaf["left_sums"] = cut


@inline
def _partition(rows: Indices, table: BinnedTable, test: np.void, spare: Indices) -> int:
    """Put the rows that go left first, and count them. Each row is written to both sides, and kept by one."""
    bins, shift, last_left = table.by_column[test["column"]], test["shift"], test["last_left"]
    n_left = n_right = 0
    for row in rows:
        rows[np.uint64(n_left)] = spare[np.uint64(n_right)] = row
        is_right = goes_right(bins[row], shift, last_left)
        n_left, n_right = n_left + 1 - is_right, n_right + is_right
    right_rows = rows[n_left:]
    for at in range(n_right):
        right_rows[at] = spare[at]
    return n_left


@inline
def _divide(left: np.void, right: np.void, middle: int, table: BinnedTable, context: TreeContext) -> None:
    """Turn a leaf into its own left child, and fill in the right one."""
    right["start"], right["stop"], left["stop"] = middle, left["stop"], middle
    right["sums"], left["sums"] = left["sums"] - left["left_sums"], left["left_sums"]
    right["depth"] = left["depth"] = left["depth"] + 1
    right["lowest"], right["highest"] = left["lowest"], left["highest"]
    # A monotone cut bounds both sides at the midpoint of their steps, so that no leaf below the low side
    # can ever pass one below the high side.
    direction = table.direction[left["column"]]
    left_step = bounded(newton_step(left["sums"], context), left)
    between = (left_step + bounded(newton_step(right["sums"], context), right)) / 2
    if direction > 0:
        left["highest"] = right["lowest"] = between
    elif direction < 0:
        left["lowest"] = right["highest"] = between
