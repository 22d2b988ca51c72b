"""Bytes to a typed table, for uploads and predictions alike. It knows no HTTP and no database.

A table goes through three steps, and none calls a later one:

1. `formats` unpacks the bytes, tells their format, and splits them into cells.
2. `layout` finds the header of a text file or a sheet, and takes out the lines that are no rows.
3. `types` chooses each column's type and spelling. Predictions skip it, since a model has its own.
"""

from app.reading.formats import (
    JsonRows,
    RawTable,
    decode_json,
    is_container,
    open_table,
    refuse_other_formats,
    unpack,
)
from app.reading.layout import lay_out
from app.reading.limits import Limits
from app.reading.options import ReadOptions

__all__ = [
    "JsonRows",
    "Limits",
    "RawTable",
    "ReadOptions",
    "decode_json",
    "is_container",
    "lay_out",
    "open_table",
    "refuse_other_formats",
    "unpack",
]
