"""Growing a tree, depth first."""

import numpy as np

from ensembles.arrays import Indices, Offsets
from ensembles.growing.sketch import Sketch, allocate_sketch, record_split
from ensembles.jit import fixed_types, kernel
from ensembles.randomness import Stream
from ensembles.splitting.criteria import score_unsplit
from ensembles.splitting.node import Examples, open_node
from ensembles.splitting.partition import partition
from ensembles.splitting.search import NO_FEATURE, Rules, Searcher, find_split

_END, _DEPTH, _N_CONSTANT, _EDGE = range(4)
_ROOT_EDGE = -1


class TreeGrower:
    def __init__(self, searcher: Searcher, rules: Rules, n_rows: int) -> None:
        self._searcher, self._rules = searcher, rules
        self._stack = np.empty((min(n_rows, rules.max_depth) + 1, 4), np.int64)
        self.sketch = allocate_sketch(n_rows, n_rows)

    def grow(self, examples: Examples, bag: Indices, features: Indices, stream: Stream) -> tuple[int, int]:
        """Fill the sketch, and give the numbers of splits and leaves."""
        self.sketch.leaf_rows[: len(bag)] = bag
        return _grow_tree(
            self._searcher, self._rules, examples, len(bag), features, stream, self._stack, self.sketch
        )


@fixed_types
@kernel
def _grow_tree(
    searcher: Searcher,
    rules: Rules,
    examples: Examples,
    n_rows: int,
    features: Indices,
    stream: Stream,
    stack: Offsets,
    sketch: Sketch,
) -> tuple[int, int]:
    """Split the first `n_rows` of `sketch.leaf_rows` until nothing can be.

    Left sides go first, so the node in hand always starts where the last leaf ended.
    """
    n_splits = n_leaves = n_waiting = 0
    start, end, depth, n_constant, edge = 0, n_rows, 0, 0, _ROOT_EDGE
    while True:
        rows, child = sketch.leaf_rows[start:end], ~n_leaves
        if depth < rules.max_depth and len(rows) >= 2 * rules.min_rows:
            node = open_node(examples, searcher.gathered, rows, rules.criterion, examples.targets[rows[0]])
            if not node.is_pure:
                cut, n_constant = find_split(
                    searcher, rules, node, features, n_constant, stream, False, -np.inf
                )
                if cut.feature != NO_FEATURE:
                    gain = cut.score - score_unsplit(searcher.sums, node.criterion, node.n_blocks)
                    if node.criterion != rules.criterion:
                        gain *= 2  # Gini on two classes, which was searched as squared error
                    parting = partition(searcher, rows, cut)
                    record_split(sketch, n_splits, cut.feature, parting, max(gain, 0.0))
                    child, depth = n_splits, depth + 1
                    waiting = stack[n_waiting]
                    waiting[_END], waiting[_DEPTH], waiting[_N_CONSTANT] = end, depth, n_constant
                    waiting[_EDGE] = 2 * child + 1
                    n_splits, n_waiting, end = n_splits + 1, n_waiting + 1, start + parting.n_left
        if edge != _ROOT_EDGE:
            sketch.children[edge >> 1, edge & 1] = child
        if child >= 0:
            edge = 2 * child
            continue
        sketch.leaf_end[n_leaves] = end
        n_leaves += 1
        if not n_waiting:
            return n_splits, n_leaves
        n_waiting -= 1
        waiting = stack[n_waiting]
        start, end, depth, n_constant, edge = (
            end,
            waiting[_END],
            waiting[_DEPTH],
            waiting[_N_CONSTANT],
            waiting[_EDGE],
        )
