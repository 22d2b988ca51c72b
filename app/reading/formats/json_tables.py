"""JSON and JSON Lines.

A document is first only cut into rows, and those are decoded a slice at a time. Decoded in one call, it would
take ten times its size in memory, and hold the GIL throughout.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Raw

from app.reading.formats.raw_table import RawTable, column_of, typed_table
from app.reading.limits import Limits
from ensembles.errors import InputError
from ensembles.schema import listing

Decoded = TypeVar("Decoded")

_SHAPES = (
    'Send {"rows": [{column: value}, ...]}, {"columns": [...], "data": [[...], ...]}, '
    "{column: [values]}, or one object a line."
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_ESCAPE = re.compile(rb'\\["\\]')
_OBJECT_START = re.compile(rb"\s*\{")
_BLOCK = 2**20
_SLICE_BYTES = 2**19
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|Infinity')
_CONSTANTS = {b"NaN": b"null", b"Infinity": b"1e999"}
_FIRST_ITEM = re.compile(rb"\[\s*(.)")
_DOCUMENT = msgspec.json.Decoder(dict[str, Raw] | list[Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])


@dataclass
class JsonRows:
    """Rows that are still JSON: objects or, if there are `names`, arrays of values.

    `envelope` holds the fields that stood beside them, and `key` is the field that held them.
    """

    rows: Sequence[Raw]
    names: Sequence[str] | None = None
    key: str | None = None
    envelope: dict[str, Any] = field(default_factory=dict)
    format: str = "json"
    encoding: str | None = None

    def slices(self) -> Iterator[list[Any]]:
        """The decoded rows, some at a time. There is always a first slice, though it may be empty."""
        sample = self.rows[:: len(self.rows) // 16 + 1]
        step = 1 + _SLICE_BYTES * len(sample) // (1 + sum(map(len, sample)))
        for start in range(0, len(self.rows) or 1, step):
            yield _value(b"[%s]" % b",".join(self.rows[start : start + step]))

    def as_table(self, limits: Limits) -> RawTable:
        """Among objects, a key that a row lacks is a blank."""
        if self.names is None:
            columns = _columns_of_objects(self.slices(), len(self.rows), limits)
            raw = _table(list(columns), list(columns.values()), self.format)
        else:
            limits.check_shape(len(self.rows), len(self.names))
            raw = _table(self.names, _columns_of_arrays(self.slices(), len(self.names)), self.format)
        raw.encoding = self.encoding
        return raw


def read_json(data: bytes, limits: Limits) -> JsonRows | RawTable:
    """A document that holds its table by column gives a table at once."""
    if _has_an_object_a_line(data):
        return JsonRows(decode_json(data, msgspec.json.Decoder(Raw).decode_lines, limits), format="jsonl")
    document = decode_json(data, _DOCUMENT.decode, limits)
    if isinstance(document, list):
        return _rows(document)
    if found := _find_rows(document):
        return found
    if document and all(_is_list(value) for value in document.values()):
        columns = [_value(value) for value in document.values()]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"The JSON's columns are not all of one length. {_SHAPES}", field="file")
        return _table(list(document), columns, "json")
    if document and all(_first_byte(value) == b"{" for value in document.values()):
        return _from_objects(document, limits)
    if "rows" in document or "data" in document:
        raise InputError(f"The JSON does not hold a table. {_SHAPES}", field="rows")
    return JsonRows([Raw(msgspec.json.encode(document))])


def _from_objects(document: dict[str, Raw], limits: Limits) -> JsonRows | RawTable:
    """pandas writes {column: {row: value}} by default, and {row: {column: value}} with orient="index"."""
    objects = list(document.values())
    if all(map(str.isdigit, document)) and not any(map(str.isdigit, _value(objects[0]))):
        return JsonRows(objects)
    columns = list(map(_value, objects))
    index = dict.fromkeys(chain.from_iterable(columns))
    limits.check_shape(len(index), len(columns))
    return _table(list(document), [list(map(column.get, index)) for column in columns], "json")


def _has_an_object_a_line(data: bytes) -> bool:
    first = _OBJECT_START.match(data)
    end = data.find(b"\n" if b"\n" in data else b"\r", first.end()) if first else -1
    return end > 0 and bool(_OBJECT_START.match(data, end)) and data[:end].rstrip().endswith(b"}")


def decode_json(data: bytes, decode: Callable[[bytes], Decoded], limits: Limits) -> Decoded:
    """`decode` is one of msgspec's. The bare NaN that Python and pandas write for a blank is read as null."""
    if 8 * len(data) > min(limits.max_bytes, 8 * limits.max_cells):
        limits.check_cells(sum(block.count(b",") for block in _blocks(data)))
    _check_depth(data, limits.max_json_depth)
    try:
        try:
            return decode(data)
        except msgspec.DecodeError:
            if not any(constant in data for constant in _CONSTANTS):
                raise
            data = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), data)
            return decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _unreadable(error, data) from None


def _unreadable(error: Exception, data: bytes) -> InputError:
    problem, place = str(error)[:200].removeprefix("JSON is malformed: "), ""
    if found := re.search(r" \(byte (\d+)\)$", problem):
        problem = problem[: found.start()]
        line = data.count(b"\n", 0, int(found[1])) + 1
        place = f" at line {line}, byte {found[1]}"
    return InputError(f"The JSON cannot be read{place}: {problem}.", field="file")


