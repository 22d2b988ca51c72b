"""DataFrames to and from Arrow, which keeps every double, date and category as it is."""

import pandas as pd
import pyarrow as pa

ARROW = "application/vnd.apache.arrow.stream"


def to_arrow(frame: pd.DataFrame) -> bytes:
    """The frame's columns, without its index."""
    table = pa.table(
        [_array(column) for _, column in frame.items()], names=[str(name) for name in frame.columns]
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def from_arrow(body: bytes) -> pd.DataFrame:
    frame: pd.DataFrame = pa.ipc.open_stream(body).read_all().to_pandas()
    return frame


def _array(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # Arrow has no mixed columns. As text, the server reads the cells as it would in a CSV file.
        return pa.array(column.astype("string"), from_pandas=True)
