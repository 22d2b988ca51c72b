"""A node's rows, gathered once so that the search of each feature reads them in sequence."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints
from ensembles.jit import inline
from ensembles.lanes import four, load4, store
from ensembles.splitting.sums import WEIGHT, Sums, aligned_zeros, totals_of

# The impurities that a node can be split by. `criteria.py` has their formulas.
SQUARED_ERROR, GINI, ENTROPY = 0, 1, 2


class Examples(NamedTuple):
    """What a member learns from, by row of the table."""

    targets: Floats  # the value, or the index of the class
    weights: Floats  # the row's weight, times the number of times that it was drawn


class Gathered(NamedTuple):
    """By position in the node. A label numbers a class among those in the node, which deep down are few."""

    totals: Floats  # four lanes a row
    labels: Indices
    present: Indices  # label -> class
    label_of: Ints  # class -> label; -1 between nodes


class Node(NamedTuple):
    rows: Indices
    criterion: int
    n_labels: int
    n_blocks: int  # of eight labels; 0 if the criterion needs no class weights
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
    """Gather the rows' weights and targets. `centre` is any typical target; classes need none."""
    if criterion == SQUARED_ERROR:
        return _gather_values(examples, gathered, rows, centre)
    return _gather_classes(examples, gathered, rows, criterion)


@inline
def _gather_values(examples: Examples, gathered: Gathered, rows: Indices, centre: float) -> Node:
    """Targets are measured from `centre`, so that large squares do not swamp their differences."""
    first, varies, squares = examples.targets[rows[0]], False, 0.0
    for position in range(len(rows)):
        weight, target = examples.weights[rows[position]], examples.targets[rows[position]]
        store(gathered.totals, 4 * position, four(1.0, weight, weight * (target - centre), 0.0))
        squares += weight * (target - centre) * (target - centre)
        varies |= abs(target - first) > 0
    return Node(rows, SQUARED_ERROR, 0, 0, not varies, squares)


@inline
def _gather_classes(examples: Examples, gathered: Gathered, rows: Indices, criterion: int) -> Node:
    n_labels, all_weight, weighted_labels = 0, 0.0, 0.0
    for position in range(len(rows)):
        row = rows[position]
        weight, class_index = examples.weights[row], np.uint32(examples.targets[row])
        if gathered.label_of[class_index] < 0:
            gathered.label_of[class_index], gathered.present[n_labels] = n_labels, class_index
            n_labels += 1
        label = gathered.label_of[class_index]
        gathered.labels[position] = label
        store(gathered.totals, 4 * position, four(1.0, weight, weight * label, 0.0))
        all_weight, weighted_labels = all_weight + weight, weighted_labels + weight * label
    for label in range(n_labels):
        gathered.label_of[gathered.present[label]] = -1
    if criterion == GINI and n_labels == 2:
        # Gini impurity is then twice the squared error of the labels 0 and 1, which is cheaper to search.
        return Node(rows, SQUARED_ERROR, n_labels, 0, False, weighted_labels)
    perfect_score = all_weight if criterion == GINI else 0.0
    return Node(rows, criterion, n_labels, (n_labels + 7) // 8, n_labels == 1, perfect_score)


@inline
def add_row(sums: Sums, gathered: Gathered, has_classes: bool, position: int, slot: int) -> None:
    store(sums.totals, 4 * slot, totals_of(sums, slot) + load4(gathered.totals, 4 * position))
    if has_classes:
        place = np.uint64(slot * sums.stride + gathered.labels[np.uint64(position)])
        sums.classes[place] += gathered.totals[np.uint64(4 * position + WEIGHT)]
