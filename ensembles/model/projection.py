"""The one projection kernel, for training and serving, and the joining of projections."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ensembles.arrays import Floats, Ints, unsigned
from ensembles.jit import inline, kernel
from ensembles.model.matrix import FlatMatrix, cell, flatten, place_of
from ensembles.model.member import NUMERIC, Projection


@inline
def _number_term(value: float, centre: float, weight: float) -> float:
    return (value - centre) * weight if value == value else 0.0


@inline
def _level(value: float, n_levels: float) -> float:
    """A blank, or a code that is no level, is the level after the last."""
    return value if (value >= 0) & (value < n_levels) else n_levels


@inline
def _level_term(value: float, table: Ints, n_levels: float, centre: float, weight: float) -> float:
    level_value: float = table[np.uint32(np.int32(_level(value, n_levels)))]
    return (level_value - centre) * weight


@inline
def term_value(projection: Projection, term: int, n_levels: int, value: float) -> float:
    at = np.uint64(term)
    table, centre, weight = projection.table[at], projection.centre[at], projection.weight[at]
    if table == NUMERIC:
        return _number_term(value, centre, weight)
    return _level_term(value, projection.level_values[table:], n_levels, centre, weight)


@inline
def output_value(projection: Projection, output: int, levels: Ints, matrix: FlatMatrix, row: int) -> float:
    """One output for one row. It adds terms in the same order as `project`, so it gives the same bits."""
    value = 0.0
    for term in range(projection.start[np.uint64(output)], projection.start[np.uint64(output + 1)]):
        feature = unsigned(projection.feature[np.uint64(term)])
        value += term_value(projection, term, levels[feature], cell(matrix, row, feature))
    return value


@inline
def project(
    projection: Projection, output: int, levels: Ints, matrix: FlatMatrix, first_row: int, into: Floats
) -> None:
    """One output for the rows from `first_row` of a matrix that is stored column by column."""
    for row in range(len(into)):
        into[row] = 0.0
    for term in range(projection.start[output], projection.start[output + 1]):
        feature, centre, weight = projection.feature[term], projection.centre[term], projection.weight[term]
        values = matrix.values[place_of(matrix, first_row, feature) :]
        if projection.table[term] == NUMERIC:
            for row in range(len(into)):
                into[row] += _number_term(values[row], centre, weight)
            continue
        table, n_levels = projection.level_values[projection.table[term] :], float(levels[feature])
        indicated = _indicated_level(table[: levels[feature] + 1])
        if indicated < 0:
            for row in range(len(into)):
                into[row] += _level_term(values[row], table, n_levels, centre, weight)
        else:  # Unlike a look-up, this takes many rows at once: a rotation of adult in 0.4 of the time.
            for row in range(len(into)):
                level = _level(values[row], n_levels)
                into[row] += (((indicated <= level) & (level < indicated + 1)) - centre) * weight


@inline
def _indicated_level(table: Ints) -> float:
    """If the table is 1 for one level and 0 for the others, that level; else -1."""
    indicated = -1.0
    for level, value in enumerate(table):
        if value:
            if value != 1 or indicated >= 0:
                return -1.0
            indicated = level
    return indicated


def join_projections(projections: Sequence[Projection]) -> Projection:
    """One projection with the outputs of all, in order."""
    start, feature, centre, weight, table, level_values = map(np.concatenate, zip(*projections, strict=True))
    n_terms = [len(projection.feature) for projection in projections]
    table_shift = np.repeat(
        _starts([len(projection.level_values) for projection in projections])[:-1], n_terms
    )
    sizes = np.diff(start)
    table = np.where(table == NUMERIC, table, table + table_shift)
    # Each part's `start` begins again at 0, and every output has a term.
    return Projection(_starts(sizes[sizes > 0]), feature, centre, weight, table, level_values)


def _starts(sizes: ArrayLike) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)


def project_matrix(projection: Projection, matrix: Floats, levels: Ints) -> Floats:
    """Every output for every row, as (rows, outputs)."""
    outputs = np.empty((projection.n_outputs, len(matrix)))
    _project_all(projection, levels, flatten(np.asfortranarray(matrix)), outputs)
    return outputs.T


@kernel
def _project_all(projection: Projection, levels: Ints, matrix: FlatMatrix, outputs: Floats) -> None:
    for output in range(len(outputs)):
        project(projection, output, levels, matrix, 0, outputs[output])
