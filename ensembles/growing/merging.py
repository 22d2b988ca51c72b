"""Sharing children in a DAG: which child each edge of a level leads to.

A level's cost is the sum over its children of weight times entropy, or of squared error. Children keep live
totals, so moving an edge touches no rows.
"""

import math
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.jit import inline, kernel
from ensembles.lanes import load8, store
from ensembles.splitting.criteria import x_log_x
from ensembles.splitting.sums import aligned_zeros

NO_CHILD = -1

# An improvement smaller than this share of the weight is rounding, and would let passes go round in circles.
MARGIN = 1e-9


class Wiring(NamedTuple):
    """A set of rows is described by its weight, then its weighted target or the weight of each class.

    Edges 2p and 2p + 1 leave parent p. Children's sums are stored quantity by quantity, so that the cost of
    joining is found for eight children at once.
    """

    edge_sums: Floats  # (edges, quantities)
    child_of: Ints  # by edge
    child_sums: Floats  # (quantities, children)
    child_terms: Floats  # x ln x of `child_sums`
    rises: Floats  # by child: what it would cost to add the edge in hand
    is_entropy: bool


def allocate_wiring(width: int, n_classes: int) -> Wiring:
    n_quantities, padded = 1 + max(n_classes, 1), 8 * math.ceil(width / 8)
    return Wiring(
        np.empty((2 * width, n_quantities)),
        np.empty(2 * width, np.int32),
        aligned_zeros(n_quantities * padded).reshape(n_quantities, padded),
        aligned_zeros(n_quantities * padded).reshape(n_quantities, padded),
        aligned_zeros(padded),
        n_classes > 0,
    )


@inline
def join_child(wiring: Wiring, edge: int) -> None:
    """Add an edge's sums to those of its child."""
    _update_child(wiring, edge, 1.0)


@inline
def leave_child(wiring: Wiring, edge: int) -> None:
    """Take an edge's sums out of those of its child."""
    _update_child(wiring, edge, -1.0)


@inline
def _update_child(wiring: Wiring, edge: int, sign: float) -> None:
    child = wiring.child_of[edge]
    for quantity, amount in enumerate(wiring.edge_sums[edge]):
        if amount:
            wiring.child_sums[quantity, child] += sign * amount
            first_of_eight = child - child % 8
            terms = x_log_x(load8(wiring.child_sums[quantity], first_of_eight))
            store(wiring.child_terms[quantity], first_of_eight, terms)


@inline
def _fill_rises(wiring: Wiring, edge: int) -> None:
    """Fill `rises` for an edge that belongs to no child."""
    sums, rises = wiring.edge_sums[edge], wiring.rises
    for first in range(0, len(rises), 8):
        weights = load8(wiring.child_sums[0], first)
        if wiring.is_entropy:
            rise = x_log_x(weights + sums[0]) - load8(wiring.child_terms[0], first)
        else:
            # The rise is w1 w2 (mean1 - mean2)**2 / (w1 + w2): Ward's formula, which subtracts no squares.
            gap = load8(wiring.child_sums[1], first) - weights * (sums[1] / sums[0])
            rise = gap * gap * sums[0] / ((weights + MARGIN) * (weights + sums[0]))
        store(rises, first, rise)
    for quantity in range(1, len(sums) if wiring.is_entropy else 0):
        if sums[quantity]:
            before, terms = wiring.child_sums[quantity], wiring.child_terms[quantity]
            for first in range(0, len(rises), 8):
                gained = x_log_x(load8(before, first) + sums[quantity]) - load8(terms, first)
                store(rises, first, load8(rises, first) - gained)


@kernel
def move_edges(wiring: Wiring, edges: Offsets, width: int) -> int:
    """Send each edge in turn to the child where it costs least, and count those that moved.

    A parent's two edges never share a child, since its split would then decide nothing.
    """
    n_moved = 0
    for edge in edges:
        current, best, lowest = wiring.child_of[edge], NO_CHILD, np.inf
        if current != NO_CHILD:
            leave_child(wiring, edge)
        _fill_rises(wiring, edge)
        if current != NO_CHILD:
            margin = wiring.edge_sums[edge, 0] if wiring.is_entropy else wiring.rises[current]
            best, lowest = current, wiring.rises[current] - MARGIN * margin
        siblings_child = wiring.child_of[edge ^ 1]  # edges 2p and 2p + 1 differ in their last bit
        if siblings_child != NO_CHILD:
            wiring.rises[siblings_child] = np.inf
        for child in range(width):
            if wiring.rises[child] < lowest:
                best, lowest = child, wiring.rises[child]
        wiring.child_of[edge] = best
        join_child(wiring, edge)
        n_moved += best != current
    return n_moved


def start_wiring(wiring: Wiring, n_edges: int, width: int) -> None:
    """The heaviest edges get a child each, and the others join whichever suits them."""
    heaviest_first = np.argsort(-wiring.edge_sums[:n_edges, 0], kind="stable")
    wiring.child_of[:] = NO_CHILD
    wiring.child_sums[:] = wiring.child_terms[:] = 0.0
    _seed_children(wiring, heaviest_first[:width])
    move_edges(wiring, heaviest_first[width:], width)


@kernel
def _seed_children(wiring: Wiring, edges: Offsets) -> None:
    for child, edge in enumerate(edges):
        wiring.child_of[edge] = child
        join_child(wiring, edge)
