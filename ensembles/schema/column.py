"""One column of a schema: how its cells become numbers."""

import datetime as dt
import decimal
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.schema.cells import Cells, factorize, is_instant, is_number, is_text, to_floats
from ensembles.schema.dates import DAY, Part, parse_date, parse_dates, varying_parts, years
from ensembles.schema.findings import Findings, quoted
from ensembles.schema.levels import UNSEEN, Vocabulary, is_null, level_text
from ensembles.schema.numbers import (
    LARGEST_FRACTION,
    PERCENT_SIGNS,
    duration_seconds,
    has_percent_signs,
    missing_numbers,
    parse_number,
    parse_numbers,
)
from ensembles.schema.spelling import DURATION, PERCENT, PLAIN, Spelling
from ensembles.schema.zones import clocks_and_offsets, knows_summer_time, on_clock_of, zone_of_type

ColumnType = Literal["numeric", "categorical", "datetime"]
# Halfway, as a ratio, between seconds and milliseconds.
_DURATION_SLACK = 30


def cell_error(column: str, row: int, value: Any, problem: object) -> InputError:
    return InputError(
        f"Row {row}, column {quoted(column)}: {quoted(value)} {problem}.", field=column, row=row
    )


@dataclass(frozen=True)
class Column:
    """`levels` are a category's, sorted; `parts` are the calendar features that a date adds.

    `low` and `high` are the ends of a number's or a date's training range, if the model has kept them.
    """

    name: str
    type: ColumnType = "numeric"
    levels: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    spelling: Spelling = PLAIN
    has_blanks: bool = False
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if (self.levels and self.type != "categorical") or (self.parts and self.type != "datetime"):
            raise ValueError(f"column {quoted(self.name)} has levels or parts that do not go with its type")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.levels, self.spelling.missing)

    @property
    def takes_numbers_as_they_are(self) -> bool:
        has_markers = self.spelling.missing and missing_numbers(self.spelling)
        return self.type == "numeric" and not has_markers and self.spelling.unit not in (PERCENT, DURATION)

    def show(self, value: float) -> str:
        """A number or a date of the matrix, for a message."""
        return str(np.datetime64(int(value // DAY), "D")) if self.type == "datetime" else f"{value:.6g}"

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
            clock, offset = parse_date(level_text(value) or "", self.spelling)
            if math.isnan(offset) or (offset == 0 and self.spelling.zone in (None, "", "UTC")):
                return clock
            return float(self._on_training_clock(np.array([clock]), np.array([offset]), findings)[0])
        if isinstance(value, str):
            number = parse_number(value, self.spelling, findings)
        elif isinstance(value, int | float | decimal.Decimal | np.bool_ | np.integer | np.floating):
            try:
                number = float(value)
            except OverflowError:
                number = math.inf
        elif isinstance(value, dt.timedelta):
            return value.total_seconds()
        elif is_null(value):
            return math.nan
        else:
            raise ValueError("is not a number")
        if math.isinf(number):
            raise ValueError("is not a finite number")
        if self.spelling.missing and number in missing_numbers(self.spelling):
            return math.nan
        self._check_scale(number, value if isinstance(value, str) else "")
        return number

    def read_all(self, cells: Cells, findings: Findings) -> Floats:
        """`read` for a whole column. Typed infinities pass, to be found in one check of the matrix."""
        if self.type == "categorical" or isinstance(cells, list):
            return self._read_distinct(cells, findings)
        read = self._read_numbers if self.type == "numeric" else self._read_dates
        values = read(cells, findings)
        return self._read_distinct(cells, findings) if values is None else values

    def _read_numbers(self, cells: NDArray[Any] | pa.Array, findings: Findings) -> Floats | None:
        """All at once, or None if some cell needs a look of its own."""
        if isinstance(cells, np.ndarray):
            numbers = cells.astype(np.float64, copy=False)
        elif pa.types.is_duration(cells.type):
            return to_floats(cells)
        elif is_number(cells.type):
            numbers = to_floats(cells)
        elif is_text(cells.type) and not findings.has_other_mark:
            numbers, bad, is_bare, _ = parse_numbers(cells, self.spelling)
            has_stray_percent = not (is_bare or self._takes_percent_signs) and has_percent_signs(cells).any()
            if bad.any() or has_stray_percent:
                return None
        else:
            return None
        if self.takes_numbers_as_they_are:
            return numbers
        numbers = np.where(np.isin(numbers, missing_numbers(self.spelling)), np.nan, numbers)
        return None if (np.abs(numbers) >= self._too_large_if_bare).any() else numbers

    def _read_dates(self, cells: NDArray[Any] | pa.Array, findings: Findings) -> Floats | None:
        """All at once, or None if some cell needs a look of its own."""
        if isinstance(cells, np.ndarray) or not (is_instant(cells.type) or is_text(cells.type)):
            return None
        if is_instant(cells.type):
            clocks, offsets = clocks_and_offsets(cells)
        else:
            clocks, bad, _, offsets = parse_dates(cells, self.spelling)
            if bad.any():
                return None
        return clocks if offsets is None else self._on_training_clock(clocks, offsets, findings)

    def _on_training_clock(self, clocks: Floats, offsets: Floats, findings: Findings) -> Floats:
        zone = self.spelling.zone
        seconds = on_clock_of(zone, clocks, offsets)
        if zone and not knows_summer_time(zone) and not np.array_equal(seconds, clocks, equal_nan=True):
            findings.converted_zones[self.name] = zone
        return seconds

    @cached_property
    def _largest(self) -> float | None:
        return None if self.low is None or self.high is None else max(abs(self.low), abs(self.high))

    @cached_property
    def _takes_percent_signs(self) -> bool:
        """Among fractions 45% can only be 0.45. Among numbers up to 100 it may as well be 45."""
        unit, largest = self.spelling.unit, self._largest
        return unit == PERCENT or largest is None or (not unit and largest <= LARGEST_FRACTION)

    @cached_property
    def _too_large_if_bare(self) -> float:
        """From here up, a number without its unit is likelier in percent, or in milliseconds."""
        if self._largest is not None and self.spelling.unit == PERCENT:
            return max(1, LARGEST_FRACTION * self._largest)
        if self._largest and self.spelling.unit == DURATION:
            return _DURATION_SLACK * self._largest
        return math.inf

    def _check_scale(self, number: float, text: str) -> None:
        if any(sign in text for sign in PERCENT_SIGNS):
            if not self._takes_percent_signs:
                raise ValueError(
                    f"has a percent sign, but the training data had none and ran from {self.low:g} to "
                    f"{self.high:g}; send {100 * number:g} or {number:g}, whichever is on that scale"
                )
        elif abs(number) >= self._too_large_if_bare:
            if self.spelling.unit == PERCENT:
                raise ValueError(
                    f"has no percent sign, as the training data had, and would mean {100 * number:g}%; "
                    f"send '{number:g}%' or the fraction {number / 100:g}"
                )
            if duration_seconds(text.strip()) is None:
                raise ValueError(
                    "is far more seconds than any duration in training, and may be milliseconds; send a "
                    "duration such as 'PT2H30M', as pandas does with date_format='iso'"
                )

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


def _spelling_of(cells: Cells) -> Spelling:
    """What the type of cells says, for those that came with no spelling."""
    if isinstance(cells, np.ndarray | list):
        return PLAIN
    if is_instant(cells.type):
        return Spelling(zone=zone_of_type(cells.type))
    return Spelling(unit=DURATION) if pa.types.is_duration(cells.type) else PLAIN


def _with_century(spelling: Spelling, seconds: Floats) -> Spelling:
    """Should later rows have years of two digits, these fall in the century around the training dates."""
    known = seconds[~np.isnan(seconds)]
    if spelling.last_year or spelling.zone is None or not len(known):
        return spelling
    first, middle, last = years(np.quantile(known, [0, 0.5, 1])).tolist()
    last_year = (first + last) // 2 + 50 if last - first < 99 else middle + 50
    return replace(spelling, last_year=min(max(last_year, 100), 9999))


def learn_column(name: str, cells: Cells, spelling: Spelling | None) -> tuple[Column, Floats]:
    """The column that training cells describe, by their type, and their values under it."""
    kind, spelling = _type_of(cells), spelling or _spelling_of(cells)
    if kind != "categorical":
        column = Column(name, kind, spelling=spelling)
        values = column.read_all(cells, Findings())
        if kind == "datetime":
            column = replace(column, parts=varying_parts(values), spelling=_with_century(spelling, values))
        return column, values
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
