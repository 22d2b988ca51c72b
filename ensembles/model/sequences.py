"""Predicting with boosted sequences: hundreds of small trees that test the same few thresholds.

So each row is first cut into bins at those thresholds, once a member, and the trees then compare bytes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Bytes, Flags, Floats, Ints, Offsets
from ensembles.jit import inline, kernel
from ensembles.model.bins import TEST, find_bins, find_leaves, goes_right, set_cut
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import Member, Pairs, Projection, Splits, Trees
from ensembles.model.pairs import look_up
from ensembles.model.projection import term_value
from ensembles.parallel import batches, map_in_order

BLOCK_ROWS = 1024
# Fewer rows than this are walked down a tree one by one, which is then faster than `find_leaves`.
_FEW_ROWS = 8
_VISITS_FOR_THREADS = 200_000


class TestedColumns(NamedTuple):
    """The features that one member tests. Column `c` is cut at `edges[first_edge[c]:first_edge[c + 1]]`."""

    feature: Ints
    first_edge: Offsets
    edges: Floats
    projection: Projection
    pairs: Pairs
    levels: Ints


class BinnedTrees(NamedTuple):
    tests: NDArray[Any]
    children: Ints
    leaf_value: Floats
    trees: Trees


class BinnedSequence:
    """One member, laid out for predicting."""

    def __init__(self, member: Member, levels: Ints, n_outputs: int) -> None:
        splits = member.splits
        features, column_of_split = np.unique(splits.feature, return_inverse=True)
        tests, edges = np.empty(len(splits.feature), TEST), []
        tests["column"], last_left_bins = column_of_split, np.empty(len(tests), np.int64)
        by_column = np.split(np.argsort(column_of_split), np.bincount(column_of_split).cumsum())
        for own in by_column[:-1]:
            edges.append(np.union1d([-np.inf], splits.threshold[own]))
            last_left_bins[own] = np.searchsorted(edges[-1], splits.threshold[own])
        _complete_tests(splits, member.trees, last_left_bins, tests)
        first_edge = np.cumsum([0, *map(len, edges)])
        self.columns = TestedColumns(
            features, first_edge, np.concatenate([[], *edges]), member.projection, member.pairs, levels
        )
        self.trees = BinnedTrees(tests, splits.children, member.leaves.value, member.trees)
        self._every_column, self._every_tree = np.arange(len(features)), np.arange(len(member.trees.output))
        self._n_outputs = n_outputs

    def bins(self, matrix: FlatMatrix, rows: range, columns: Offsets | None = None) -> Bytes:
        """These rows' bins in these columns, or in all, as (columns, rows)."""
        chosen = self._every_column if columns is None else columns
        bins = np.empty((len(chosen), len(rows)), np.uint8)
        _bin_rows(self.columns, chosen, matrix, rows.start, np.empty(len(rows)), bins)
        return bins

    def sums(self, bins: Bytes, trees: Offsets | None = None) -> Floats:
        """What these trees, or all, add up to for binned rows, as (rows, outputs)."""
        sums = np.zeros((self._n_outputs, bins.shape[1]))
        chosen = self._every_tree if trees is None else trees
        _add_trees(self.trees, chosen, bins, np.empty(bins.shape[1], np.uint8), sums)
        return sums.T


