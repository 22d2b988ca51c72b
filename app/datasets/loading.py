"""Reading a stored dataset, for training or for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.plan import ColumnPlan
from app.datasets.service import get_dataset
from app.datasets.stored import StoredTable
from app.datasets.tables import Dataset
from app.process.budget import need
from app.process.memory import release_memory
from app.reading.types import Hints, retype_column
from app.storage import Storage
from ensembles.arrays import Floats
from ensembles.schema import (
    Column,
    Findings,
    InputTable,
    Schema,
    Spelling,
    Target,
    Task,
    TrainingData,
    is_text,
    listing,
    match_names,
    parse_levels,
    to_floats,
)
from ensembles.schema.target import task_doubt

# A cell is in memory as it was stored, as a double, and in a working copy.
_BYTES_A_CELL = 16


def load_training_data(storage: Storage, dataset_id: str, plan: ColumnPlan) -> TrainingData:
    dataset, stored = open_dataset(storage, dataset_id)
    kinds = {column["name"]: column["type"] for column in dataset.columns}
    spellings: dict[str, Spelling] = {}  # An override finds its spelling only as the column is read.

    def read(name: str) -> pa.Array | pa.ChunkedArray:
        spellings[name] = stored.spelling(name)
        if name not in plan.types:
            return stored.column(name)
        hints = Hints(name, plan.types[name], spellings[name].missing)
        column = retype_column(stored.column(stored.as_written(name)), hints, stored.conventions)
        spellings[name] = column.spelling
        return column.values

    def feature(name: str) -> pa.Array | pa.ChunkedArray:
        values = read(name)
        are_levels = pa.types.is_boolean(values.type) and plan.types.get(name, kinds[name]) == "categorical"
        return values.cast(pa.string()) if are_levels else values

    def beside(name: str | Literal[False] | None) -> pa.Array | pa.ChunkedArray | Literal[False] | None:
        return _without_markers(read(name), spellings[name]) if isinstance(name, str) else name

    def table_of(names: list[str]) -> InputTable:
        # Each column is read as the matrix takes it, so the table is never in memory beside the matrix.
        return InputTable(
            names,
            stored.n_rows,
            len(names),
            lambda position: feature(names[position]),
            spelling=lambda position: spellings[names[position]],
        )

    with stored:
        data = TrainingData.prepare(
            table_of(plan.features),
            _without_placeholders(beside(plan.target), plan.placeholders),
            task=plan.task,
            weights=beside(plan.weight_column),
            groups=beside(plan.group_column),
            times=beside(plan.time_column),
            unused=table_of(plan.unused),
            keep=plan.kept,
            target_name=plan.target,
        )
    release_memory()
    warnings = list(data.warnings)
    if n_blank := data.dropped["blank_targets"]:
        markers = spellings[plan.target].missing
        written = f" (empty, or written as {listing(markers)})" if markers else ""
        warnings.append(f"Rows with a blank target{written} were left out of training: {n_blank:,}.")
    if plan.is_task_inferred and (doubt := task_doubt(data.target, data.y)):
        warnings.append(doubt)
    return replace(data, warnings=tuple(warnings))


def load_classes(storage: Storage, dataset_id: str, plan: ColumnPlan) -> list[Any] | None:
    classes = load_target(storage, dataset_id, plan).classes
    return None if classes is None else classes.tolist()


def load_target(storage: Storage, dataset_id: str, plan: ColumnPlan) -> Target:
    """The profile holds only the commonest labels, so read them all, with the least else."""
    return load_for_checking(storage, dataset_id, plan).target


def load_for_checking(
    storage: Storage, dataset_id: str, plan: ColumnPlan, features: Sequence[str] = ()
) -> TrainingData:
    """The target and these features, or any one. A request may call this, so its memory is counted."""
    features = features or plan.features[:1]
    n_columns = len(features) + (2 if plan.weight_column else 1)
    need("columns", _BYTES_A_CELL * plan.n_rows * n_columns)
    least = {"features": features, "time_column": False, "group_column": False, "unused": []}
    return load_training_data(storage, dataset_id, plan.model_copy(update=least))


def _without_placeholders(target: pa.ChunkedArray, placeholders: Sequence[float]) -> pa.ChunkedArray:
    return pc.if_else(np.isin(to_floats(target), placeholders), None, target) if placeholders else target


def _without_markers(values: pa.ChunkedArray, spelling: Spelling) -> pa.ChunkedArray:
    """A feature's markers are known to its schema. A target or a group has none, so they become nulls."""
    holds_levels = pa.types.is_dictionary(values.type) or is_text(values.type)
    return parse_levels(values, spelling) if holds_levels and spelling.missing else values


