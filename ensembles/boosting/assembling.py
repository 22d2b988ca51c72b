"""Turns grown trees, which test bins, into a member of a model, which tests the table's own values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.boosting.binning import BinnedColumn
from ensembles.boosting.rounds import TreeBatch
from ensembles.jit import kernel
from ensembles.model.bins import MAX_EDGES, MAX_LEAVES, TEST
from ensembles.model.member import NO_FLOATS, NO_INTS, Leaves, Member, Pairs, Projection, Splits, Trees

_NO_TREES = TreeBatch(np.zeros(1, np.int32), NO_INTS, np.empty(0, TEST), NO_FLOATS, NO_FLOATS, NO_FLOATS)


def assemble(
    batches: Sequence[TreeBatch], columns: Sequence[BinnedColumn], n_features: int, unit: float
) -> tuple[Member, Floats]:
    """The member, and the gain of its splits by feature. `unit` is that of the scaled targets."""
    grown = TreeBatch._make(map(np.concatenate, zip(_NO_TREES, *batches, strict=True)))
    # The positive differences are the trees' sizes. The others lie between batches, where `start` restarts.
    sizes = np.diff(grown.start)
    trees, tests = Trees(_starts(sizes[sizes > 0]), grown.output), grown.tests
    children = np.empty((len(tests), 2), np.int32)
    _link_children(tests, trees.start, np.empty(MAX_LEAVES, np.int64), children)

    # A number keeps its feature. The member derives further features: categories' bins, and then pairs'.
    used = np.unique(tests["column"]).tolist()
    singles = [index for index in used if columns[index].is_category and columns[index].paired_with is None]
    pairs = [index for index in used if columns[index].paired_with is not None]
    features = np.array([column.feature for column in columns], np.int32)
    features[singles + pairs] = n_features + np.arange(len(singles + pairs))
    thresholds = np.tile(np.arange(MAX_EDGES) + 0.5, (len(used), 1))
    for line, index in zip(thresholds, used, strict=True):
        if not columns[index].is_category:
            line[: len(columns[index].edges)] = columns[index].edges

    threshold = thresholds[np.searchsorted(used, tests["column"]), tests["last_left"] + tests["shift"]]
    member = Member(
        Splits(features[tests["column"]], threshold, tests["shift"] > 0, children),
        Leaves(grown.leaf_weights, unit * grown.leaf_values, NO_INTS, NO_INTS),
        _projection([columns[index] for index in singles]),
        trees,
        _pairs([columns[index] for index in pairs]),
    )
    # A split on a pair gives half of its gain to each category. Any other gives both halves to one feature.
    halves = [
        np.bincount(of[member.splits.feature], grown.gains / 2, n_features)
        for of in member.sources(n_features)
    ]
    return member, np.add(*halves, dtype=np.float64)


def _projection(columns: Sequence[BinnedColumn]) -> Projection:
    return Projection(
        start=np.arange(len(columns) + 1, dtype=np.int32),
        feature=np.array([column.feature for column in columns], np.int32),
        centre=np.zeros(len(columns)),
        weight=np.ones(len(columns)),
        table=_starts([len(column.level_bins) for column in columns])[:-1],
        level_values=np.concatenate([NO_INTS, *(column.level_bins for column in columns)]),
    )


def _pairs(columns: Sequence[BinnedColumn]) -> Pairs:
    return Pairs(
        first=np.array([column.feature for column in columns], np.int32),
        second=np.array([column.paired_with for column in columns], np.int32),
        unseen=np.array([column.level_bins[-1] for column in columns], np.int32),
        start=_starts([len(column.pair_keys) for column in columns]),
        key=np.concatenate([NO_FLOATS, *(column.pair_keys for column in columns)]),
        value=np.concatenate([NO_INTS, *(column.level_bins[:-1] for column in columns)]),
    )


def _starts(sizes: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)


@kernel
def _link_children(tests: NDArray[Any], start: Ints, edge_to_leaf: Offsets, children: Ints) -> None:
    """Fill in `children`. A split takes the place of the leaf that it divided, and has two leaves below."""
    for tree in range(len(start) - 1):
        first_leaf = start[tree] + tree
        for split in range(start[tree], start[tree + 1]):
            left, right = tests[split]["leaf"], tests[split]["right_leaf"]
            if split > start[tree]:
                parent, side = divmod(edge_to_leaf[left], 2)
                children[parent, side] = split
            children[split, 0], children[split, 1] = ~(first_leaf + left), ~(first_leaf + right)
            edge_to_leaf[left], edge_to_leaf[right] = 2 * split, 2 * split + 1