class SequencePredictor:
    """Answers as `Predictor` does. Trees and members are added in order, whatever the batch."""

    def __init__(self, members: Sequence[Member], levels: Ints, n_outputs: int) -> None:
        self.sequences = [BinnedSequence(member, levels, n_outputs) for member in members]
        self._n_features, self._n_outputs = len(levels), n_outputs
        self._n_trees = sum(len(member.trees.output) for member in members)

    def mean(self, matrix: Floats, threads: int | None) -> Floats:
        sums = np.zeros((len(matrix), self._n_outputs))
        self.add_outputs(matrix, range(len(self.sequences)), sums, threads)
        return sums / len(self.sequences)

    def add_outputs(
        self, matrix: Floats, members: range, sums: Floats, threads: int | None, wanted: Flags | None = None
    ) -> None:
        """Add these members' outputs to `sums`; with `wanted`, (members, rows), only where it is true."""
        if wanted is not None:
            for member, rows in zip(members, map(np.flatnonzero, wanted), strict=True):
                own = np.zeros((len(rows), self._n_outputs))
                self.add_outputs(matrix[rows], range(member, member + 1), own, threads)
                sums[rows] += own
            return
        flat = flatten(matrix)
        if flat.n_features != self._n_features:
            raise ValueError(f"The matrix has {flat.n_features} features, not {self._n_features}.")

        def add_block(rows: range) -> None:
            for sequence in self.sequences[members.start : members.stop]:
                sums[rows.start : rows.stop] += sequence.sums(sequence.bins(flat, rows))

        is_long = len(matrix) > BLOCK_ROWS and len(matrix) * self._n_trees >= _VISITS_FOR_THREADS
        list(map_in_order(add_block, batches(range(len(matrix)), BLOCK_ROWS), threads if is_long else 1))


@kernel
def _complete_tests(splits: Splits, trees: Trees, last_left_bins: Offsets, tests: NDArray[Any]) -> None:
    """Give each test its cut, and the first leaf on each side. Children come later, so go backwards."""
    for tree in range(len(trees.output)):
        first_leaf = trees.start[tree] + tree
        for split in range(trees.start[tree + 1] - 1, trees.start[tree] - 1, -1):
            test, left, right = tests[split], splits.children[split, 0], splits.children[split, 1]
            set_cut(test, last_left_bins[split], splits.blank_right[split])
            test["leaf"] = ~left - first_leaf if left < 0 else tests[left]["leaf"]
            test["right_leaf"] = ~right - first_leaf if right < 0 else tests[right]["leaf"]


@kernel
def _bin_rows(
    columns: TestedColumns, chosen: Offsets, matrix: FlatMatrix, first_row: int, values: Floats, bins: Bytes
) -> None:
    for line, column in enumerate(chosen):
        _read_feature(columns, columns.feature[column], matrix, first_row, values)
        find_bins(
            values, columns.edges[columns.first_edge[column] : columns.first_edge[column + 1]], bins[line]
        )


@inline
def _read_feature(
    columns: TestedColumns, feature: int, matrix: FlatMatrix, first_row: int, values: Floats
) -> None:
    projection, term = columns.projection, feature - matrix.n_features  # Each of its outputs is one term.
    if term < 0:
        for row in range(len(values)):
            values[row] = cell(matrix, first_row + row, feature)
    elif term < len(projection.feature):
        source = projection.feature[term]
        for row in range(len(values)):
            values[row] = term_value(
                projection, term, columns.levels[source], cell(matrix, first_row + row, source)
            )
    else:
        look_up(columns.pairs, term - len(projection.feature), columns.levels, matrix, first_row, values)


@kernel
def _add_trees(binned: BinnedTrees, chosen: Offsets, bins: Bytes, leaves: Bytes, sums: Floats) -> None:
    for tree in chosen:
        root, own_sums = binned.trees.start[tree], sums[binned.trees.output[tree]]
        if len(leaves) < _FEW_ROWS:
            for row in range(len(leaves)):
                own_sums[row] += binned.leaf_value[_walk_down(binned, root, bins, row)]
        else:
            find_leaves(binned.tests[root : binned.trees.start[tree + 1]], bins, 0, leaves)
            values = binned.leaf_value[root + tree :]
            for row in range(len(leaves)):
                own_sums[row] += values[leaves[row]]


@inline
def _walk_down(binned: BinnedTrees, node: int, bins: Bytes, row: int) -> int:
    """The leaf that one row reaches from this node."""
    while node >= 0:
        test = binned.tests[np.uint32(node)]
        side = goes_right(bins[test["column"], row], test["shift"], test["last_left"])
        node = binned.children[np.uint32(node), np.uint32(side)]
    return ~node
