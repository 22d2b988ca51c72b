"""The one projection kernel, for training and serving, and the joining of projections."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ensembles.arrays import Floats, Ints
from ensembles.jit import inline, kernel
from ensembles.model.member import NUMERIC, Projection


@inline
def _number_term(value: float, centre: float, weight: float) -> float:
    return (value - centre) * weight if value == value else 0.0


@inline
def _level_term(value: float, table: Ints, n_levels: float, centre: float, weight: float) -> float:
    level_value: float = table[np.uint32(np.int32(value if (value >= 0) & (value < n_levels) else n_levels))]
    return (level_value - centre) * weight


@inline
def term_value(projection: Projection, term: int, n_levels: int, value: float) -> float:
    table, centre, weight = projection.table[term], projection.centre[term], projection.weight[term]
    if table == NUMERIC:
        return _number_term(value, centre, weight)
    return _level_term(value, projection.level_values[table:], n_levels, centre, weight)


@inline
def project(
    projection: Projection, output: int, levels: Ints, columns: Floats, start: int, into: Floats
) -> None:
    """Compute one output for the rows from `start` of `columns`, which is (features, rows)."""
    for row in range(len(into)):
        into[row] = 0.0
    for term in range(projection.start[output], projection.start[output + 1]):
        feature, centre, weight = projection.feature[term], projection.centre[term], projection.weight[term]
        values = columns[feature, start:]
        if projection.table[term] == NUMERIC:
            for row in range(len(into)):
                into[row] += _number_term(values[row], centre, weight)
        else:
            table, n_levels = projection.level_values[projection.table[term] :], float(levels[feature])
            for row in range(len(into)):
                into[row] += _level_term(values[row], table, n_levels, centre, weight)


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
    _project_all(projection, levels, np.array(matrix.T, order="C"), outputs)
    return outputs.T


@kernel
def _project_all(projection: Projection, levels: Ints, columns: Floats, outputs: Floats) -> None:
    for output in range(len(outputs)):
        project(projection, output, levels, columns, 0, outputs[output])
