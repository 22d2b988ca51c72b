"""A column's summary, and a table's first rows."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.identifiers import is_named_as_identifier, number_identifies
from app.datasets.placeholders import find_placeholders
from app.datasets.schemas import Value
from app.reading.types import Hints, TypedColumn
from app.reading.types.numbers import is_whole
from ensembles.arrays import Floats, Offsets
from ensembles.schema import (
    UNNAMED_INDEX,
    clocks_and_offsets,
    quoted,
    task_of_whole_numbers,
    to_floats,
    varying_parts,
)

_DATE_NAME = re.compile(r"date|datum|day\b|_at$|_on$|time", re.IGNORECASE)
_TOP = 10
_FEW_NUMBERS = 20
_PREVIEW_ROWS = 20
_PREVIEW_CELLS = 20_000
_LONGEST_SHOWN = 200
# Of the year 9999. As a float, its last microsecond rounds up to the year 10000.
_LAST_SECOND = 253_402_300_799


def profile_column(column: TypedColumn, hints: Hints) -> dict[str, Any]:
    """Those fields of a `ColumnProfile` that apply to the column."""
    describe = _describe_numbers if column.type in ("numeric", "datetime") else _describe_levels
    facts = describe(column, hints.name)
    if not facts["distinct"]:
        facts["left_out"] = "empty"
    elif hints.type not in (None, "text"):
        facts["left_out"] = None
    elif UNNAMED_INDEX.fullmatch(hints.name):
        facts["left_out"] = "a row number"
    about = {
        "name": hints.name,
        "type": column.type,
        "are_codes": column.are_codes,
        "warnings": column.warnings,
    }
    return about | facts


def _describe_numbers(column: TypedColumn, name: str) -> dict[str, Any]:
    missing = column.values.null_count
    known = column.values.drop_null() if missing else column.values
    numbers = clocks_and_offsets(known)[0] if column.type == "datetime" else to_floats(known)
    if not len(numbers):
        return {"missing": missing, "distinct": 0}
    distinct, counts = _count_values(numbers)
    facts: dict[str, Any] = {"missing": missing, "distinct": len(distinct)}
    if column.type == "datetime":
        facts["min"], facts["max"] = _dates(distinct[[0, -1]], column)
        return facts | {"calendar_parts": list(varying_parts(distinct))}

    number = float if pa.types.is_floating(known.type) else int
    low, high = number(distinct[0]), number(distinct[-1])
    # Scaled first, or a sum of large values would overflow.
    largest = max(-low, high)
    mean = numbers.sum() / len(numbers) if largest < 1e290 else (numbers / largest).mean() * largest
    facts |= {"min": low, "max": high, "mean": float(mean), "unit": column.spelling.unit or None}

    def frequencies(positions: Iterable[int]) -> list[dict[str, Any]]:
        return [{"value": number(distinct[at]), "count": int(counts[at])} for at in positions]

    placeholders = find_placeholders(distinct, counts)
    facts["task"] = "regression"
    if number is int or (low % 1 == 0 and is_whole(distinct)):
        others = np.delete(np.arange(len(distinct)), placeholders) if placeholders else slice(None)
        facts["task"] = task_of_whole_numbers(distinct[others], counts[others], name)
        facts["left_out"] = number_identifies(name, numbers, distinct)
    if facts["task"] == "regression":
        facts["placeholders"] = frequencies(placeholders)
    if len(distinct) <= _FEW_NUMBERS:
        facts["top"] = frequencies((-counts).argsort(kind="stable")[:_TOP].tolist())
    if 20_000 < low <= high < 60_000 and _DATE_NAME.search(name):
        column.warnings.append(
            f"Column {quoted(name)} is read as numbers, though they look like a spreadsheet's day "
            "counts. Save them as dates to train on month and weekday too."
        )
    return facts


def _count_values(numbers: Floats) -> tuple[Floats, Offsets]:
    """As `np.unique` gives them, without its overhead, which adds up over a wide table."""
    ordered = np.sort(numbers)
    is_edge = np.ones(len(ordered) + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return ordered[edges[:-1]], edges[1:] - edges[:-1]


def _describe_levels(column: TypedColumn, name: str) -> dict[str, Any]:
    values = column.values
    if not pa.types.is_dictionary(values.type):
        values = pc.dictionary_encode(pa.chunked_array([values]).combine_chunks())
    counts = np.bincount(values.indices.drop_null().to_numpy(), minlength=len(values.dictionary))
    if column.spelling.missing:
        counts[pc.is_in(values.dictionary, pa.array(column.spelling.missing)).to_numpy(False)] = 0
    n_distinct = int(np.count_nonzero(counts))
    order = np.argsort(-counts, kind="stable")[: min(_TOP, n_distinct)]
    levels = values.dictionary.take(order).to_pylist()

    left_out, all_differ = None, n_distinct == len(values) > 2
    if all_differ and is_named_as_identifier(name):
        left_out = "an identifier"
    elif column.type == "text":
        has_words = any(" " in str(level) for level in levels)
        left_out = "an identifier" if all_differ and not has_words else "free text"
    return {
        "missing": len(values) - int(counts.sum()),
        "distinct": n_distinct,
        "top": [
            {"value": _short(level), "count": n}
            for level, n in zip(levels, counts[order].tolist(), strict=True)
        ],
        "task": "classification",
        "left_out": left_out,
    }


def preview(columns: Sequence[TypedColumn]) -> list[list[Value | None]]:
    n_rows = min(_PREVIEW_ROWS, max(3, _PREVIEW_CELLS // len(columns)))
    return [list(row) for row in zip(*(_first_values(column, n_rows) for column in columns), strict=True)]


def _first_values(column: TypedColumn, count: int) -> Sequence[Value | None]:
    values = column.values[:count]
    if column.type == "datetime":
        return _dates(clocks_and_offsets(values)[0], column)
    return [None if value in column.spelling.missing else _short(value) for value in values.to_pylist()]


def _short(value: Value) -> Value:
    return f"{value[:_LONGEST_SHOWN]}..." if isinstance(value, str) and len(value) > _LONGEST_SHOWN else value


def _dates(seconds: Floats, column: TypedColumn) -> list[str | None]:
    """ISO text, with no more parts than the values have."""
    seconds = np.minimum(seconds, _LAST_SECOND)
    known = seconds[~np.isnan(seconds)]
    is_time = column.spelling.date_order == "time" or (len(known) and ((known > 0) & (known < 86_400)).all())
    unit = "s" if is_time or (known % 86_400).any() else "D"
    texts = seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(str).tolist()
    return [None if text == "NaT" else text[-8:] if is_time else text for text in texts]
