"""Dates to instants (seconds since 1970, UTC), and instants to calendar parts.

A date with no offset is taken as UTC. A time of day alone falls on the first day of 1970.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.arrays import Floats
from ensembles.schema.cells import map_distinct, to_floats
from ensembles.schema.spelling import DateOrder, Parsed, Spelling

DAY = 86_400
Part = Literal["month", "day", "weekday", "hour"]

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelled: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelled in (name, name[:3], name[:4])
}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ] ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4})"
    r"(?:(?:t|,? +)(.+))?",
    re.ASCII,
)
_MONTH_OR_COMPACT = re.compile(r"(\d{4})(?:[-/](\d\d)|(\d\d)(\d\d))", re.ASCII)
_CLOCK = re.compile(
    r"(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)? ?(?:z|utc|gmt|([+-])(\d\d)(?::?(\d\d))?)?",
    re.ASCII,
)
_EVERY_ORDER = [Spelling(date_order=order) for order in get_args(DateOrder)]
_NOT_A_DATE = "is not a date; write it as 2024-03-31 or 2024-03-31T18:30:00"


def _clock_microseconds(text: str) -> int:
    match = _CLOCK.fullmatch(text)
    if not match:
        raise ValueError(_NOT_A_DATE)
    hours, minutes, seconds, fraction, half, sign, offset_hours, offset_minutes = match.groups("")
    hour, minute, second = int(hours), int(minutes), int(seconds or 0)
    if hour > (12 if half else 23) or minute > 59 or second > 59:
        raise ValueError(_NOT_A_DATE)
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    minute -= int(f"{sign}1") * (int(offset_hours or 0) * 60 + int(offset_minutes or 0))
    return ((hour * 60 + minute) * 60 + second) * 10**6 + int(fraction[:6].ljust(6, "0"))


def _day_number(order: str, fields: tuple[str, str, str]) -> int | None:
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    try:
        # Two-digit years follow POSIX: 69 is 1969 and 68 is 2068.
        full_year = int(year) if len(year) == 4 else (int(year) - 69) % 100 + 1969
        return (dt.date(full_year, _MONTHS.get(month) or int(month), int(day)) - _EPOCH.date()).days
    except ValueError:
        return None


@lru_cache(maxsize=8192)
def _days(fields: tuple[str, str, str], stored: DateOrder | None) -> int:
    first, second, _ = fields
    readings = {order: _day_number(order, fields) for order in ("dmy", "mdy", "ymd")}
    if len(first) == 4 and first.isdigit():
        order = "ymd"
    elif first in _MONTHS:
        order = "mdy"
    elif second in _MONTHS:
        order = "ymd" if stored == "ymd" and readings["ymd"] is not None else "dmy"
    else:
        order = stored or ""
    possible = {days for days in readings.values() if days is not None}
    days = readings.get(order) if order else min(possible) if len(possible) == 1 else None
    if days is not None:
        return days
    if not possible:
        raise ValueError(_NOT_A_DATE)
    problem = f"is not in the training data's order, {order}" if order else "could be more than one date"
    raise ValueError(f"{problem}; write it as 2024-03-31, or name its order with the `date_order` option")


def parse_date(text: str, spelling: Spelling) -> float:
    text = text.strip()
    if spelling.is_blank(text):
        return math.nan
    text = text.lower()
    if spelling.date_order != "time":
        if match := _DATE.fullmatch(text):
            days = _days((match[1], match[2], match[3]), spelling.date_order)
            return float(days * DAY * 10**6 + (_clock_microseconds(match[4]) if match[4] else 0)) / 1e6
        # 20240331 is more often a number, so it is a date only in a column known to hold year-first dates.
        if (match := _MONTH_OR_COMPACT.fullmatch(text)) and (match[2] or spelling.date_order == "ymd"):
            return float(_days((match[1], match[2] or match[3], match[4] or "1"), "ymd") * DAY)
        if ":" not in text:
            raise ValueError(_NOT_A_DATE)
    return _clock_microseconds(text) / 1e6


def spells_date(text: str) -> bool:
    """Whether text is a date in any order, or a time of day."""
    for spelling in _EVERY_ORDER:
        with suppress(ValueError):
            return not math.isnan(parse_date(text, spelling))
    return False


def parse_dates(cells: pa.Array | pa.ChunkedArray, spelling: Spelling) -> Parsed:
    """A column of text."""
    cells = spelling.without_blanks(cells)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:256].cast(iso)
            return Parsed(to_seconds(cells.cast(iso)), np.zeros(len(cells), np.bool_))

    seconds = _by_day_and_clock(cells, spelling)
    if seconds is None:
        seconds = _read_distinct(cells, lambda text: parse_date(text, spelling))
    bad = np.isinf(seconds)
    seconds[bad] = np.nan
    return Parsed(seconds, bad)


def _read_distinct(cells: pa.Array, read: Callable[[str], float]) -> Floats:
    """Infinity marks a cell that cannot be read."""

    def read_or_mark(text: str | None) -> float:
        try:
            return math.nan if text is None else read(text)
        except ValueError:
            return math.inf

    return map_distinct(cells, read_or_mark)


def _by_day_and_clock(cells: pa.Array, spelling: Spelling) -> Floats | None:
    """Millions of distinct instants have few days and times of day. None unless each cell is `day clock`."""
    halves = pc.split_pattern(cells, " ", max_splits=1)
    if pc.min(pc.list_value_length(halves)).as_py() != 2:
        return None
    days = _read_distinct(pc.list_element(halves, 0), lambda day: parse_date(f"{day} 0:00", spelling))
    clocks = _read_distinct(pc.list_element(halves, 1), lambda clock: _clock_microseconds(clock.lower()))
    seconds = (days * 1e6 + clocks) / 1e6
    return None if np.isinf(seconds).any() else seconds


def to_seconds(cells: pa.Array | pa.ChunkedArray) -> Floats:
    """Arrow timestamps, dates or times, to the microsecond."""
    unit = pa.time64("us") if pa.types.is_time(cells.type) else pa.timestamp("us")
    return to_floats(pc.cast(cells, unit, safe=False).cast(pa.int64())) / 1e6


def to_timestamps(seconds: Floats) -> pa.Array:
    blank = np.isnan(seconds)
    microseconds = np.rint(np.where(blank, 0, seconds) * 1e6).astype(np.int64)
    return pa.array(microseconds, pa.timestamp("us"), mask=blank)


def _months(seconds: Floats) -> np.typing.NDArray[np.datetime64]:
    return (seconds // DAY).astype(np.int64).view("datetime64[D]").astype("datetime64[M]")


_PARTS: dict[Part, Callable[[Floats], np.typing.ArrayLike]] = {
    "month": lambda seconds: _months(seconds).view(np.int64) % 12 + 1,
    "day": lambda seconds: seconds // DAY - _months(seconds).astype("datetime64[D]").view(np.int64) + 1,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,  # Monday is 0, and 1970 began on a Thursday.
    "hour": lambda seconds: seconds % DAY / 3600,
}


def calendar_part(seconds: Floats, part: Part) -> Floats:
    blank = np.isnan(seconds)
    return np.where(blank, np.nan, _PARTS[part](np.where(blank, 0, seconds)))


def varying_parts(seconds: Floats) -> tuple[Part, ...]:
    """The parts worth a feature: a constant one would only use up a node's draw of features."""
    known = seconds[~np.isnan(seconds)]
    return tuple(part for part in _PARTS if len(known) and np.ptp(calendar_part(known, part)) > 0)
