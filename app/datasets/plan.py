"""Which columns a job trains on, and as what. Settled from the profile, so a mistake is told at once."""

from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, Field

from app.datasets.names import Names
from app.datasets.schemas import ColumnProfile
from app.datasets.tables import Dataset
from app.reading.types import Hints, type_column
from app.settings import Settings
from ensembles.errors import InputError
from ensembles.schema import ColumnType, Task, listing, quoted
from ensembles.schema.structure import LEAST_MOMENTS, may_show_structure

_MOST_WARNINGS = 10
# The instant, month, day, weekday and hour.
_MOST_DATE_FEATURES = 5


class ColumnChoice(BaseModel):
    target: str = Field(description="The column to predict.")
    task: Task | None = Field(default=None, description="By default, inferred from the target.")
    features: list[str] | None = Field(
        default=None, description="The columns to train on. By default, all but identifiers and free text."
    )
    exclude: list[str] = Field(default=[], description="Columns not to train on.")
    weight_column: str | None = Field(default=None, description="Each row's weight, 0 or more.")
    group_column: str | Literal[False] | None = Field(
        default=None,
        description="Rows of one group are held out together. By default, a column that identifies entities "
        "with a few rows each; false for none.",
    )
    time_column: str | Literal[False] | None = Field(
        default=None,
        description="The dates or numbers that order the rows in time, to validate forward by. By default it "
        "is found from the table; false for none.",
    )
    types: dict[str, ColumnType] = Field(
        default={}, description="Types in place of the dataset's. A column named here is not left out."
    )


class LeftOut(BaseModel):
    column: str
    reason: str


class ColumnPlan(BaseModel):
    """`types` holds only those that differ from the dataset's. `n_rows` counts the rows with a target."""

    target: str
    task: Task
    features: list[str]
    weight_column: str | None
    group_column: str | Literal[False] | None
    time_column: str | Literal[False] | None = None
    # Columns that are not learned from, but may show a timeline or entities.
    unused: list[str] = []
    # Columns that the request names, which stay features even if they identify entities.
    kept: list[str] = []
    is_task_inferred: bool = False
    # Values of the target, such as -9999, that are read as blank.
    placeholders: list[float] = []
    types: dict[str, ColumnType]
    left_out: list[LeftOut]
    warnings: list[str]
    n_rows: int
    n_classes: int | None
    n_features: int


def plan_columns(choice: ColumnChoice, dataset: Dataset, settings: Settings) -> ColumnPlan:
    stored = {column["name"]: column for column in dataset.columns}
    # Without their commonest values, which would take most of the time on a wide table.
    columns = {name: ColumnProfile.model_validate(column | {"top": []}) for name, column in stored.items()}
    names = Names(list(columns))
    roles: dict[str, str] = {}

    def give_role(name: str, field: str) -> str:
        name = names.find(name, field)
        if roles.setdefault(name, field) != field:
            raise InputError(
                f"Column {quoted(name)} is named by both `{roles[name]}` and `{field}`.", field=field
            )
        return name

    target = give_role(choice.target, "target")
    weights = None if choice.weight_column is None else give_role(choice.weight_column, "weight_column")
    groups, times = choice.group_column, choice.time_column
    if isinstance(groups, str):
        groups = give_role(groups, "group_column")
    if isinstance(times, str):
        times = names.find(times, "time_column")  # which may be a feature too
    asked_types = {names.find(name, "types"): kind for name, kind in choice.types.items()}
    excluded = {names.find(name, "exclude") for name in choice.exclude}
    if choice.features is None:
        unused = [name for name in columns if name not in roles and name not in excluded]
        features = [name for name in unused if not columns[name].left_out or name in asked_types]
        left_out = {
            name: reason for name in unused if (reason := columns[name].left_out) and name not in asked_types
        }
    else:
        chosen = {give_role(name, "features") for name in choice.features} - excluded
        features, left_out = [name for name in columns if name in chosen], {}
    told = [f"{quoted(name)} ({reason})" for name, reason in left_out.items()]
    reasons = ", ".join(told[:20]) + (f" and {len(told) - 20} more" if len(told) > 20 else "")
    advice = f"Left out of training: {reasons}. To use one, name it in `features` or `types`."
    if not features:
        raise InputError(f"No column is left to train on. {advice if told else ''}".strip(), field="features")

    types = {name: kind for name, kind in asked_types.items() if kind != columns[name].type}
    warnings = ([advice] if told else []) + _check_types(types, stored)
    # A target's or a weight's numbers are what was asked for, even if they look like codes.
    types |= {
        name: "numeric"
        for name in (target, weights)
        if name and columns[name].are_codes and name not in asked_types
    }
    warnings += [text for name in (target, *features) if name not in types for text in columns[name].warnings]
    if weights is not None and weights not in types:
        _check_weights(columns[weights])
    if isinstance(times, str):
        _check_times(columns[times], types.get(times), target)
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [
            f"{len(warnings) - _MOST_WARNINGS} more warnings stand in the dataset's profile."
        ]
    task = _check_target(columns[target], types.get(target), choice.task, dataset.n_rows, settings)
    placeholders = columns[target].placeholders if task == "regression" and target not in asked_types else []
    warnings[:0] = [
        f"The target {quoted(target)} is {one.value:g} in {one.count:,} of its rows, far from its other "
        "values, so that is read as blank. If it is a real value, name the target in `types` as numeric."
        for one in placeholders
    ]
    return ColumnPlan(
        placeholders=[float(one.value) for one in placeholders],
        target=target,
        task=task,
        features=features,
        weight_column=weights,
        group_column=groups,
        time_column=times,
        unused=_columns_to_examine(columns, {*roles, *features}, dataset.n_rows),
        kept=list(asked_types) if choice.features is None else features,
        is_task_inferred=choice.task is None and target not in asked_types,
        types=types,
        left_out=[LeftOut(column=name, reason=reason) for name, reason in left_out.items()],
        warnings=warnings,
        n_rows=dataset.n_rows - columns[target].missing - sum(one.count for one in placeholders),
        n_classes=columns[target].distinct if task == "classification" else None,
        n_features=sum(_n_features(columns[name], types.get(name)) for name in features),
    )


