"""One level of a DAG: its parents' splits, and the descent of their rows to the next level."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets
from ensembles.growing.bags import Bag
from ensembles.growing.merging import MARGIN, Wiring, join_child, leave_child
from ensembles.growing.sketch import Sketch, record_split
from ensembles.jit import inline, kernel
from ensembles.lanes import four, largest, store
from ensembles.splitting.criteria import score_cuts, score_unsplit
from ensembles.splitting.node import Examples, Node, open_node
from ensembles.splitting.partition import partition
from ensembles.splitting.search import NO_FEATURE, FeatureDraw, Rules, Searcher, find_split
from ensembles.splitting.sums import (
    BOTH_BASES,
    EMPTY,
    LEFT_BASE,
    POOL,
    RIGHT_BASE,
    RUNNING,
    add_slots,
    clear_slot,
)

_NOWHERE = -1


class Level(NamedTuple):
    """A level's nodes are its parents, which are split, and its new leaves."""

    rows: Indices  # node by node
    node_start: Offsets
    node_code: Ints  # by node: its split, or ~leaf
    parent_start: Offsets  # (parents, 3): where its rows start, where its right side starts, where they end
    edge_of_side: Ints  # (parents, 2): the edge that each side's rows follow
    node_of_row: Ints  # by row of the table
    centre: Floats  # one target, shared by all nodes so that their sums can be added


@kernel
def split_parents(
    searcher: Searcher,
    rules: Rules,
    bag: Bag,
    features: Indices,
    level: Level,
    wiring: Wiring,
    sketch: Sketch,
    first_split: int,
    count: int,
    is_wired: bool,
) -> int:
    """Give each of `count` nodes its best split, and count those that took one.

    Before the level is wired, a node is split as in a tree, and becomes the next parent if it can be split.
    Afterwards a parent takes a new split only if that lowers the cost of its two children.
    """
    examples, n_split = bag.examples, 0
    draw = FeatureDraw(features, 0, 0, rules.max_features, bag.stream)
    for index in range(count):
        parent = index if is_wired else n_split
        bounds = level.parent_start[parent]
        if not is_wired:
            bounds[0], bounds[2] = level.node_start[index], level.node_start[index + 1]
        rows = level.rows[bounds[0] : bounds[2]]
        node = open_node(examples, searcher.gathered, rows, rules.criterion, level.centre[0])
        if node.is_pure:
            continue
        score_to_beat = _load_bases(searcher, node, wiring, parent, is_wired)
        cut, _ = find_split(searcher, rules, node, draw, is_wired, score_to_beat)
        if cut.feature != NO_FEATURE:
            sides = partition(searcher, rows, cut)
            bounds[1] = bounds[0] + sides.n_left
            # Edges 2p and 2p + 1 keep their children; a crossed cut swaps which side follows which.
            for side in range(2):
                edge = level.edge_of_side[parent, side] = 2 * parent + (side ^ cut.crossed)
                _sum_edge(examples, level, level.rows[bounds[side] : bounds[side + 1]], wiring, edge)
            gain = _own_gain(searcher, node, wiring, 2 * parent)
            record_split(sketch, first_split + parent, cut, sides, gain)
            if not is_wired:
                level.node_code[index] = first_split + parent
            n_split += 1
        if is_wired:
            join_child(wiring, 2 * parent)
            join_child(wiring, 2 * parent + 1)
    return n_split


@inline
def _load_bases(searcher: Searcher, node: Node, wiring: Wiring, parent: int, is_wired: bool) -> float:
    """Take the parent's rows out of its children, which leaves the bases, and return the score to beat."""
    sums, n_blocks = searcher.sums, node.n_blocks
    if not is_wired:
        for slot in (LEFT_BASE, RIGHT_BASE, BOTH_BASES):
            clear_slot(sums, n_blocks, slot)
        return -np.inf
    for side in range(2):
        edge = 2 * parent + side
        leave_child(wiring, edge)
        _load_slot(searcher, node, LEFT_BASE + side, wiring.child_sums[:, wiring.child_of[edge]])
    add_slots(sums, n_blocks, BOTH_BASES, LEFT_BASE, RIGHT_BASE)
    score = _score_edges(searcher, node, wiring, 2 * parent, LEFT_BASE, BOTH_BASES)
    return score + MARGIN * abs(score)


