"""Looks up the values that a member gives to pairs of levels."""

from typing import TypeVar

import numpy as np

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.jit import inline, kernel
from ensembles.model.matrix import FlatMatrix, cell, flatten
from ensembles.model.member import Member, Pairs
from ensembles.model.projection import project_matrix

Levels = TypeVar("Levels", float, Offsets)


@inline
def pair_keys(first: Levels, second: Levels, n_second_levels: int) -> Levels:
    """One number for two levels. A blank must be given as the level after the last."""
    return first * (n_second_levels + 1) + second


@inline
def look_up(
    pairs: Pairs, pair: int, levels: Ints, matrix: FlatMatrix, first_row: int, values: Floats
) -> None:
    """Fill `values` for the rows from `first_row`, by a binary search of the pair's keys."""
    first, second = pairs.first[pair], pairs.second[pair]
    for row in range(len(values)):
        key = pair_keys(
            _level(cell(matrix, first_row + row, first), levels[first]),
            _level(cell(matrix, first_row + row, second), levels[second]),
            levels[second],
        )
        at, n_left = np.int64(pairs.start[pair]), pairs.start[pair + 1] - pairs.start[pair]
        while n_left > 1:
            half = n_left >> 1
            at, n_left = at + half * (pairs.key[np.uint64(at + half)] <= key), n_left - half
        values[row] = pairs.value[at] if pairs.key[at] == key else pairs.unseen[pair]


@inline
def _level(value: float, n_levels: int) -> float:
    return value if value == value else float(n_levels)


def all_features(member: Member, matrix: Floats, levels: Ints) -> Floats:
    """All that the member's splits may test, as (features, rows): the matrix, its projection, its pairs."""
    paired = np.empty((len(member.pairs.first), len(matrix)))
    if len(paired):
        _look_up_all(member.pairs, levels, flatten(matrix), paired)
    return np.vstack([matrix.T, project_matrix(member.projection, matrix, levels).T, paired])


@kernel
def _look_up_all(pairs: Pairs, levels: Ints, matrix: FlatMatrix, values: Floats) -> None:
    for pair in range(len(values)):
        look_up(pairs, pair, levels, matrix, 0, values[pair])
