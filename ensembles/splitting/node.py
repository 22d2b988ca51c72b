"""A node's rows, gathered once so that the search of each feature reads them in sequence."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints
from ensembles.jit import inline
from ensembles.lanes import four, load4, store
from ensembles.splitting.criteria import GINI, SQUARED_ERROR
from ensembles.splitting.sums import WEIGHT, Sums, aligned_zeros, totals_of


class Examples(NamedTuple):
    """What a member learns from, by row of the table."""

    targets: Floats  # the value, or the index of the class
    weights: Floats  # times drawn, by the row's and the class's weight


class Gathered(NamedTuple):
    """By position in the node. Classes are renumbered to those present, which deep in a tree are few."""

    totals: Floats  # four lanes a row
    labels: Indices
    present: Indices  # label -> class
    label_of: Ints  # class -> label; -1 between nodes


class Node(NamedTuple):
    rows: Indices
    criterion: int
    n_labels: int
    n_blocks: int
    is_pure: bool


def allocate_gathered(n_rows: int, n_classes: int) -> Gathered:
    return Gathered(
        aligned_zeros(4 * n_rows),
        np.empty(n_rows, np.uint32),
        np.empty(n_classes, np.uint32),
        np.full(n_classes, -1, np.int32),
    )


@inline
def open_node(examples: Examples, gathered: Gathered, rows: Indices, criterion: int, centre: float) -> Node:
    """Gather the rows. Targets are taken from `centre`, lest squares of large values swamp their differences."""
    if criterion == SQUARED_ERROR:
        first, varies = examples.targets[rows[0]], False
        for position, row in enumerate(rows):
            weight, target = examples.weights[row], examples.targets[row]
            store(gathered.totals, 4 * position, four(1.0, weight, weight * (target - centre), 0.0))
            varies |= target != first
        return Node(rows, criterion, 0, 0, not varies)
    n_labels = 0
    for position in range(len(rows)):
        row = rows[position]
        weight, known_as = examples.weights[row], np.uint32(examples.targets[row])
        if gathered.label_of[known_as] < 0:
            gathered.label_of[known_as], gathered.present[n_labels] = n_labels, known_as
            n_labels += 1
        label = gathered.label_of[known_as]
        gathered.labels[position] = label
        store(gathered.totals, 4 * position, four(1.0, weight, weight * label, 0.0))
    for label in range(n_labels):
        gathered.label_of[gathered.present[label]] = -1
    if criterion == GINI and n_labels == 2:
        return Node(rows, SQUARED_ERROR, n_labels, 0, False)
    return Node(rows, criterion, n_labels, (n_labels + 7) >> 3, n_labels == 1)


@inline
def add_row(sums: Sums, gathered: Gathered, n_blocks: int, position: int, slot: int) -> None:
    store(sums.totals, 4 * slot, totals_of(sums, slot) + load4(gathered.totals, 4 * position))
    if n_blocks:
        place = np.uint64(slot * sums.stride + gathered.labels[np.uint64(position)])
        sums.classes[place] += gathered.totals[np.uint64(4 * position + WEIGHT)]
