"""Types for a whole table: each column on its own first, then what the columns say about one another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.inference.categories import choose_markers, read_levels
from app.datasets.inference.column import Column, Habits, Hints, Texts, TypedColumn, sample
from app.datasets.inference.dates import THREE_NUMBERS, read_dates
from app.datasets.inference.numbers import is_quicker_cell_by_cell, is_whole, read_numbers
from app.datasets.packing import EXACT_INTEGERS, pack, unpack
from app.datasets.readers import CODED_TEXT, Cells
from ensembles.errors import InputError
from ensembles.parallel import map_in_order
from ensembles.schema import (
    MISSING_MARKERS,
    Spelling,
    is_instant,
    is_text,
    listing,
    parse_levels,
    parse_numbers,
    quoted,
    to_floats,
)

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def type_table(cells: Cells, hints: Sequence[Hints], threads: int) -> tuple[list[TypedColumn], Habits]:
    """Takes the table out of `cells`, so that each column's text is freed as soon as it is read."""
    pending, schema = dict(enumerate(cells.table.columns)), cells.table.schema
    cells.table = cells.table.select([])

    def read(position: int) -> TypedColumn:
        column, hint = pending.pop(position), hints[position]
        if cells.format != "csv" or is_text(column.type):
            return type_column(column, hint, cells.declares_types)
        if column.type == CODED_TEXT:
            return _from_text(Texts.of_dictionaries(column, may_list_unused=cells.skipped_rows > 0), hint)
        shows_spelling = not (pa.types.is_integer(column.type) or hint.decimal)
        return TypedColumn(
            "numeric", column, Spelling.of(schema.field(position)), shows_spelling=shows_spelling
        )

    columns = list(map_in_order(read, range(len(hints)), threads))
    habits = _habits(columns, hints, cells)
    columns = [_settled(column, hint, habits) for column, hint in zip(columns, hints, strict=True)]
    if not cells.declares_types:
        numbers = [column for column in columns if column.type == "numeric"]
        markers = {
            word for one in numbers for word in one.spelling.missing if word.lower() in MISSING_MARKERS
        }
        for column in columns:
            if pa.types.is_dictionary(column.values.type):
                choose_markers(column, markers)
    _refuse_shifted_rows(columns, hints, cells)
    return columns, habits


def plan_condensing(first_rows: pa.Table, hints: Sequence[Hints]) -> pa.Schema:
    """How to keep each column of a large text file, so that it is typed as its text would have been."""
    return pa.schema(map(_condensed_form, first_rows.columns, hints))


def _condensed_form(cells: pa.ChunkedArray, hints: Hints) -> pa.Field:
    column = read_numbers(Texts(cells), hints) if not hints.type and _has_digits(cells) else None
    if isinstance(column, TypedColumn) and column.cells is None:
        if not pa.types.is_integer(column.values.type):
            if column.shows_spelling or hints.decimal:
                return column.spelling.attach(pa.field(hints.name, pa.float64()))
        elif not hints.missing:
            return column.spelling.attach(pa.field(hints.name, pa.int64()))
    repeats = pc.count_distinct(cells).as_py() < len(cells) / 3
    return pa.field(hints.name, CODED_TEXT if repeats else pa.string())


def retype_column(cells: Column, hints: Hints, habits: Habits) -> TypedColumn:
    """A stored column under another type, read as its upload would have read it."""
    hints = replace(hints, decimal=habits.decimal, date_order=habits.date_order)
    return _settled(type_column(cells, hints), hints, habits)


def type_column(cells: Column, hints: Hints, declares_types: bool = False) -> TypedColumn:
    kind = cells.type
    if is_text(kind):
        return _from_text(Texts(cells), replace(hints, digits_are_codes=declares_types))
    if pa.types.is_decimal(kind):
        return _from_text(Texts(cells.cast(pa.string())), replace(hints, decimal="."))
    if pa.types.is_duration(kind):
        cells = pa.array(to_floats(pc.cast(cells, pa.duration("us"), safe=False).cast(pa.int64())) / 1e6)
    if is_instant(kind) and hints.type in (None, "datetime"):
        return TypedColumn("datetime", cells, Spelling(date_order="time" if pa.types.is_time(kind) else None))
    if pa.types.is_boolean(kind) and hints.type in (None, "categorical", "numeric"):
        return TypedColumn(hints.type or "categorical", cells)
    if _holds_amounts(cells, hints):
        return _from_numbers(cells, hints, declares_types)
    if pa.types.is_dictionary(kind) or not hints.type:
        hints = replace(hints, type=hints.type or "categorical")
    try:
        return _from_text(Texts(parse_levels(cells, Spelling())), hints)
    except InputError:
        raise
    except ValueError as problem:
        raise InputError(f"A value in column {quoted(hints.name)} {problem}.", field=hints.name) from None


def _holds_amounts(cells: Column, hints: Hints) -> bool:
    if hints.type not in (None, "numeric"):
        return False
    if pa.types.is_integer(cells.type) and not hints.type:
        return all(abs(bound.as_py() or 0) < EXACT_INTEGERS for bound in pc.min_max(cells).values())
    return any(test(cells.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_null))


def _from_numbers(cells: Column, hints: Hints, declares_types: bool) -> TypedColumn:
    column = TypedColumn("numeric", cells, Spelling(hints.missing))
    if pa.types.is_integer(cells.type) and not hints.missing:
        return column
    numbers = to_floats(cells)
    blank = np.isinf(numbers)
    if blank.any():
        column.warnings.append(
            f"Column {quoted(hints.name)} has {np.count_nonzero(blank):,} infinite values, first on "
            f"{hints.place(int(np.argmax(blank)))}; read as blank."
        )
    if hints.missing:
        blank |= np.isin(numbers, parse_numbers(pa.array(hints.missing), Spelling()).values)
    numbers = np.where(blank, np.nan, numbers) if blank.any() else numbers
    # A spreadsheet has only floats, whole or not.
    whole = pa.types.is_integer(cells.type) or (not declares_types and is_whole(numbers))
    column.values = pack(numbers, whole)
    return column