def open_dataset(storage: Storage, dataset_id: str) -> tuple[Dataset, StoredTable]:
    with storage.database.read() as session:
        dataset = get_dataset(session, dataset_id)
    return dataset, StoredTable(storage.blobs.open(dataset.blob_id))


def columns_for(wanted: Sequence[str], dataset: Dataset) -> list[str]:
    """The dataset's own name for each column that a model wants; an InputError names one that is absent."""
    names = [column["name"] for column in dataset.columns]
    return [names[position] for position in match_names(wanted, names)[0]]


def stored_columns_for(schema: Schema, dataset: Dataset, stored: StoredTable) -> list[str]:
    pairs = zip(columns_for(schema.names, dataset), schema.columns, strict=True)
    return [stored.as_read_by(name, column) for name, column in pairs]


class Rows(NamedTuple):
    """The columns that a model reads, under its names for them, and any others that were asked for."""

    features: pa.Table
    labels: pa.ChunkedArray | None
    weights: pa.ChunkedArray | None


def load_rows(
    storage: Storage,
    dataset_id: str,
    schema: Schema,
    task: Task,
    *,
    target_column: str | None,
    weight_column: str | None = None,
) -> Rows:
    dataset, stored = open_dataset(storage, dataset_id)
    labels = weights = None
    with stored:
        features = stored.read(stored_columns_for(schema, dataset, stored)).rename_columns(schema.names)
        if target_column:
            (name,) = columns_for([target_column], dataset)
            labels = _without_markers(stored.column(name), stored.spelling(name))
            if task == "regression":
                profile = next(column for column in dataset.columns if column["name"] == name)
                placeholders = [one["value"] for one in profile.get("placeholders", ())]
                labels = _without_placeholders(labels, placeholders)
        if weight_column:
            weights = stored.column(*columns_for([weight_column], dataset))
    return Rows(features, labels, weights)


def load_labelled_rows(
    storage: Storage,
    dataset_id: str,
    schema: Schema,
    target: Target,
    *,
    target_column: str | None = None,
    weight_column: str | None = None,
) -> TrainingData:
    """A dataset's rows with their targets, encoded as a model with this schema and target reads them."""
    name = target_column or target.name
    rows = load_rows(
        storage, dataset_id, schema, target.task, target_column=name, weight_column=weight_column
    )
    return TrainingData.encoded_for(schema, target, *rows)


def load_typical_rows(
    storage: Storage, dataset_id: str, schema: Schema, n_rows: int, *, is_training_table: bool
) -> Floats:
    """A fixed random sample, encoded. The training table's misfit cells are blank, as in training."""
    dataset, stored = open_dataset(storage, dataset_id)
    with stored:
        rows = np.sort(
            np.random.default_rng(0).choice(stored.n_rows, min(n_rows, stored.n_rows), replace=False)
        )
        parts = []
        for chunk in stored.chunks(stored_columns_for(schema, dataset, stored)):
            parts.append(chunk.take(rows[(rows >= 0) & (rows < chunk.num_rows)]))
            rows -= chunk.num_rows
    columns = pa.concat_tables(parts).columns
    if is_training_table:
        columns = list(map(_without_misfits, columns, schema.columns))
    return schema.encode(pa.table(columns, names=list(schema.names))).matrix


def _without_misfits(cells: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    if column.type == "categorical" or not is_text(cells.type):
        return cells
    misfits = []
    for text in pc.unique(cells).to_pylist():
        try:
            column.read(text, Findings())
        except ValueError:
            misfits.append(text)
    return pc.if_else(pc.is_in(cells, pa.array(misfits, cells.type)), None, cells)
