"""One member of an ensemble, as flat arrays: a tree, a DAG, or a boosted sequence of trees."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Ints

NO_INTS: Ints = np.empty(0, np.int32)
NO_FLOATS: Floats = np.empty(0, np.float64)
NUMERIC = -1


class Projection(NamedTuple):
    """Features that one member derives from the matrix: rotated components, and its orders of categories.

    Output `j` adds up terms `start[j]:start[j + 1]` in order. A term is `(value - centre) * weight`.
    Where `table` is NUMERIC, the value is that of matrix feature `feature`, and a blank makes the term 0.
    Otherwise it is `level_values[table + level]`, and a blank is the level after the last.
    """

    start: Ints
    feature: Ints
    centre: Floats
    weight: Floats
    table: Ints
    level_values: Ints

    @property
    def n_outputs(self) -> int:
        return len(self.start) - 1


NO_PROJECTION = Projection(np.zeros(1, np.int32), NO_INTS, NO_FLOATS, NO_FLOATS, NO_INTS, NO_INTS)


class Splits(NamedTuple):
    """The inner nodes. Split 0 is the root; a member with no splits is its one leaf.

    A row goes to `children[split, 0]` when its value is at most the threshold, else to `children[split, 1]`.
    A child is a later split, or `~leaf` when negative. In a DAG several splits share a child.
    Features past those of the matrix are the projection's outputs; only these carry categories.
    """

    feature: Ints
    threshold: Floats
    blank_right: Flags
    children: Ints


class Leaves(NamedTuple):
    """What each leaf predicts, and the training weight that reached it.

    For regression `value[leaf]` is the mean, and for two classes the share of the second; `start` and
    `label` are then empty. With more classes a leaf lists only those that it holds, so that size follows
    the rows: entries `start[leaf]:start[leaf + 1]` of `label` and `value` are classes and their shares.
    """

    weight: Floats
    value: Floats
    start: Ints
    label: Ints

    def dense(self, n_outputs: int) -> Floats:
        """The outputs as a (leaves, outputs) table."""
        if not len(self.start):
            return self.value[:, None]
        table = np.zeros((len(self.weight), n_outputs))
        table[np.repeat(np.arange(len(self.weight)), np.diff(self.start)), self.label] = self.value
        return table


class Trees(NamedTuple):
    """The trees of a boosted sequence, which lie end to end in its splits and leaves. Others have none.

    Tree `t` has splits `start[t]:start[t + 1]`, root first, and one leaf more than that. Each leaf holds one
    number, which is added to the member's output `output[t]`.
    """

    start: Ints
    output: Ints


NO_TREES = Trees(NO_INTS, NO_INTS)


class Pairs(NamedTuple):
    """Features that a boosted sequence derives from two categories at once. They follow its projection's.

    Pair `p` lists the combinations of levels that it knows in `key[start[p]:start[p + 1]]`, in ascending
    order, as `pair_keys` numbers them. Each has its `value`, and any other combination has `unseen[p]`.
    """

    first: Ints
    second: Ints
    unseen: Ints
    start: Ints
    key: Floats
    value: Ints


NO_PAIRS = Pairs(NO_INTS, NO_INTS, NO_INTS, NO_INTS, NO_FLOATS, NO_INTS)


class Member(NamedTuple):
    splits: Splits
    leaves: Leaves
    projection: Projection = NO_PROJECTION
    trees: Trees = NO_TREES
    pairs: Pairs = NO_PAIRS

    @property
    def is_sequence(self) -> bool:
        return len(self.trees.start) > 0

    @property
    def n_nodes(self) -> int:
        return len(self.splits.feature) + len(self.leaves.weight)

    def tree(self, index: int) -> "Member":
        """One tree of a boosted sequence, as a member of its own."""
        first, end = self.trees.start[index : index + 2]
        own_leaves = slice(first + index, end + index + 1)
        splits = Splits._make(array[first:end] for array in self.splits)
        children = np.where(splits.children < 0, splits.children + first + index, splits.children - first)
        leaves = Leaves(self.leaves.weight[own_leaves], self.leaves.value[own_leaves], NO_INTS, NO_INTS)
        return Member(splits._replace(children=children), leaves, self.projection, pairs=self.pairs)

    def sources(self, n_features: int) -> tuple[Ints, Ints]:
        """For each feature that a split may test, the two of the matrix that it comes from, or the one twice.

        This is for members that rotate nothing, whose projection has one term an output.
        """
        single = np.concatenate([np.arange(n_features, dtype=np.int32), self.projection.feature])
        return np.concatenate([single, self.pairs.first]), np.concatenate([single, self.pairs.second])
