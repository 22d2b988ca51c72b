"""Growing a tree, depth first."""

import numpy as np

from ensembles.arrays import Indices, Offsets
from ensembles.growing.bags import Bags, bag_of
from ensembles.growing.sketch import Sketch, record_split, sketch_of
from ensembles.jit import fixed_types, inline, kernel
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
        self.max_splits = n_rows

    def grow(self, bags: Bags, features: Indices, sketches: Sketch) -> None:
        """Fill each member's sketch."""
        _grow_trees(self._searcher, self._rules, bags, features, self._stack, sketches)


@fixed_types
@kernel
def _grow_trees(
    searcher: Searcher, rules: Rules, bags: Bags, features: Indices, stack: Offsets, sketches: Sketch
) -> None:
    for member in range(len(bags.sizes)):
        (examples, bag, stream), sketch = bag_of(bags, member), sketch_of(sketches, member)
        for position, row in enumerate(bag):
            sketch.leaf_rows[position] = row
        sketch.size[0], sketch.size[1] = _grow_tree(
            searcher, rules, examples, len(bag), features[member], stream, stack, sketch
        )


@inline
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
    """Split the first `n_rows` of `sketch.leaf_rows` until nothing can be, and count the splits and leaves.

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
