"""A dataset as Parquet: typed columns with their spellings and, beside some, the text that they came from.

The text lets a model read a dataset its own way. To the model 12E3 may be a level and 01/02/2024 day first,
whatever this file alone suggested.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from app.reading.types import Conventions, TypedColumn
from ensembles.schema import PERCENT, Column, Spelling, is_instant

_UNSETTLED = b"treeserve.unsettled"
_CONVENTIONS_KEY = b"treeserve.habits"
_CONVENTIONS = TypeAdapter(Conventions)
# So short a column takes little room however it is stored, and choosing how would slow a wide table down.
_SHORT_COLUMN = 1000
_CELLS_A_GROUP = 2**23


def _text_name(name: str) -> str:
    """Names are trimmed, so one that starts with a space is free."""
    return f" {name}"


def write_table(
    path: Path, names: Sequence[str], columns: Sequence[TypedColumn], conventions: Conventions
) -> None:
    fields, arrays, repetitive, split, codecs = [], [], [], [], {}
    for name, column in zip(names, columns, strict=True):
        # Each row group would repeat a dictionary whole.
        values = column.values.dictionary_decode() if column.type == "text" else column.values
        fields.append(column.spelling.attach(pa.field(name, values.type, nullable=values.null_count > 0)))
        arrays.append(values)
        if pa.types.is_integer(values.type) and len(values) > _SHORT_COLUMN:
            # With their bytes set apart they compress about as well as in a dictionary, and faster.
            split.append(name)
            codecs[name] = "zstd" if _repeats(values) else "lz4"
        elif column.type == "categorical" or _repeats(values):
            repetitive.append(name)
        elif pa.types.is_floating(values.type):
            codecs[name] = "none"  # Measurements hardly compress, and trying would take most of the time.
        if column.cells is not None:
            unsettled = column.ambiguous or len(column.bad_rows) > 0
            arrays.append(text := column.cells.column())
            fields.append(
                pa.field(_text_name(name), text.type, True, {_UNSETTLED: b""} if unsettled else None)
            )
            repetitive.append(_text_name(name))
    pq.write_table(
        pa.table(arrays, pa.schema(fields, {_CONVENTIONS_KEY: _CONVENTIONS.dump_json(conventions)})),
        path,
        row_group_size=max(4096, _CELLS_A_GROUP // len(arrays)),
        compression={field.name: codecs.get(field.name, "lz4") for field in fields},
        use_dictionary=repetitive,
        column_encoding=dict.fromkeys(split, "BYTE_STREAM_SPLIT"),
        write_batch_size=2**14,
        write_statistics=False,
    )


def _repeats(values: pa.Array | pa.ChunkedArray) -> bool:
    """Judged by the first rows."""
    return len(values) > _SHORT_COLUMN and bool(
        pc.count_distinct(values[:10_000]).as_py() < min(len(values), 10_000) / 2
    )


class StoredTable:
    def __init__(self, file: BinaryIO) -> None:
        self._file = pq.ParquetFile(file, pre_buffer=False)
        schema = self._file.schema_arrow
        self._fields = {field.name: field for field in schema}
        self.conventions = _CONVENTIONS.validate_json(schema.metadata[_CONVENTIONS_KEY])
        self.n_rows: int = self._file.metadata.num_rows

    def __enter__(self) -> "StoredTable":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close(force=True)

    def spelling(self, name: str) -> Spelling:
        return Spelling.of(self._fields[name]) or Spelling()

    def as_written(self, name: str) -> str:
        """The stored column that is nearest to the file's own cells."""
        return _text_name(name) if _text_name(name) in self._fields else name

    def as_read_by(self, name: str, column: Column) -> str:
        """The typed column if the file left no doubt and the model reads it alike; else the text."""
        text = self._fields[self.as_written(name)]
        kind = "datetime" if is_instant(self._fields[name].type) else "numeric"
        is_settled = kind == column.type and _UNSETTLED not in (text.metadata or {})
        return name if is_settled and _read_alike(self.spelling(name), column.spelling) else text.name

    def column(self, stored_name: str) -> pa.ChunkedArray:
        return self.read([stored_name]).column(0)

    def read(self, stored_names: Sequence[str]) -> pa.Table:
        return _decoded(self._file.read(list(dict.fromkeys(stored_names)))).select(stored_names)

    def chunks(self, stored_names: Sequence[str]) -> Iterator[pa.Table]:
        for group in range(self._file.num_row_groups):
            table = self._file.read_row_group(group, list(dict.fromkeys(stored_names)))
            yield _decoded(table).select(stored_names)


def _read_alike(dataset: Spelling, model: Spelling) -> bool:
    """Whether a model's unit, zone and century would make of the text what the dataset's did."""
    if PERCENT in (dataset.unit, model.unit) or dataset.unit not in ("", model.unit):
        return False
    if dataset.date_order not in (None, "ymd", model.date_order):
        return True  # The model could not tell day from month.
    return dataset.zone in ("", model.zone) and dataset.last_year in (None, model.last_year)


def _decoded(table: pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if _is_coded_text(field) else _without_decimals(column)
        for field, column in zip(table.schema, table.columns, strict=True)
    ]
    return pa.table(columns, names=table.column_names)


def _without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Older datasets hold numbers of up to nine digits as decimals. Arrow's cast can miss the last bit."""
    if not pa.types.is_decimal32(column.type):
        return column
    units = pa.chunked_array([chunk.view(pa.int32()) for chunk in column.chunks], pa.int32())
    return pc.divide(units.cast(pa.float64()), float(10**column.type.scale))


def _is_coded_text(field: pa.Field) -> bool:
    return bool(field.name.startswith(_text_name("")) and pa.types.is_dictionary(field.type))
