"""Types for a whole table: each column on its own first, then what the columns say about one another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from app.reading.formats import RawTable
from app.reading.types.categories import add_marker, choose_markers
from app.reading.types.choosing import type_column, type_texts
from app.reading.types.column import ArrowColumn, Conventions, Hints, Texts, TypedColumn
from app.reading.types.dates import THREE_NUMBERS, read_dates
from app.reading.types.units import has_currency_sign
from app.reading.types.wide import read_plain_columns
from ensembles.errors import InputError
from ensembles.parallel import map_in_order
from ensembles.schema import (
    MISSING_MARKERS,
    Spelling,
    listing,
    quoted,
)

_LONG_COLUMN = 500_000
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def type_table(raw: RawTable, hints: Sequence[Hints], threads: int) -> tuple[list[TypedColumn], Conventions]:
    """Takes the table out of `raw`, so that each column's text is freed as soon as it is read."""
    plain = {} if raw.declares_types else read_plain_columns(raw.table, hints)
    pending = dict(enumerate(raw.table.columns))
    raw.table = raw.table.select([])

    def read(position: int) -> TypedColumn:
        cells = pending.pop(position)
        if len(cells) > _LONG_COLUMN:
            # The text of earlier columns lay in small pieces, which the allocator would keep but not reuse.
            pa.default_memory_pool().release_unused()
        return plain.get(position) or type_column(cells, hints[position], raw.declares_types)

    columns = list(map_in_order(read, range(len(hints)), threads))
    conventions = _conventions(columns, hints, raw)
    columns = [_settled(column, hint, conventions) for column, hint in zip(columns, hints, strict=True)]
    if not raw.declares_types:
        numbers = [column for column in columns if column.type == "numeric"]
        markers = {
            word for one in numbers for word in one.spelling.missing if word.lower() in MISSING_MARKERS
        }
        for column in columns:
            if pa.types.is_dictionary(column.values.type):
                choose_markers(column, markers)
                if raw.null_text:
                    add_marker(column, raw.null_text)
    _refuse_shifted_rows(columns, hints, raw)
    return columns, conventions


def retype_column(cells: ArrowColumn, hints: Hints, conventions: Conventions) -> TypedColumn:
    """A stored column under another type, read as its upload would have read it."""
    hints = replace(hints, decimal=conventions.decimal, date_order=conventions.date_order)
    return _settled(type_column(cells, hints), hints, conventions)


def _shown(columns: Sequence[TypedColumn], kind: str) -> Iterator[Spelling]:
    return (column.spelling for column in columns if column.type == kind and column.shows_spelling)


def _conventions(columns: list[TypedColumn], hints: Sequence[Hints], raw: RawTable) -> Conventions:
    marks = frozenset(spelling.decimal for spelling in _shown(columns, "numeric"))
    commas = [
        hint.name
        for hint, column in zip(hints, columns, strict=True)
        if column.shows_spelling and column.spelling.decimal == "," and not column.spelling.unit
    ]
    if len(marks) > 1 and commas:
        raw.warnings.append(
            f"The file has both decimal marks: a comma in {listing(commas)}, and a point elsewhere. "
            "If those are lists of codes, pass decimal=. to keep them as text."
        )
    orders = frozenset(spelling.date_order for spelling in _shown(columns, "datetime"))
    return Conventions(hints[0].decimal, hints[0].date_order, marks, orders, raw.separator == ";")


def _settled(column: TypedColumn, hints: Hints, conventions: Conventions) -> TypedColumn:
    if column.ambiguous:
        settle = _with_decimal_mark if column.type == "numeric" else _with_date_order
        return settle(column, hints, conventions)
    if (
        column.type == "numeric"
        and not column.shows_spelling
        and (conventions.marks == {","} or hints.decimal == ",")
    ):
        column.spelling = replace(column.spelling, decimal=",")
    return column


