"""Growing a DAG, level by level (Shotton et al. 2013)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ensembles.arrays import Indices
from ensembles.growing.bags import Bag, Bags, bag_of
from ensembles.growing.level import Level, close_leaves, descend, split_parents
from ensembles.growing.merging import allocate_wiring, move_edges, start_wiring
from ensembles.growing.sketch import Sketch, Sketches, sketch_of
from ensembles.splitting.search import Rules, Searcher


class DagGrower:
    def __init__(
        self,
        searcher: Searcher,
        rules: Rules,
        n_rows: int,
        n_classes: int,
        *,
        width: int,
        max_passes: int,
        resplit: bool,
    ) -> None:
        """With `resplit` this is LSearch. Without, splits stay as a tree would make them: ClusterSearch."""
        self._searcher, self._rules, self._max_passes, self._resplit = searcher, rules, max_passes, resplit
        self._width = width = min(width, n_rows)
        self._wiring = allocate_wiring(width, n_classes)
        self._level = Level(
            rows=np.empty(n_rows, np.uint32),
            node_start=np.empty(width + 2, np.int64),
            node_code=np.empty(width, np.int32),
            parent_start=np.empty((width, 3), np.int64),
            edge_of_side=np.zeros((width, 2), np.int32),
            node_of_row=np.empty(n_rows, np.int32),
            centre=np.empty(1),
        )
        self.max_splits = width * rules.max_depth

    def grow(self, bags: Bags, features: Indices, sketches: Sketches) -> None:
        """Fill each member's sketch."""
        for member in range(len(bags.sizes)):
            sketches.n_splits[member], sketches.n_leaves[member] = self._grow_dag(
                bag_of(bags, member), features[member], sketch_of(sketches, member)
            )

    def _grow_dag(self, bag: Bag, features: Indices, sketch: Sketch) -> tuple[int, int]:
        """Split a level's nodes, wire their edges to children, and descend. Counts the splits and leaves."""
        level, wiring = self._level, self._wiring
        level.rows[: len(bag.rows)], level.node_start[:2] = bag.rows, (0, len(bag.rows))
        split = partial(split_parents, self._searcher, self._rules, bag, features, level, wiring, sketch)
        n_splits = n_leaves = 0
        node_of_side, n_nodes = np.empty((0, 2), np.int64), 1
        for depth in range(self._rules.max_depth + 1):
            level.node_code[:n_nodes] = -1
            # The centre is the median of the nodes' first targets. An outlier could drag a mean so far from
            # the other targets that their differences were lost in rounding.
            firsts = np.sort(bag.examples.targets[level.rows[level.node_start[:n_nodes]]])
            level.centre[0] = firsts[n_nodes // 2]
            n_parents = split(n_splits, n_nodes, False) if depth < self._rules.max_depth else 0
            n_leaves = close_leaves(level, n_nodes, sketch, n_leaves)
            sketch.children[n_splits - len(node_of_side) : n_splits] = level.node_code[node_of_side]
            if not n_parents:
                break
            self._wire(n_parents, partial(split, n_splits, n_parents, True))
            # A child that every edge has left is no node.
            children, nodes = np.unique(wiring.child_of[level.edge_of_side[:n_parents]], return_inverse=True)
            node_of_side, n_nodes = nodes.reshape(-1, 2), len(children)
            descend(level, node_of_side, n_nodes, bag.rows)
            n_splits += n_parents
        return n_splits, n_leaves

    def _wire(self, n_parents: int, split_again: Callable[[], int]) -> None:
        """Give each edge a child, by passes that each lower the level's cost until none does."""
        edges = np.arange(2 * n_parents)
        if len(edges) <= self._width:
            self._wiring.child_of[edges] = edges
            return
        start_wiring(self._wiring, len(edges), self._width)
        for _ in range(self._max_passes):
            n_changes = split_again() if self._resplit else 0
            if not n_changes + move_edges(self._wiring, edges, self._width):
                return
