"""Growing a tree, depth first."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, Offsets
from ensembles.growing.bags import Bag, Bags, bag_of
from ensembles.growing.sketch import Sketch, Sketches, record_split, sketch_of
from ensembles.growing.tapering import choose_favourites, features_to_draw, forget_scores
from ensembles.jit import inline, kernel
from ensembles.splitting.criteria import score_unsplit
from ensembles.splitting.node import Examples, Node, open_node
from ensembles.splitting.partition import partition
from ensembles.splitting.search import NO_FEATURE, Cut, FeatureDraw, Rules, Searcher, find_split, no_cut

_NO_PARENT = -1
_LEFT, _RIGHT = 0, 1


class _Pending(NamedTuple):
    """A node that has its rows, `sketch.leaf_rows[start:end]`, and is not yet a split or a leaf."""

    start: int
    end: int
    depth: int
    n_constant: int  # how many features its ancestors found to be constant
    parent: int
    side: int


class TreeGrower:
    def __init__(self, searcher: Searcher, rules: Rules, n_rows: int) -> None:
        self._searcher, self._rules = searcher, rules
        self._stack = np.empty((min(n_rows, rules.max_depth) + 1, len(_Pending._fields)), np.int64)
        self.max_splits = n_rows

    def grow(self, bags: Bags, features: Indices, sketches: Sketches) -> None:
        """Fill each member's sketch."""
        _grow_trees(self._searcher, self._rules, bags, features, self._stack, sketches)


@kernel
def _grow_trees(
    searcher: Searcher, rules: Rules, bags: Bags, features: Indices, stack: Offsets, sketches: Sketches
) -> None:
    for member in range(len(bags.sizes)):
        sketches.n_splits[member], sketches.n_leaves[member] = _grow_tree(
            searcher, rules, bag_of(bags, member), features[member], stack, sketch_of(sketches, member)
        )


@inline
def _grow_tree(
    searcher: Searcher, rules: Rules, bag: Bag, features: Indices, stack: Offsets, sketch: Sketch
) -> tuple[int, int]:
    """Split the bag until no node can be split, and return the numbers of splits and leaves.

    Each split reorders its node's rows in place, and its left side is grown first. So the leaves are finished
    from left to right, and `sketch.leaf_rows` ends up holding the bag leaf by leaf.
    """
    for position, row in enumerate(bag.rows):
        sketch.leaf_rows[position] = row
    forget_scores(rules, searcher.feature_scores)
    n_splits = n_leaves = n_favourites = 0
    n_pending = _push(stack, 0, _Pending(0, len(bag.rows), 0, 0, _NO_PARENT, _LEFT))
    while n_pending:
        node, n_pending = _pop(stack, n_pending)
        rows = sketch.leaf_rows[node.start : node.end]
        n_wanted = features_to_draw(rules, len(rows) / len(bag.rows))
        draw = FeatureDraw(features, node.n_constant, n_favourites, n_wanted, bag.stream)
        cut, gain, n_constant = _choose_cut(searcher, rules, bag.examples, rows, node.depth, draw)
        if cut.feature == NO_FEATURE:
            _attach(sketch, node, ~n_leaves)
            sketch.leaf_end[n_leaves] = node.end
            n_leaves += 1
            continue
        if node.parent == _NO_PARENT:
            n_favourites = choose_favourites(rules, features[n_constant:], searcher.feature_scores)
        sides = partition(searcher, rows, cut)
        record_split(sketch, n_splits, cut, sides, gain)
        _attach(sketch, node, n_splits)
        middle, depth = node.start + sides.n_left, node.depth + 1
        n_pending = _push(stack, n_pending, _Pending(middle, node.end, depth, n_constant, n_splits, _RIGHT))
        n_pending = _push(stack, n_pending, _Pending(node.start, middle, depth, n_constant, n_splits, _LEFT))
        n_splits += 1
    return n_splits, n_leaves


@inline
def _choose_cut(
    searcher: Searcher, rules: Rules, examples: Examples, rows: Indices, depth: int, draw: FeatureDraw
) -> tuple[Cut, float, int]:
    """The node's best cut, or none for a leaf; its decrease in impurity; and the constant features' count."""
    if depth == rules.max_depth or len(rows) < 2 * rules.min_rows:
        return no_cut(-np.inf), 0.0, 0
    node = open_node(examples, searcher.gathered, rows, rules.criterion, examples.targets[rows[0]])
    if node.is_pure:
        return no_cut(-np.inf), 0.0, 0
    cut, n_constant = find_split(searcher, rules, node, draw, False, -np.inf)
    return cut, _gain(searcher, rules, node, cut), n_constant


@inline
def _gain(searcher: Searcher, rules: Rules, node: Node, cut: Cut) -> float:
    gain = max(cut.score - score_unsplit(searcher.sums, node), 0.0)
    # A node of two classes is searched by squared error, which is half of its Gini impurity.
    return gain if node.criterion == rules.criterion else 2 * gain


@inline
def _attach(sketch: Sketch, node: _Pending, child: int) -> None:
    """Tell the node's parent which split, or ~leaf, the node became."""
    if node.parent != _NO_PARENT:
        sketch.children[np.uint64(node.parent), np.uint64(node.side)] = child


@inline
def _push(stack: Offsets, size: int, node: _Pending) -> int:
    top = stack[np.uint64(size)]
    top[0], top[1], top[2], top[3], top[4], top[5] = node
    return size + 1


@inline
def _pop(stack: Offsets, size: int) -> tuple[_Pending, int]:
    top = stack[np.uint64(size - 1)]
    return _Pending(top[0], top[1], top[2], top[3], top[4], top[5]), size - 1
