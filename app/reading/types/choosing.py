"""One column's type, from its own cells."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.types.categories import read_levels
from app.reading.types.codes import EXACT_INTEGERS, are_repeated_codes
from app.reading.types.column import ArrowColumn, Hints, Texts, TypedColumn, sample
from app.reading.types.dates import read_dates
from app.reading.types.numbers import (
    as_stored,
    is_quicker_cell_by_cell,
    is_whole,
    read_numbers,
)
from ensembles.errors import InputError
from ensembles.schema import (
    DURATION,
    Spelling,
    is_instant,
    is_text,
    parse_levels,
    parse_numbers,
    quoted,
    to_floats,
    zone_of_type,
)

# At the start, or after a word (Feb 1), a currency (US$5, EUR5, Rs5) or the start of a duration (PT2H).
_DIGITS_OF_A_VALUE = r"^[^A-Za-z]*[0-9]|[-./ \p{Sc}\p{Zs}][0-9]|^\s*-?(PT?|[A-Z]{3}|R[spM])[0-9]"


def type_column(cells: ArrowColumn, hints: Hints, declares_types: bool = False) -> TypedColumn:
    column = _by_values(cells, hints, declares_types)
    if column.type == "numeric" and not (hints.type or column.spelling.unit or column.ambiguous):
        return _as_codes(column, hints) or column
    return column


def _as_codes(column: TypedColumn, hints: Hints) -> TypedColumn | None:
    if not is_whole(to_floats(column.values[:100])):
        return None
    numbers = to_floats(column.values)
    if not (are_repeated_codes(hints.name, numbers) and is_whole(numbers)):
        return None
    digits = as_stored(numbers, whole=True).cast(pa.string())
    codes = read_levels(Texts(digits), replace(hints, type="categorical", missing=column.spelling.missing))
    codes.cells, codes.are_codes, codes.warnings = column.cells, True, column.warnings
    codes.warnings.append(
        f"Column {quoted(hints.name)} is read as categories, since its whole numbers look like codes. "
        f"If they are amounts, pass types={hints.name}:numeric."
    )
    return codes


def _by_values(cells: ArrowColumn, hints: Hints, declares_types: bool) -> TypedColumn:
    kind = cells.type
    if is_text(kind):
        return type_texts(Texts(cells), replace(hints, digits_are_codes=declares_types))
    if pa.types.is_decimal(kind):
        return type_texts(Texts(cells.cast(pa.string())), replace(hints, decimal="."))
    if pa.types.is_duration(kind):
        column = _by_values(pa.array(to_floats(cells), from_pandas=True), hints, declares_types)
        column.spelling = replace(column.spelling, unit=DURATION if column.type == "numeric" else "")
        return column
    if is_instant(kind) and hints.type in (None, "datetime"):
        order: Literal["time"] | None = "time" if pa.types.is_time(kind) else None
        return TypedColumn("datetime", cells, Spelling(date_order=order, zone=zone_of_type(kind)))
    if pa.types.is_boolean(kind) and hints.type in (None, "categorical", "numeric"):
        return TypedColumn(hints.type or "categorical", cells)
    if _holds_amounts(cells, hints):
        return _from_numbers(cells, hints, declares_types)
    if pa.types.is_dictionary(kind) or not hints.type:
        hints = replace(hints, type=hints.type or "categorical")
    try:
        return type_texts(Texts(parse_levels(cells, Spelling())), hints)
    except InputError:
        raise
    except ValueError as problem:
        raise InputError(f"A value in column {quoted(hints.name)} {problem}.", field=hints.name) from None


def _holds_amounts(cells: ArrowColumn, hints: Hints) -> bool:
    if hints.type not in (None, "numeric"):
        return False
    if pa.types.is_integer(cells.type) and not hints.type:
        return all(abs(bound.as_py() or 0) < EXACT_INTEGERS for bound in pc.min_max(cells).values())
    return any(test(cells.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_null))


def _from_numbers(cells: ArrowColumn, hints: Hints, declares_types: bool) -> TypedColumn:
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
    column.values = as_stored(numbers, whole)
    return column


def type_texts(texts: Texts, hints: Hints) -> TypedColumn:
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


def _has_digits(cells: ArrowColumn) -> bool:
    return bool(pc.any(pc.match_substring_regex(sample(cells), _DIGITS_OF_A_VALUE)).as_py())