def _from_text(texts: Texts, hints: Hints) -> TypedColumn:
    if hints.type in ("categorical", "text"):
        return read_levels(texts, hints)
    has_digits = _has_digits(texts.values)
    if not (has_digits and is_quicker_cell_by_cell(texts.values, hints)):
        texts = texts.encoded()
        has_digits = _has_digits(texts.values)
    warnings = []
    for kind, read in (("numeric", read_numbers), ("datetime", read_dates)):
        if hints.type == kind or (not hints.type and has_digits):
            outcome = read(texts, hints)
            if isinstance(outcome, TypedColumn):
                return outcome
            warnings += outcome
    texts = texts.encoded()
    if not hints.type and not len(parse_levels(texts.values, Spelling(hints.missing)).drop_null()):
        return TypedColumn("numeric", pa.nulls(texts.n_rows, pa.float64()))
    column = read_levels(texts, hints)
    column.warnings += warnings[:1]
    return column


def _has_digits(cells: Column) -> bool:
    """Whether any cell starts with digits, or has them after a word, as Feb 1 does."""
    return bool(pc.any(pc.match_substring_regex(sample(cells), "^[^A-Za-z]*[0-9]|[-./ ][0-9]")).as_py())


def _shown(columns: Sequence[TypedColumn], kind: str) -> Iterator[Spelling]:
    return (column.spelling for column in columns if column.type == kind and column.shows_spelling)


def _habits(columns: list[TypedColumn], hints: Sequence[Hints], cells: Cells) -> Habits:
    marks = frozenset(spelling.decimal for spelling in _shown(columns, "numeric"))
    if len(marks) > 1:
        commas = [
            hint.name
            for hint, column in zip(hints, columns, strict=True)
            if column.shows_spelling and column.spelling.decimal == ","
        ]
        cells.warnings.append(
            f"The file has both decimal marks: a comma in {listing(commas)}, and a point elsewhere. "
            "If those are lists of codes, pass decimal=. to keep them as text."
        )
    orders = frozenset(spelling.date_order for spelling in _shown(columns, "datetime"))
    return Habits(hints[0].decimal, hints[0].date_order, marks, orders, cells.separator == ";")


def _settled(column: TypedColumn, hints: Hints, habits: Habits) -> TypedColumn:
    if column.ambiguous:
        return (_with_decimal_mark if column.type == "numeric" else _with_date_order)(column, hints, habits)
    if (
        column.type == "numeric"
        and not column.shows_spelling
        and (habits.marks == {","} or hints.decimal == ",")
    ):
        column.spelling = replace(column.spelling, decimal=",")
    return column


def _with_decimal_mark(column: TypedColumn, hints: Hints, habits: Habits) -> TypedColumn:
    """A column with nothing but the likes of 1,234 follows the rest of the file, or else the custom."""
    assert column.cells is not None
    marks = habits.marks
    has_commas = column.spelling.decimal == "," or column.spelling.thousands == ","
    customary: Literal[".", ","] = "," if has_commas and habits.has_semicolons else "."
    mark = next(iter(marks)) if len(marks) == 1 else customary
    settled = _from_text(column.cells, replace(hints, decimal=mark, type="numeric"))
    settled.cells, settled.ambiguous = column.cells, len(marks) != 1
    if settled.ambiguous and (has_commas or marks or habits.has_semicolons):
        texts = column.cells
        row = int(texts.rows(texts.matching("[.,]"))[0])
        settled.warnings.append(
            f"Column {quoted(hints.name)} could have either decimal mark: {texts.example(row, hints)} "
            f"is read as {unpack(settled.values[row:])[0].as_py()}. Set the `decimal` option to '.' or ','."
        )
    return settled


def _with_date_order(column: TypedColumn, hints: Hints, habits: Habits) -> TypedColumn:
    """The order that the rest of the file shows, or else the customary one, provided that it fits."""
    assert column.cells is not None
    texts = column.cells.encoded()
    european = habits.has_semicolons or "," in habits.marks or habits.decimal == ","
    customary = "dmy" if european or not texts.matching("/").any() else "mdy"
    order = next(iter(habits.orders)) if len(habits.orders) == 1 else customary
    if column.spelling.date_order != "ymd" and order in ("dmy", "mdy"):
        other = read_dates(texts, replace(hints, date_order="dmy" if order == "dmy" else "mdy"))
        if isinstance(other, TypedColumn) and len(other.bad_rows) == len(column.bad_rows):
            column = other
    column.ambiguous = habits.orders != {column.spelling.date_order}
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


def _refuse_shifted_rows(columns: Sequence[TypedColumn], hints: Sequence[Hints], cells: Cells) -> None:
    """A row that lost a separator and was then padded: misfits, and a blank where no other row has one."""
    last = columns[-1].values
    if cells.lines is None or not 0 < last.null_count <= 10:
        return
    rows, counts = np.unique(
        np.concatenate([column.bad_rows for column in columns[:-1] or columns]), return_counts=True
    )
    for row in rows[counts > 1][:1000].tolist():
        if not last[row].is_valid:
            names = [hint.name for hint, column in zip(hints, columns, strict=True) if row in column.bad_rows]
            line = cells.lines[row]
            raise InputError(
                f"Line {line} seems to lack a separator: its last cell is blank, and its cells in "
                f"{listing(names)} do not fit those columns. Correct the file, or pass skip_lines={line} "
                "to leave the line out.",
                field="file",
            )
