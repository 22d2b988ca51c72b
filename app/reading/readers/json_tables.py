"""JSON and JSON Lines."""

import codecs
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from app.reading.readers.cells import Cells, column_of, typed_cells
from app.reading.readers.limits import Limits
from app.reading.readers.sources import Source, content
from ensembles.errors import InputError
from ensembles.schema import listing

_SHAPES = (
    'Send {"rows": [{column: value}, ...]}, {"columns": [...], "data": [[...], ...]}, '
    "{column: [values]}, or one object a line."
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_ESCAPE = re.compile(rb'\\["\\]')
_SECOND_RECORD = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_BLOCK = 2**22


def check_json_depth(data: bytes, limit: int) -> None:
    """Refuse deep nesting before a recursive parser meets it."""
    marks = np.frombuffer(
        _ESCAPE.sub(b"", data).translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8
    )
    depth, in_string = 0, False
    for start in range(0, len(marks) if len(marks) > limit else 0, _BLOCK):
        block = marks[start : start + _BLOCK]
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


def read_json(source: Source, limits: Limits) -> Cells:
    data = content(source).removeprefix(codecs.BOM_UTF8)
    if 8 * len(data) > min(limits.max_bytes, 8 * limits.max_cells):
        limits.check_cells(data.count(b","))
    check_json_depth(data, limits.max_json_depth)
    if _SECOND_RECORD.match(data):
        records = [_parse(line, number) for number, line in enumerate(data.splitlines(), 1) if line.strip()]
        return _cells(_from_records(records, limits), "jsonl")
    envelope: dict[str, Any] = {}
    return replace(_cells(_columns(_parse(data, 1), limits, envelope), "json"), envelope=envelope)


def _parse(data: bytes, first_line: int) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        pass  # Python and pandas write a bare NaN, which only the slower parser takes.
    try:
        return json.loads(data.decode())
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"The JSON is malformed at {place}: {error.msg}.", field="file") from None
    except ValueError as error:
        raise InputError(f"The JSON is malformed: {error}.", field="file") from None


_Columns = tuple[list[str], Sequence[Sequence[Any]]]


def _columns(document: Any, limits: Limits, envelope: dict[str, Any]) -> _Columns:
    """Fills `envelope` with whatever stands beside the table."""
    if isinstance(document, list):
        if document and isinstance(document[0], list):
            return _from_lists(list(range(len(document[0]))), document, limits)
        return _from_records(document, limits)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        envelope.update(document, columns=None, data=None)
        return _from_lists(document["columns"], document["data"], limits)
    if isinstance(document.get("rows"), list) and len(document) == 1:
        return _columns(document["rows"], limits, envelope)
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    tables = [name for name, value in lists.items() if value and isinstance(value[0], dict | list)]
    if len(tables) > 1 and "rows" not in tables:
        raise InputError(f"The JSON holds several tables: {listing(tables)}. {_SHAPES}", field="file")
    is_ragged = len(set(map(len, lists.values()))) > 1
    if tables and (len(lists) == 1 or "rows" in tables or len(lists) < len(document) or is_ragged):
        key = "rows" if "rows" in tables else tables[0]
        envelope.update(document | {key: None})
        return _columns(lists[key], limits, envelope)
    if lists and len(lists) == len(document):
        if is_ragged:
            raise InputError(f"The JSON's columns are not all of one length. {_SHAPES}", field="file")
        return list(lists), list(lists.values())
    if document and all(isinstance(value, dict) for value in document.values()):
        # pandas writes {column: {index: value}} by default.
        _, rows = _from_records(list(document.values()), limits, transposed=True)
        return list(document), list(zip(*rows, strict=True)) or [[] for _ in document]
    if "rows" in document or "data" in document:
        raise InputError(f"The JSON does not hold a table. {_SHAPES}", field="rows")
    return _from_records([document], limits)


def _from_records(records: list[Any], limits: Limits, transposed: bool = False) -> _Columns:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"Row {row} is not an object. {_SHAPES}", field="rows", row=row)
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_shape(*((len(names), len(records)) if transposed else (len(records), len(names))))
    return names, [[record.get(name) for record in records] for name in names]


def _from_lists(names: list[Any], rows: list[Any], limits: Limits) -> _Columns:
    limits.check_shape(len(rows), len(names))
    for row, values in enumerate(rows):
        if not isinstance(values, list) or len(values) != len(names):
            raise InputError(f"Row {row} is not a list of {len(names)} values.", field="data", row=row)
    return list(map(str, names)), [[values[at] for values in rows] for at in range(len(names))]


def _cells(columns: _Columns, format: str) -> Cells:
    names = [name.encode(errors="replace").decode() for name in columns[0]]
    arrays = [column_of(values, name) for name, values in zip(names, columns[1], strict=True)]
    # A document with nothing but strings was made from a CSV file, and says nothing about types.
    has_numbers = any(pa.types.is_integer(array.type) or pa.types.is_floating(array.type) for array in arrays)
    return typed_cells(arrays, names, format, has_numbers)
