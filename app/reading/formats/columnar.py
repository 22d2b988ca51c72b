"""Parquet and Arrow files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.reading.formats.content import Content, first_bytes, open_content, view
from app.reading.formats.raw_table import RawTable, typed_table
from app.reading.limits import Limits
from ensembles.errors import InputError
from ensembles.schema import is_text

_ZSTANDARD_FRAME, _LZ4_FRAME = 0xFD2FB528, 0x184D2204


def read_parquet(content: Content, limits: Limits) -> RawTable:
    with _refusing_damage("Parquet"), open_content(content) as file:
        metadata = pq.read_metadata(file)
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        limits.check_bytes(
            sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
        )
        # Text is first read as Parquet keeps it, each value once, to learn its size before spelling it out.
        texts = {field.name for field in metadata.schema.to_arrow_schema() if is_text(field.type)}
        table = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=list(texts),
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, a date after 2262 would wrap around.
        ).read()
        columns, size = table.columns, 0
        for position, name in enumerate(table.column_names):
            if name in texts and pa.types.is_dictionary(columns[position].type):
                for chunk in columns[position].chunks:
                    size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
                limits.check_bytes(size)
                columns[position] = columns[position].cast(pa.large_string())
        return _table(pa.table(columns, names=table.column_names), "parquet")


def read_arrow(content: Content, limits: Limits) -> RawTable:
    limits.check_bytes(_packed_size(content))
    with _refusing_damage("Arrow"), open_content(content) as file:
        batches: Iterable[pa.RecordBatch]
        if first_bytes(content, 6) == b"ARROW1":
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(file)
        kept, n_rows, size = [], 0, 0
        for batch in batches:
            n_rows += batch.num_rows
            size += _size(batch)
            limits.check_shape(n_rows, batch.num_columns)
            limits.check_bytes(size)
            kept.append(batch)
        return _table(pa.Table.from_batches(kept, reader.schema), "arrow")


def _packed_size(content: Content) -> int:
    """What an Arrow file's compressed buffers unpack to. Arrow tells only by unpacking them.

    Each is its size in 8 bytes and then a Zstandard or LZ4 frame, aligned to 8 bytes. No frame shrinks
    data 40,000 times, so a larger size belongs to bytes that look like a frame by chance.
    """
    data = view(content)
    words = np.frombuffer(data, "<u4", len(data) // 8 * 2)
    starts = words[2::2]
    sizes = words.view("<i8")[:-1][(starts == _ZSTANDARD_FRAME) | (starts == _LZ4_FRAME)]
    return int(sizes[(sizes > 0) & (sizes < 40_000 * len(data))].sum(dtype=np.float64))


def _size(batch: pa.RecordBatch) -> int:
    """Without the dictionaries, which all batches share."""
    return sum(getattr(column, "indices", column).get_total_buffer_size() for column in batch.columns)


def _table(table: pa.Table, format: str) -> RawTable:
    # Arrow trusts a file's offsets and indices until it is asked to check them.
    table.validate(full=True)
    return typed_table([_plain(column) for column in table.columns], table.column_names, format, True)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column under a type that Arrow's compute functions all take."""
    kind = column.type
    if isinstance(kind, pa.UuidType):
        return pa.chunked_array([[uuid and str(uuid) for uuid in column.to_pylist()]], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type))
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column.cast(pa.float32()) if pa.types.is_float16(kind) else column


@contextmanager
def _refusing_damage(format: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"The {format} file is damaged or cut short: {error}", field="file") from None
