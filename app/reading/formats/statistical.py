"""Stata and SAS files, which pandas reads. It is imported only for them, since that takes half a second."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from app.reading.formats.content import Content, read_all
from app.reading.formats.raw_table import RawTable, column_of, typed_table
from app.reading.limits import Limits
from ensembles.errors import InputError

# Before Stata 13, a file starts with its version, its byte order and the number 1.
STATA_START = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
_SAS_TRANSPORT_START = b"HEADER RECORD*******LIBRARY HEADER RECORD"
SAS_STARTS = (bytes(12) + b"\xc2\xea\x81\x60", _SAS_TRANSPORT_START)
# What pandas makes of a transport file's zero.
_TRANSPORT_ZERO = 16.0**-65


def read_stata(content: Content, limits: Limits) -> RawTable:
    import pandas as pd

    with _refusing_damage("Stata"):
        frame = pd.read_stata(io.BytesIO(read_all(content)))
    return _table(frame, "stata", limits)


def read_sas(content: Content, limits: Limits, encoding: str | None) -> RawTable:
    import pandas as pd

    data = read_all(content)
    reader: Any
    with _refusing_damage("SAS"):
        if data.startswith(_SAS_TRANSPORT_START):
            frame = pd.read_sas(io.BytesIO(data), format="xport", encoding=encoding or "cp1252")
            return _table(frame.replace(_TRANSPORT_ZERO, 0), "sas", limits)
        reader = pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=encoding or "infer", iterator=True)
        with reader:
            # Its rows may be compressed, so the file's size does not bound them.
            limits.check_shape(reader.row_count, reader.column_count)
            limits.check_bytes(reader.row_count * reader.row_length)
            return _table(reader.read(), "sas", limits)


def _table(frame: Any, format: str, limits: Limits) -> RawTable:
    """A column with labels for some of its values mixes text and numbers."""
    limits.check_shape(*frame.shape)
    columns = [
        pa.array(values)
        if values.dtype.kind in "biufM"
        else column_of(values.astype(object).where(values.notna(), None).tolist(), str(name))
        for name, values in frame.items()
    ]
    return typed_table(columns, list(map(str, frame.columns)), format, declares_types=True)


@contextmanager
def _refusing_damage(format: str) -> Iterator[None]:
    """pandas does not check these files, so a damaged one fails in any of many ways."""
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        StopIteration,
        struct.error,
    ) as error:
        raise InputError(
            f"The {format} file cannot be read: {str(error).strip()[:300]}. Save it as CSV or Parquet.",
            field="file",
        ) from None