def _columns_to_examine(columns: dict[str, ColumnProfile], used: set[str], n_rows: int) -> list[str]:
    """Those that are not used, but may show a timeline or entities."""

    def may_show(column: ColumnProfile) -> bool:
        if column.type == "datetime":
            return True
        if column.type == "numeric":
            return may_show_structure(column.name, float(column.min or 0))
        return LEAST_MOMENTS <= column.distinct < 0.9 * n_rows

    return [name for name, column in columns.items() if name not in used and may_show(column)]


def _check_times(column: ColumnProfile, override: ColumnType | None, target: str) -> None:
    if column.name == target:
        problem = "is the target"
    elif (override or column.type) not in ("datetime", "numeric"):
        problem = "holds neither dates nor numbers"
    elif column.distinct < 2:
        problem = "has fewer than two different values"
    else:
        return
    raise InputError(f"The time column {quoted(column.name)} {problem}.", field="time_column")


def _n_features(column: ColumnProfile, override: ColumnType | None) -> int:
    if override is None:
        return 1 + len(column.calendar_parts)
    return _MOST_DATE_FEATURES if override == "datetime" else 1


def _check_types(types: dict[str, ColumnType], stored: dict[str, Any]) -> list[str]:
    """Tries each override on the values that the profile holds."""
    parsed = [name for name, kind in types.items() if kind != "categorical"]
    for name in parsed:
        column = ColumnProfile.model_validate(stored[name])
        values = [frequent.value for frequent in column.top] or [str(column.min), str(column.max)]
        examples = pa.array(values if isinstance(values[0], bool) else list(map(str, values)))
        try:
            type_column(examples, Hints(name, types[name]))
        except InputError:
            raise InputError(
                f"Column {quoted(name)} cannot be {types[name]}: it holds {listing(values[:3])}.",
                field="types",
            ) from None
    warning = f"Cells of {listing(parsed)} that do not fit the type asked for are read as blank."
    return [warning] if parsed else []


def _check_weights(column: ColumnProfile) -> None:
    if column.type != "numeric":
        problem = f"is {column.type}"
    elif column.missing:
        problem = f"has {column.missing:,} blanks"
    elif float(column.min or 0) < 0:
        problem = f"has negative values, down to {column.min}"
    elif not column.max:
        problem = "is 0 in every row"
    else:
        return
    raise InputError(
        f"The weight column {quoted(column.name)} {problem}. Each row needs a weight of 0 or more.",
        field="weight_column",
    )


def _check_target(
    column: ColumnProfile, override: ColumnType | None, asked: Task | None, n_rows: int, settings: Settings
) -> Task:
    name, kind = quoted(column.name), override or column.type
    notes = "".join(f" {warning}" for warning in column.warnings)
    if n_rows - column.missing < 2:
        raise InputError(
            f"Training needs at least 2 rows with a target, and {name} has {n_rows - column.missing}.",
            field="target",
        )
    if kind == "datetime" and asked != "classification":
        raise InputError(f"The target {name} holds dates. Predict a number of days instead.", field="target")
    inferred: Task = column.task or "classification"
    if override:
        inferred = "regression" if override == "numeric" else "classification"
    task = asked or inferred
    if task == "regression" and kind != "numeric":
        raise InputError(
            f"Regression needs numbers, but the target {name} is {kind}.{notes}",
            field="task",
        )
    if task == "classification" and column.distinct < 2:
        raise InputError(
            f"The target {name} has only one class. Training needs at least two.", field="target"
        )
    if task == "classification" and column.distinct > settings.max_classes:
        raise InputError(
            f"The target {name} has {column.distinct:,} classes, and the limit is {settings.max_classes:,} "
            f"(TREESERVE_MAX_CLASSES). If it holds amounts, use regression.{notes}",
            field="target",
        )
    return task
