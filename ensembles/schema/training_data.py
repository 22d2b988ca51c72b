"""A table, its target, weights and groups, checked and encoded for training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensembles.arrays import Flags, Floats, Ints
from ensembles.errors import InputError
from ensembles.schema.cells import Cells, select
from ensembles.schema.column import cell_error, learn_column
from ensembles.schema.findings import quoted
from ensembles.schema.levels import parse_levels
from ensembles.schema.schema import Schema
from ensembles.schema.sources import Source, source_of
from ensembles.schema.spelling import PLAIN
from ensembles.schema.target import Target, Task, one_column, read_numbers
from ensembles.schema.target import target_name as name_of


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`y` is the value or the class's index. Rows with a blank target or no weight are gone, and counted."""

    schema: Schema
    target: Target
    matrix: Floats
    y: Floats
    weights: Floats | None
    groups: Ints | None
    dropped: dict[str, int]

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @staticmethod
    def prepare(
        X: Any,
        y: Any,
        *,
        task: Task | None = None,
        weights: Any = None,
        groups: Any = None,
        target_name: str | None = None,
    ) -> "TrainingData":
        source = source_of(X)
        labels = _beside(source, y, "y")
        target = Target.learn(labels, task, target_name or name_of(y))
        values = target.encode(labels)
        row_weights = None if weights is None else read_weights(_beside(source, weights, "weights"))
        row_groups = None if groups is None else _read_groups(_beside(source, groups, "groups"))

        labelled = ~np.isnan(values)
        kept = labelled if row_weights is None else labelled & (row_weights > 0)
        n_labelled, n_kept = int(np.count_nonzero(labelled)), int(np.count_nonzero(kept))
        dropped = {"blank_targets": source.n_rows - n_labelled, "zero_weights": n_labelled - n_kept}
        if n_kept < source.n_rows:
            # Nothing is learned from a dropped row: neither a class nor a level.
            labels = select(labels, kept)
            target = Target.learn(labels, target.task, target.name)
            values = target.encode(labels)
            source = source.select(kept)
            row_weights = None if row_weights is None else row_weights[kept]
            row_groups = None if row_groups is None else _dense(row_groups[kept])
        _check_learnable(target, n_kept, dropped)
        if row_weights is not None and (row_weights == 1).all():
            row_weights = None
        schema, matrix = _learn_schema(source, kept)
        return TrainingData(schema, target, matrix, values, row_weights, row_groups, dropped)

    def take(self, rows: np.typing.NDArray[Any]) -> "TrainingData":
        """Some of the rows, under the same schema and target."""
        column_major = self.matrix.flags.f_contiguous and rows.dtype != np.bool_
        return replace(
            self,
            matrix=self.matrix.T.take(rows, axis=1).T if column_major else self.matrix[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else _dense(self.groups[rows]),
        )


def _beside(source: Source, values: Any, field: str) -> Cells:
    cells = one_column(values, field)
    if len(cells) != source.n_rows:
        raise InputError(f"{field} has {len(cells)} values, but X has {source.n_rows} rows.", field=field)
    return cells


def read_weights(cells: Cells) -> Floats:
    weights = read_numbers(cells, "weights")
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        raise cell_error(
            "weights", row, float(weights[row]), "is not a weight, which is a number of 0 or more"
        )
    return weights


def _read_groups(cells: Cells) -> Ints:
    """Rows with no group are not known to belong together, so each is a group of its own."""
    _, codes = learn_column("groups", parse_levels(cells, PLAIN), PLAIN)
    return _dense(np.where(np.isnan(codes), -1 - np.arange(len(codes)), codes))


def _dense(groups: np.typing.NDArray[Any]) -> Ints:
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)


def _check_learnable(target: Target, n_rows: int, dropped: dict[str, int]) -> None:
    if n_rows < 2:
        reason = ""
        if any(dropped.values()):
            reason = (
                " left after dropping {blank_targets} with a blank target and {zero_weights} of zero weight"
            )
        count = "is only one sample" if n_rows else "are none"
        raise InputError(
            f"Training needs at least 2 rows, and there {count}{reason.format(**dropped)}.", field="X"
        )
    if target.classes is not None and len(target.classes) < 2:
        raise InputError(
            f"The target {quoted(target.name)} has only one class, {quoted(target.classes.tolist()[0])}. "
            "Training needs rows of at least two.",
            field=target.name,
        )


def _learn_schema(source: Source, kept: Flags) -> tuple[Schema, Floats]:
    try:
        return Schema.learn(source)
    except InputError as error:
        if error.row is None:
            raise
        # The caller counts rows before any were dropped.
        row = int(np.flatnonzero(kept)[error.row])
        message = str(error).replace(f"Row {error.row},", f"Row {row},", 1)
        raise InputError(message, field=error.field, row=row) from None
