"""The one projection kernel, for training and serving, and the joining and trimming of projections."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ensembles.arrays import Floats, Ints
from ensembles.jit import inline, kernel
from ensembles.model.member import NUMERIC, Projection

_UNUSED = -1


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


@inline
def projection_of(batch: Projection, member: int) -> Projection:
    """From arrays that have a row for each member."""
    start, feature, centre, weight, table, level_values = batch
    return Projection(
        start[member], feature[member], centre[member], weight[member], table[member], level_values[member]
    )


@inline
def keep_tested_outputs(
    whole: Projection, levels: Ints, tested: Ints, places: Ints, kept: Projection
) -> tuple[int, int, int]:
    """Copy only the outputs that splits test, which on a wide table are few, and renumber those in `tested`.

    Gives the numbers of outputs, terms and level values kept. `places` has room for all outputs and values.
    """
    for at in range(len(places)):
        places[at] = _UNUSED
    output_place, value_place = places[: len(whole.start) - 1], places[len(whole.start) :]
    for feature in tested:
        if feature >= len(levels):
            output_place[feature - len(levels)] = 0
    n_outputs = n_terms = n_values = kept.start[0] = 0
    for output in range(len(output_place)):
        if output_place[output] == _UNUSED:
            continue
        for term in range(whole.start[output], whole.start[output + 1]):
            feature, table = whole.feature[term], whole.table[term]
            kept.feature[n_terms], kept.table[n_terms] = feature, table
            kept.centre[n_terms], kept.weight[n_terms] = whole.centre[term], whole.weight[term]
            n_terms += 1
            if table != NUMERIC:
                for at in range(table, table + levels[feature] + 1):
                    value_place[at] = 0
        output_place[output], kept.start[n_outputs + 1] = n_outputs, n_terms
        n_outputs += 1
    for at in range(len(value_place)):
        if value_place[at] != _UNUSED:
            value_place[at], kept.level_values[n_values] = n_values, whole.level_values[at]
            n_values += 1
    for term in range(n_terms):
        if kept.table[term] != NUMERIC:
            kept.table[term] = value_place[kept.table[term]]
    for split, feature in enumerate(tested):
        if feature >= len(levels):
            tested[split] = len(levels) + output_place[feature - len(levels)]
    return n_outputs, n_terms, n_values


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
