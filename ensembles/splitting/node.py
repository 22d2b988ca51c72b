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
    perfect_score: float  # of a cut that leaves both sides pure


def allocate_gathered(n_rows: int, n_classes: int) -> Gathered:
    return Gathered(
        aligned_zeros(4 * n_rows),
        np.empty(n_rows, np.uint32),
        np.empty(n_classes, np.uint32),
        np.full(n_classes, -1, np.int32),
    )


@inline
def open_node(examples: Examples, gathered: Gathered, rows: Indices, criterion: int, centre: float) -> Node:
    """Gather the rows. Targets are measured from `centre`, lest large squares swamp their differences."""
    if criterion == SQUARED_ERROR:
        first, varies, squares = examples.targets[rows[0]], False, 0.0
        for position in range(len(rows)):
            weight, target = examples.weights[rows[position]], examples.targets[rows[position]]
            store(gathered.totals, 4 * position, four(1.0, weight, weight * (target - centre), 0.0))
            squares += weight * (target - centre) * (target - centre)
            varies |= abs(target - first) > 0
        return Node(rows, criterion, 0, 0, not varies, squares)
    n_labels, all_weight, label_weight = 0, 0.0, 0.0
    for position in range(len(rows)):
        row = rows[position]
        weight, known_as = examples.weights[row], np.uint32(examples.targets[row])
        if gathered.label_of[known_as] < 0:
            gathered.label_of[known_as], gathered.present[n_labels] = n_labels, known_as
            n_labels += 1
        label = gathered.label_of[known_as]
        gathered.labels[position] = label
        store(gathered.totals, 4 * position, four(1.0, weight, weight * label, 0.0))
        all_weight, label_weight = all_weight + weight, label_weight + weight * label
    for label in range(n_labels):
        gathered.label_of[gathered.present[label]] = -1
    if criterion == GINI and n_labels == 2:
        return Node(rows, SQUARED_ERROR, n_labels, 0, False, label_weight)
    return Node(
        rows,
        criterion,
        n_labels,
        (n_labels + 7) >> 3,
        n_labels == 1,
        all_weight if criterion == GINI else 0.0,
    )


@inline
def add_row(sums: Sums, gathered: Gathered, has_classes: bool, position: int, slot: int) -> None:
    store(sums.totals, 4 * slot, totals_of(sums, slot) + load4(gathered.totals, 4 * position))
    if has_classes:
        place = np.uint64(slot * sums.stride + gathered.labels[np.uint64(position)])
        sums.classes[place] += gathered.totals[np.uint64(4 * position + WEIGHT)]
