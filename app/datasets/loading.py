"""Reading a stored dataset, for training or for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.plan import ColumnPlan
from app.datasets.service import get_dataset
from app.datasets.stored import StoredTable
from app.datasets.tables import Dataset
from app.process.memory import release_memory
from app.reading.types import Hints, retype_column
from app.storage import Storage
from ensembles.schema import (
    InputTable,
    Schema,
    Spelling,
    Target,
    TrainingData,
    is_text,
    listing,
    match_names,
    parse_levels,
    to_floats,
)
from ensembles.schema.target import task_doubt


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


def load_rows(
    storage: Storage,
    dataset_id: str,
    schema: Schema,
    extra: Sequence[str] = (),
    *,
    sample: int | None = None,
    seed: int = 0,
) -> pa.Table:
    """The columns that a model reads, and `extra` ones such as its target: all rows, or a random sample."""
    dataset, stored = open_dataset(storage, dataset_id)
    with stored:
        others = columns_for(extra, dataset)
        wanted = stored_columns_for(schema, dataset, stored) + others
        if sample is None or sample >= stored.n_rows:
            table = stored.read(wanted)
        else:
            rows = np.sort(np.random.default_rng(seed).choice(stored.n_rows, sample, replace=False))
            parts = []
            for chunk in stored.chunks(wanted):
                parts.append(chunk.take(rows[(rows >= 0) & (rows < chunk.num_rows)]))
                rows -= chunk.num_rows
            table = pa.concat_tables(parts)
    columns = table.columns
    for position, name in enumerate(others, len(schema.names)):
        columns[position] = _without_markers(columns[position], stored.spelling(name))
    return pa.table(columns, names=[*schema.names, *extra])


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
    extra = [target_column or target.name, *([weight_column] if weight_column else [])]
    table, n_columns = load_rows(storage, dataset_id, schema, extra), len(schema.names)
    weights = table.column(n_columns + 1) if weight_column else None
    labels = known_targets(storage, dataset_id, extra[0], table.column(n_columns), target)
    return TrainingData.encoded_for(schema, target, table.select(range(n_columns)), labels, weights)


def known_targets(
    storage: Storage, dataset_id: str, column: str, values: pa.ChunkedArray, target: Target
) -> pa.ChunkedArray:
    """A target column's values, with nulls for a number such as -9999 that stands for a blank in it."""
    if target.task != "regression":
        return values
    with storage.database.read() as session:
        dataset = get_dataset(session, dataset_id)
    (name,) = columns_for([column], dataset)
    profile = next(each for each in dataset.columns if each["name"] == name)
    return _without_placeholders(values, [one["value"] for one in profile.get("placeholders", ())])