def _check_depth(data: bytes, limit: int) -> None:
    """Refuse deep nesting before a recursive parser meets it."""
    unescaped = _ESCAPE.sub(b"", data) if b"\\" in data else data
    marks = b"".join(
        block.translate(None, _NOT_STRUCTURE).replace(b'""', b"") for block in _blocks(unescaped)
    )
    if len(marks) <= limit:
        return
    depth, in_string = 0, False
    for text in _blocks(marks):
        block = np.frombuffer(text, np.uint8)
        quotes = block == ord('"')
        inside = np.logical_xor.accumulate(quotes) ^ in_string
        steps = np.where(inside | quotes, 0, np.where((block == ord("[")) | (block == ord("{")), 1, -1))
        depths = depth + np.cumsum(steps)
        if depths.max() > limit:
            raise InputError(
                f"The JSON is nested more than {limit} deep (TREESERVE_MAX_JSON_DEPTH). {_SHAPES}",
                field="file",
            )
        depth, in_string = depths[-1], inside[-1]


def _blocks(data: bytes) -> Iterator[bytes]:
    """A method of `bytes` holds the GIL, so other requests get a turn only between blocks."""
    return (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))


def _value(data: bytes | Raw) -> Any:
    """From JSON whose syntax has been checked. Only the slower parser takes a number out of range."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        try:
            return json.loads(bytes(data))
        except ValueError as error:
            raise _unreadable(error, bytes(data)) from None


def _first_byte(value: Raw) -> bytes:
    return bytes(memoryview(value)[:1])


def _is_list(value: Raw) -> bool:
    return _first_byte(value) == b"["


def _first_mark(value: Raw) -> bytes:
    """How a list's first item starts, or its closing bracket if it is empty. Nothing for another value."""
    found = _FIRST_ITEM.match(value)
    return found[1] if found else b""


def _find_rows(document: dict[str, Raw]) -> JsonRows | None:
    """The rows that an object holds under `rows`, `data` or a name of its own, such as `instances`."""
    has_names, rows = _is_list(document.get("columns", Raw())), document.get("rows", Raw())
    tables = [name for name, value in document.items() if _first_mark(value) in (b"{", b"[")]
    if has_names and _is_list(document.get("data", Raw())):
        key = "data"
    elif _is_list(rows) and (len(document) == 1 or _first_mark(rows) in b"{[]"):
        key = "rows"
    elif len(tables) > 1:
        raise InputError(f"The JSON holds several tables: {listing(tables)}. {_SHAPES}", field="file")
    elif tables and not _are_columns(document):
        key = tables[0]
    else:
        return None
    found = _rows(_ITEMS.decode(document[key]))
    found.key = key
    found.envelope = {name: _value(value) for name, value in document.items() if name != key}
    if has_names and (key == "data" or found.names is not None):
        found.names = list(map(str, found.envelope.pop("columns")))
    return found


def _are_columns(document: dict[str, Raw]) -> bool:
    """Whether all fields are lists of one length. One of them may hold objects, and is then left out."""
    if len(document) == 1 or not all(map(_is_list, document.values())) or "keep" in document:
        return False
    return len({len(_ITEMS.decode(value)) for value in document.values()}) == 1


def _rows(rows: list[Raw]) -> JsonRows:
    """Arrays with no names have their positions for names."""
    are_arrays = rows and _is_list(rows[0])
    return JsonRows(rows, [str(at) for at in range(len(_ITEMS.decode(rows[0])))] if are_arrays else None)


def _columns_of_objects(slices: Iterator[list[Any]], n_rows: int, limits: Limits) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    n_read = 0
    for records in slices:
        for row, record in enumerate(records, n_read):
            if not isinstance(record, dict):
                raise InputError(f"Row {row} is not an object. {_SHAPES}", field="rows", row=row)
        new_names = [name for name in dict.fromkeys(chain.from_iterable(records)) if name not in columns]
        limits.check_shape(n_rows, len(columns) + len(new_names))
        columns.update((name, [None] * n_read) for name in new_names)
        for name, values in columns.items():
            values += [record.get(name) for record in records]
        n_read += len(records)
    return columns


def _columns_of_arrays(slices: Iterator[list[Any]], width: int) -> list[list[Any]]:
    columns: list[list[Any]] = [[] for _ in range(width)]
    n_read = 0
    for rows in slices:
        for row, values in enumerate(rows, n_read):
            if not isinstance(values, list) or len(values) != width:
                raise InputError(f"Row {row} is not a list of {width} values.", field="data", row=row)
        for column, part in zip(columns, zip(*rows, strict=True), strict=False):
            column += part
        n_read += len(rows)
    return columns


def _table(names: Sequence[str], columns: Sequence[Sequence[Any]], format: str) -> RawTable:
    names = [name.encode(errors="replace").decode() for name in names]
    arrays = [column_of(values, name) for name, values in zip(names, columns, strict=True)]
    # A document with nothing but strings was made from a CSV file, and says nothing about types.
    has_numbers = any(pa.types.is_integer(array.type) or pa.types.is_floating(array.type) for array in arrays)
    return typed_table(arrays, names, format, has_numbers)
