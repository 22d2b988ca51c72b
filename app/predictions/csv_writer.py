"""Tables as CSV that is safe to open in a spreadsheet."""

from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from app.errors import Invalid
from ensembles.schema import is_text

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-]([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


def write_csv(table: pa.Table, sink: Any, *, header: bool = True) -> None:
    """Text that a spreadsheet would run, in the header too, gets an apostrophe. Numbers stay numbers."""
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    safe = pa.Table.from_arrays([_writable(column) for column in table.columns], names)
    try:
        csv.write_csv(safe, sink, csv.WriteOptions(include_header=header))
    except pa.ArrowInvalid as error:
        raise Invalid(f"A kept column cannot be written as CSV: {error}.", field="keep") from None


def _writable(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _writable(column.cast(kind.value_type))
    if is_text(kind):
        return _defused(column)
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column
    return _defused(as_text(column.to_pylist()))


def as_text(values: list[Any]) -> pa.Array:
    """Values that fit no one CSV type (mixed, nested, binary), each as its JSON."""
    return pa.array(
        [
            value
            if value is None or isinstance(value, str)
            else msgspec.json.encode(value, enc_hook=str).decode()
            for value in values
        ],
        pa.string(),
    )


def _defused(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    risky = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