def _with_decimal_mark(column: TypedColumn, hints: Hints, conventions: Conventions) -> TypedColumn:
    """A column with nothing but the likes of 1,234 follows the rest of the file, or else the custom."""
    assert column.cells is not None
    texts, marks = column.cells, conventions.marks
    has_commas = column.spelling.decimal == "," or column.spelling.thousands == ","
    mark: Literal[".", ","]
    if len(marks) == 1:
        (mark,) = marks
    elif _groups_thousands(texts):
        mark = "." if has_commas else ","
    else:
        mark = "," if has_commas and conventions.has_semicolons else "."
    settled = type_texts(texts, replace(hints, decimal=mark, type="numeric"))
    settled.cells, settled.ambiguous = texts, len(marks) != 1
    # Three digits after a point need no warning, unless the file or a currency suggests otherwise.
    is_usual = mark == "." and not (has_commas or marks or conventions.has_semicolons)
    if settled.ambiguous and (not is_usual or has_currency_sign(settled.spelling.unit)):
        row = int(texts.rows(texts.matching("[.,]"))[0])
        settled.warnings.append(
            f"Column {quoted(hints.name)} could have either decimal mark: {texts.example(row, hints)} "
            f"is read as {settled.values[row].as_py()}. Set the `decimal` option to '.' or ','."
        )
    return settled


def _groups_thousands(texts: Texts) -> bool:
    """Whether 1.250 stands beside 980. A program that wrote the decimals of one would write the other's."""
    keeps_zeros = texts.matching(r"\d[.,]\d\d0").any()
    return bool(keeps_zeros and texts.matching(r"^\D*[1-9]\d\d\D*$").any())


def _with_date_order(column: TypedColumn, hints: Hints, conventions: Conventions) -> TypedColumn:
    """The order that the rest of the file shows, or else the customary one, provided that it fits."""
    assert column.cells is not None
    texts = column.cells.encoded()
    european = conventions.has_semicolons or "," in conventions.marks or conventions.decimal == ","
    customary = "dmy" if european or not texts.matching("/").any() else "mdy"
    order = next(iter(conventions.orders)) if len(conventions.orders) == 1 else customary
    if column.spelling.date_order != "ymd" and order in ("dmy", "mdy"):
        other = read_dates(texts, replace(hints, date_order="dmy" if order == "dmy" else "mdy"))
        if isinstance(other, TypedColumn) and len(other.bad_rows) == len(column.bad_rows):
            column = other
    column.ambiguous = conventions.orders != {column.spelling.date_order}
    if column.ambiguous:
        rows = texts.rows(texts.matching(THREE_NUMBERS))
        row = int(rows[np.argmin(np.isin(rows, column.bad_rows))])
        day = np.datetime64(column.values[row].value, "us").astype("datetime64[D]")
        column.warnings.append(
            f"Column {quoted(hints.name)} does not show the order of day and month: "
            f"{texts.example(row, hints)} is read {_ORDER_NAMES[str(column.spelling.date_order)]}, "
            f"as {day}. Set the `date_order` option to dmy or mdy."
        )
    return column


def _refuse_shifted_rows(columns: Sequence[TypedColumn], hints: Sequence[Hints], raw: RawTable) -> None:
    """A row that lost a separator and was then padded: misfits, and a blank where no other row has one."""
    last = columns[-1].values
    if raw.lines is None or not 0 < last.null_count <= 10:
        return
    rows, counts = np.unique(
        np.concatenate([column.bad_rows for column in columns[:-1] or columns]), return_counts=True
    )
    for row in rows[counts > 1][:1000].tolist():
        if not last[row].is_valid:
            names = [hint.name for hint, column in zip(hints, columns, strict=True) if row in column.bad_rows]
            line = raw.lines[row]
            raise InputError(
                f"Line {line} seems to lack a separator: its last cell is blank, and its cells in "
                f"{listing(names)} do not fit those columns. Correct the file, or pass skip_lines={line} "
                "to leave the line out.",
                field="file",
            )
