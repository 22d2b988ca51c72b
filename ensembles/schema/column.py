"""One column of a schema: how its cells become numbers."""

import datetime as dt
import decimal
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.schema.cells import Cells, factorize, is_instant, is_number, is_text, to_floats
from ensembles.schema.dates import Part, parse_date, parse_dates, to_seconds, varying_parts
from ensembles.schema.findings import Findings, quoted
from ensembles.schema.levels import UNSEEN, Vocabulary, is_null, level_text
from ensembles.schema.numbers import missing_numbers, parse_number, parse_numbers
from ensembles.schema.spelling import PLAIN, Spelling

ColumnType = Literal["numeric", "categorical", "datetime"]


def cell_error(column: str, row: int, value: Any, problem: object) -> InputError:
    return InputError(
        f"Row {row}, column {quoted(column)}: {quoted(value)} {problem}.", field=column, row=row
    )


@dataclass(frozen=True)
class Column:
    """`levels` are a category's, sorted; `parts` are the calendar features that a date adds."""

    name: str
    type: ColumnType = "numeric"
    levels: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    spelling: Spelling = PLAIN
    has_blanks: bool = False

    def __post_init__(self) -> None:
        if (self.levels and self.type != "categorical") or (self.parts and self.type != "datetime"):
            raise ValueError(f"column {quoted(self.name)} has levels or parts that do not go with its type")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.levels, self.spelling.missing)

    @property
    def takes_numbers_as_they_are(self) -> bool:
        return self.type == "numeric" and not (self.spelling.missing and missing_numbers(self.spelling))

    def read(self, value: Any, findings: Findings) -> float:
        """A cell's number, instant or level (perhaps UNSEEN); NaN for a blank; or a ValueError."""
        if self.type == "categorical":
            index = self.vocabulary.find(value)
            if index == UNSEEN:
                findings.note_unseen(self.name, level_text(value) or "")
            return index
        if value is None:
            return math.nan
        if self.type == "datetime":
            return parse_date(level_text(value) or "", self.spelling)
        if isinstance(value, str):
            number = parse_number(value, self.spelling, findings)
        elif isinstance(value, int | float | decimal.Decimal | np.bool_ | np.integer | np.floating):
            try:
                number = float(value)
            except OverflowError:
                number = math.inf
        elif isinstance(value, dt.timedelta):
            number = value.total_seconds()
        elif is_null(value):
            return math.nan
        else:
            raise ValueError("is not a number")
        if math.isinf(number):
            raise ValueError("is not a finite number")
        return math.nan if self.spelling.missing and number in missing_numbers(self.spelling) else number

    def read_all(self, cells: Cells, findings: Findings) -> Floats:
        """`read` for a whole column. Typed infinities pass, to be found in one check of the matrix."""
        if self.type == "categorical" or isinstance(cells, list):
            return self._read_distinct(cells, findings)
        numeric = self.type == "numeric"
        if isinstance(cells, np.ndarray):
            if not numeric:
                return self._read_distinct(cells, findings)
            return self._without_markers(cells.astype(np.float64, copy=False))
        if numeric and is_number(cells.type):
            return self._without_markers(to_floats(cells))
        if not numeric and is_instant(cells.type):
            return to_seconds(cells)
        if is_text(cells.type) and not (numeric and findings.has_other_mark):
            values, bad = (parse_numbers if numeric else parse_dates)(cells, self.spelling)
            if not bad.any():
                return values
        return self._read_distinct(cells, findings)

    def _without_markers(self, numbers: Floats) -> Floats:
        if self.takes_numbers_as_they_are:
            return numbers
        return np.where(np.isin(numbers, missing_numbers(self.spelling)), np.nan, numbers)

    def _read_distinct(self, cells: Cells, findings: Findings) -> Floats:
        values, indices = factorize(cells)
        numbers = []
        try:
            for value in values:
                numbers.append(self.read(value, findings))
        except ValueError as problem:
            row = findings.n_rows + int(np.argmax(indices == len(numbers)))
            raise cell_error(self.name, row, values[len(numbers)], problem) from None
        return np.array(numbers, np.float64).take(indices)


def _type_of(cells: Cells) -> ColumnType:
    if isinstance(cells, np.ndarray):
        return "numeric"
    if isinstance(cells, list):
        return "categorical" if any(isinstance(value, str) for value in cells) else "numeric"
    if is_instant(cells.type):
        return "datetime"
    named = is_text(cells.type) or pa.types.is_dictionary(cells.type) or pa.types.is_binary(cells.type)
    return "categorical" if named else "numeric"


def learn_column(name: str, cells: Cells, spelling: Spelling) -> tuple[Column, Floats]:
    """The column that training cells describe, by their type, and their values under it."""
    kind = _type_of(cells)
    if kind != "categorical":
        values = Column(name, kind, spelling=spelling).read_all(cells, Findings())
        parts = varying_parts(values) if kind == "datetime" else ()
        return Column(name, kind, parts=parts, spelling=spelling), values
    distinct, indices = factorize(cells)
    texts: list[str | None] = []
    try:
        for value in distinct:
            texts.append(level_text(value))
    except ValueError as problem:
        row = int(np.argmax(indices == len(texts)))
        raise cell_error(name, row, distinct[len(texts)], problem) from None
    levels = sorted({text for text in texts if text and text not in spelling.missing})
    index_of: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
    codes = np.array([index_of.get(text, math.nan) for text in texts], np.float64)
    return Column(name, kind, tuple(levels), spelling=spelling), codes.take(indices)
