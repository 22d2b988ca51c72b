"""Reading a stored dataset, for training or for a model."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from app.datasets.inference import Hints, type_column
from app.datasets.plan import ColumnPlan
from app.datasets.service import get_dataset
from app.datasets.stored import StoredTable
from app.datasets.tables import Dataset
from app.storage import Storage
from ensembles.schema import ColumnType, Schema, Spelling, TrainingData, is_text, match_names, parse_levels


def load_training_data(storage: Storage, dataset_id: str, plan: ColumnPlan) -> TrainingData:
    dataset, stored = open_dataset(storage, dataset_id)
    kinds = {column["name"]: column["type"] for column in dataset.columns}
    names = [name for name in (*plan.features, plan.target, plan.weight_column, plan.group_column) if name]
    with stored:
        table = stored.read([stored.as_written(name) if name in plan.types else name for name in names])
    columns = {
        name: _retyped(values, name, plan.types.get(name), stored.spelling(name))
        for name, values in zip(names, table.columns, strict=True)
    }
    del table
    fields, features = [], []
    for name in plan.features:
        values, spelling = columns.pop(name)
        if pa.types.is_boolean(values.type) and plan.types.get(name, kinds[name]) == "categorical":
            values = values.cast(pa.string())
        fields.append(spelling.attach(pa.field(name, values.type)))
        features.append(values)
    roles = {name: _without_markers(values, spelling) for name, (values, spelling) in columns.items()}
    data = TrainingData.prepare(
        pa.table(features, pa.schema(fields)),
        roles[plan.target],
        task=plan.task,
        weights=roles.get(plan.weight_column or ""),
        groups=roles.get(plan.group_column or ""),
        target_name=plan.target,
    )
    del features
    pa.default_memory_pool().release_unused()
    return data


def _retyped(
    values: pa.ChunkedArray, name: str, kind: ColumnType | None, spelling: Spelling
) -> tuple[pa.ChunkedArray, Spelling]:
    if kind is None:
        return values, spelling
    column = type_column(values, Hints(name, kind, spelling.missing))
    return column.values, column.spelling


def _without_markers(values: pa.ChunkedArray, spelling: Spelling) -> pa.ChunkedArray:
    """A feature's markers are known to its schema. A target or a group has none, so they become nulls."""
    holds_levels = pa.types.is_dictionary(values.type) or is_text(values.type)
    return parse_levels(values, spelling) if holds_levels and spelling.missing else values


def open_dataset(storage: Storage, dataset_id: str) -> tuple[Dataset, StoredTable]:
    with storage.database.read() as session:
        dataset = get_dataset(session, dataset_id)
    return dataset, StoredTable(storage.blobs.path(dataset.blob_id))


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