@inline
def _score_edges(
    searcher: Searcher, node: Node, wiring: Wiring, first_edge: int, origin: int, bases: int
) -> float:
    """The score of a parent's present split, with slot `origin` on its left and `bases` in the pool."""
    _load_slot(searcher, node, RUNNING, wiring.edge_sums[first_edge])
    _load_slot(searcher, node, POOL, wiring.edge_sums[first_edge + 1])
    add_slots(searcher.sums, node.n_blocks, POOL, POOL, RUNNING)
    add_slots(searcher.sums, node.n_blocks, POOL, POOL, bases)
    return largest(score_cuts(searcher.sums, node, origin, RUNNING, 1, 0))


@inline
def _own_gain(searcher: Searcher, node: Node, wiring: Wiring, first_edge: int) -> float:
    """The split's decrease in impurity among the parent's own rows."""
    score = _score_edges(searcher, node, wiring, first_edge, EMPTY, EMPTY)
    return max(0.0, score - score_unsplit(searcher.sums, node))


@inline
def _load_slot(searcher: Searcher, node: Node, slot: int, quantities: Floats) -> None:
    """Copy an edge's or a child's sums into a slot of the search.

    Classes that the node lacks are left out, since no cut of it can change their part of the cost.
    """
    sums = searcher.sums
    clear_slot(sums, node.n_blocks, slot)
    store(sums.totals, 4 * slot, four(0.0, quantities[0], quantities[1], 0.0))
    for label in range(node.n_labels):
        sums.classes[slot * sums.stride + label] = quantities[1 + searcher.gathered.present[label]]


@inline
def _sum_edge(examples: Examples, level: Level, rows: Indices, wiring: Wiring, edge: int) -> None:
    sums = wiring.edge_sums[edge]
    for quantity in range(len(sums)):
        sums[quantity] = 0.0
    weight = target = 0.0
    for row in rows:
        weight += examples.weights[row]
        if wiring.is_entropy:
            sums[1 + np.uint32(examples.targets[row])] += examples.weights[row]
        else:
            target += examples.weights[row] * (examples.targets[row] - level.centre[0])
    sums[0] = weight
    sums[1] += target


@kernel
def close_leaves(level: Level, n_nodes: int, sketch: Sketch, n_leaves: int) -> int:
    """Make a leaf of each node that is not a parent. Returns the new count of leaves."""
    end = sketch.leaf_end[n_leaves - 1] if n_leaves else 0
    for node in range(n_nodes):
        if level.node_code[node] < 0:
            for row in level.rows[level.node_start[node] : level.node_start[node + 1]]:
                sketch.leaf_rows[end], level.node_of_row[row] = row, _NOWHERE
                end += 1
            sketch.leaf_end[n_leaves], level.node_code[node] = end, ~n_leaves
            n_leaves += 1
    return n_leaves


@kernel
def descend(level: Level, node_of_side: Offsets, n_nodes: int, bag: Indices) -> None:
    """Regroup the parents' rows by the node that each side leads to, in ascending order."""
    starts = level.node_start
    for node in range(n_nodes + 2):
        starts[node] = 0
    for parent in range(len(node_of_side)):
        for side in range(2):
            node, bounds = node_of_side[parent, side], level.parent_start[parent]
            rows = level.rows[bounds[side] : bounds[side + 1]]
            starts[node + 2] += len(rows)
            for row in rows:
                level.node_of_row[row] = node
    for node in range(n_nodes):
        starts[node + 2] += starts[node + 1]
    # Node n's start is now in starts[n + 1]. Filling the node moves it on to the node's end, which is the
    # start of node n + 1, so that afterwards every start is in its own place.
    for row in bag:
        node = level.node_of_row[row]
        if node != _NOWHERE:
            level.rows[np.uint64(starts[np.uint64(node + 1)])] = row
            starts[np.uint64(node + 1)] += 1
