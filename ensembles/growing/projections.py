"""Members' projections while they grow: a batch of them, and the trimming of each to what its splits test."""

from typing import NamedTuple

from ensembles.arrays import Floats, Ints
from ensembles.jit import inline
from ensembles.model.member import NUMERIC, Projection

_UNUSED, _USED = -1, 0


class Projections(NamedTuple):
    """A batch of members' projections, all of one size: each has a row of each array of a `Projection`."""

    start: Ints
    feature: Ints
    centre: Floats
    weight: Floats
    table: Ints
    level_values: Ints


@inline
def projection_of(projections: Projections, member: int) -> Projection:
    start, feature, centre, weight, table, level_values = projections
    return Projection(
        start[member], feature[member], centre[member], weight[member], table[member], level_values[member]
    )


@inline
def keep_tested_outputs(
    whole: Projection, levels: Ints, tested: Ints, scratch: Ints, kept: Projection
) -> tuple[int, int, int]:
    """Copy the outputs that splits test, which on a wide table are few, and renumber those in `tested`.

    Returns the numbers of outputs, terms and level values kept. `scratch` has room for outputs and values.
    """
    for at in range(len(scratch)):
        scratch[at] = _UNUSED
    new_output, new_value = scratch[: len(whole.start) - 1], scratch[len(whole.start) :]
    n_features = len(levels)
    for feature in tested:
        if feature >= n_features:
            new_output[feature - n_features] = _USED
    n_outputs, n_terms = _copy_used_outputs(whole, new_output, kept)
    n_values = _copy_used_level_values(whole, levels, n_terms, new_value, kept)
    for split, feature in enumerate(tested):
        if feature >= n_features:
            tested[split] = n_features + new_output[feature - n_features]
    return n_outputs, n_terms, n_values


@inline
def _copy_used_outputs(whole: Projection, new_output: Ints, kept: Projection) -> tuple[int, int]:
    """Copy the outputs that `new_output` marks as used, and replace each mark by the output's new number."""
    n_outputs = n_terms = kept.start[0] = 0
    for output in range(len(new_output)):
        if new_output[output] == _UNUSED:
            continue
        for term in range(whole.start[output], whole.start[output + 1]):
            kept.feature[n_terms], kept.table[n_terms] = whole.feature[term], whole.table[term]
            kept.centre[n_terms], kept.weight[n_terms] = whole.centre[term], whole.weight[term]
            n_terms += 1
        new_output[output], kept.start[n_outputs + 1] = n_outputs, n_terms
        n_outputs += 1
    return n_outputs, n_terms


@inline
def _copy_used_level_values(
    whole: Projection, levels: Ints, n_terms: int, new_value: Ints, kept: Projection
) -> int:
    """Copy the level values that the kept terms read, and point those terms at the copies."""
    for term in range(n_terms):
        if kept.table[term] != NUMERIC:
            for level in range(levels[kept.feature[term]] + 1):
                new_value[kept.table[term] + level] = _USED
    n_values = 0
    for at in range(len(new_value)):
        if new_value[at] != _UNUSED:
            new_value[at], kept.level_values[n_values] = n_values, whole.level_values[at]
            n_values += 1
    for term in range(n_terms):
        if kept.table[term] != NUMERIC:
            kept.table[term] = new_value[kept.table[term]]
    return n_values
