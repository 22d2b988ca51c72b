"""One tree or DAG, as flat arrays."""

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


class Member(NamedTuple):
    splits: Splits
    leaves: Leaves
    projection: Projection = NO_PROJECTION

    @property
    def n_nodes(self) -> int:
        return len(self.splits.feature) + len(self.leaves.weight)
