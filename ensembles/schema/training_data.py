"""A table, its target, weights, groups and times, checked and encoded for training."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensembles.arrays import Flags, Floats, Ints, take_rows
from ensembles.errors import InputError
from ensembles.schema.cells import Cells, select
from ensembles.schema.column import Column, cell_error, learn_column
from ensembles.schema.findings import Findings, quoted
from ensembles.schema.input_tables import InputTable, input_table
from ensembles.schema.levels import parse_levels
from ensembles.schema.schema import Schema
from ensembles.schema.spelling import PLAIN
from ensembles.schema.structure import Guess, candidates_in, find_entities, find_timeline
from ensembles.schema.target import Target, Task, one_column, read_numbers, task_doubt
from ensembles.schema.target import target_name as name_of


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`y` is the value or the class's index. Rows with a blank target or no weight are gone, and counted."""

    schema: Schema
    target: Target
    matrix: Floats
    y: Floats
    weights: Floats | None
    groups: Ints | None  # rows of one group are held out together
    dropped: dict[str, int]
    times: Floats | None = None  # when each row happened, or NaN where that is not known
    # Each is set if the groups, or the times, were found in the table and not given.
    group_guess: Guess | None = None
    time_guess: Guess | None = None
    warnings: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_units(self) -> int:
        """The number of things that can be held out separately: groups, or else rows."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def relative_weights(self) -> Floats:
        """Each row's weight over the largest, so that sums of them stay in range."""
        return np.ones(self.n_rows) if self.weights is None else self.weights / self.weights.max()

    @staticmethod
    def prepare(
        X: Any,
        y: Any,
        *,
        task: Task | None = None,
        weights: Any = None,
        groups: Any = None,
        times: Any = None,
        unused: Any = None,
        keep: Collection[str] = (),
        target_name: str | None = None,
    ) -> "TrainingData":
        """Check and encode a table.

        `groups` and `times` hold a value for each row, or are False for none. By default they are looked for
        in the named columns of `X`, and of `unused`, a table of the same rows that is not learned from.
        A column that turns out to identify groups is not learned from either, unless it is named in `keep`.
        """
        source = input_table(X)
        labels = _beside(source, y, "y")
        target = Target.learn(labels, task, target_name or name_of(y))
        values = target.encode(labels)
        row_weights = None if weights is None else read_weights(_beside(source, weights, "weights"))
        row_groups = _read_groups(_beside(source, groups, "groups")) if _is_given(groups) else None
        row_times = _read_times(_beside(source, times, "times")) if _is_given(times) else None
        others = None if unused is None else input_table(unused)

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
            others = None if others is None else others.select(kept)
            row_weights = None if row_weights is None else row_weights[kept]
            row_groups = None if row_groups is None else _dense(row_groups[kept])
            row_times = None if row_times is None else row_times[kept]
        _check_learnable(target, n_kept, dropped)
        if row_weights is not None and (row_weights == 1).all():
            row_weights = None
        schema, matrix = _learn_schema(source, kept)
        data = TrainingData(schema, target, matrix, values, row_weights, row_groups, dropped, row_times)

        if source.names is not None:
            data = _find_structure(data, others, find_times=times is None, find_groups=groups is None)
        if data.group_guess and data.group_guess.column not in keep:
            data = _without_identifier(data, source, data.group_guess.column)
        if task is None and (doubt := task_doubt(target, values)):
            data = replace(data, warnings=(*data.warnings, doubt))
        return data

    @staticmethod
    def encoded_for(schema: Schema, target: Target, X: Any, y: Any, weights: Any = None) -> "TrainingData":
        """Other rows, as a model with this schema and target reads them. An unknown label is coded -1."""
        matrix, warnings = schema.encode(X, Findings())
        truth = target.encode(y)
        weights = np.ones(len(truth)) if weights is None else read_weights(one_column(weights, "weights"))
        if not len(matrix) == len(truth) == len(weights):
            raise InputError("There must be one target, and one weight, for each row.", field="y")

        kept = np.flatnonzero(~np.isnan(truth) & (weights > 0))
        n_unknown = 0 if target.classes is None else np.count_nonzero(truth[kept] < 0)
        if n_unknown == len(kept):
            message = f"No row can be scored: every {target.name!r} is blank, unknown or of no weight."
            raise InputError(message, field=target.name)
        if n_dropped := len(truth) - len(kept):
            warnings.append(f"Rows with a blank target or no weight were not scored: {n_dropped:,}.")
        if n_unknown:
            warnings.append(f"Rows with a label that the model never saw count as errors: {n_unknown:,}.")
        data = TrainingData(schema, target, matrix, truth, weights, None, {}, warnings=tuple(warnings))
        return data.take(kept) if n_dropped else data

    def take(self, rows: np.typing.NDArray[Any]) -> "TrainingData":
        """Some of the rows, under the same schema and target."""
        return replace(
            self,
            matrix=take_rows(self.matrix, rows),
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else _dense(self.groups[rows]),
            times=None if self.times is None else self.times[rows],
        )


def _find_structure(
    data: TrainingData, others: InputTable | None, *, find_times: bool, find_groups: bool
) -> TrainingData:
    candidates = list(candidates_in(data.schema, data.matrix, are_features=True))
    if others is not None and others.n_columns:
        candidates += candidates_in(*Schema.learn(others), are_features=False)
    if find_times and (timeline := find_timeline(candidates)):
        data = replace(data, time_guess=timeline[0], times=timeline[1])
    if find_groups and (entities := find_entities(candidates, data.schema, data.matrix, data.times)):
        data = replace(data, group_guess=entities[0], groups=_number_groups(entities[1]))
    return data


def _without_identifier(data: TrainingData, source: InputTable, name: str) -> TrainingData:
    if name not in data.schema.names or source.n_columns == 1:
        return data
    schema, matrix = Schema.learn(source.without(data.schema.names.index(name)))
    warning = (
        f"Left out of training: {quoted(name)}, which identifies entities with a few rows each. "
        "If new rows will be about the same entities, set `group_column` (in Python, `groups`) to false."
    )
    return replace(data, schema=schema, matrix=matrix, warnings=(*data.warnings, warning))


def _is_given(values: Any) -> bool:
    return values is not None and values is not False


def _beside(source: InputTable, values: Any, field: str) -> Cells:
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
    return _number_groups(learn_column("groups", parse_levels(cells, PLAIN), PLAIN)[1])


def _read_times(cells: Cells) -> Floats:
    column, times = learn_column("times", cells, PLAIN)
    if column.type == "categorical":
        times = Column("times", "datetime").read_all(cells, Findings())
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise InputError("The rows need at least two different times to be put in order.", field="times")
    return times


def _number_groups(codes: Floats) -> Ints:
    """Rows with no group are not known to belong together, so each is a group of its own."""
    return _dense(np.where(np.isnan(codes), np.nanmin(codes, initial=0) - 1 - np.arange(len(codes)), codes))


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


def _learn_schema(source: InputTable, kept: Flags) -> tuple[Schema, Floats]:
    try:
        return Schema.learn(source)
    except InputError as error:
        if error.row is None:
            raise
        # The caller counts rows before any were dropped.
        row = int(np.flatnonzero(kept)[error.row])
        message = str(error).replace(f"Row {error.row},", f"Row {row},", 1)
        raise InputError(message, field=error.field, row=row) from None
