"""The mean prediction as one column sweeps its range while the others keep their values."""

from typing import Any, NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.errors import InputError
from ensembles.explaining.explanation import answer_table, class_index
from ensembles.model import Model
from ensembles.schema import Column, to_timestamps

MAX_CURVES = 10


class PartialDependence(NamedTuple):
    grid: list[Any]
    """Numbers, levels or datetimes."""
    values: Floats
    """(curves, grid points)."""
    classes: Offsets
    """Each curve's class index; 0 for regression."""


def partial_dependence(
    model: Model,
    matrix: Floats,
    column: str,
    *,
    points: int = 20,
    label: Any = None,
    threads: int | None = None,
) -> PartialDependence:
    """Averages over the rows of an encoded matrix, whose quantiles or commonest levels also make the grid.

    Without a `label`, a classifier's curves are for the positive class of two, or else the likeliest few.
    """
    if column not in model.schema.names:
        raise InputError(f"The model has no column {column!r}.", field="column")
    position = model.schema.names.index(column)
    grid = _grid(model.schema.columns[position], matrix[:, position], points)
    classes = (
        np.array([class_index(model, label)])
        if label is not None
        else _default_classes(model, matrix, threads)
    )

    swept = matrix.copy()
    features = np.flatnonzero(model.schema.feature_columns == position)
    means = []
    for values in model.schema.column_features(position, grid):
        swept[:, features] = values
        means.append(answer_table(model, swept, threads)[:, classes].mean(axis=0))
    return PartialDependence(
        grid.to_pylist() if hasattr(grid, "to_pylist") else grid, np.array(means).T, classes
    )


def _grid(column: Column, values: Floats, points: int) -> Any:
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError(f"Column {column.name!r} is blank in every row.", field="column")
    distinct, counts = np.unique(values, return_counts=True)
    if column.type == "categorical":
        commonest = np.sort(distinct[np.argsort(-counts, kind="stable")[:points]])
        return [column.levels[int(level)] for level in commonest]
    if len(distinct) > points:
        # Quantiles of the rows; but a column that is mostly one value would get too few points that way.
        by_rows = np.quantile(values, np.linspace(0.01, 0.99, points), method="nearest")
        if 2 * len(np.unique(by_rows)) < points:
            by_rows = np.quantile(distinct, np.linspace(0, 1, points), method="nearest")
        distinct = np.unique(by_rows)
    return to_timestamps(distinct) if column.type == "datetime" else distinct.tolist()


def _default_classes(model: Model, matrix: Floats, threads: int | None) -> Offsets:
    if model.n_outputs == 1:
        return np.array([0 if model.classes is None else model.aggregation.decision.positive_or_second])
    likelihood = answer_table(model, matrix, threads).mean(axis=0)
    return np.sort(np.argsort(-likelihood, kind="stable")[:MAX_CURVES])
