"""Dates to seconds since 1970 on the clock as written, and those to calendar parts.

An offset from UTC is only split off here; `zones.py` says what becomes of it.
A time of day alone falls on the first day of 1970.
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

from ensembles.arrays import Floats, Ints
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
    r"(?:(?:t|,? +(?:at )?)(.+))?",
    re.ASCII,
)
# Other spellings, each with its rewriting into one that `_DATE` takes. A month alone means its first day.
_OTHER_DATES = [
    (re.compile(pattern, re.ASCII), replacement)
    for pattern, replacement in [
        (r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3"),
        (r"(\d+\. ?\d+\. ?\d+)\.(?= |$)", r"\1"),  # 31.03.2024.
        (r"(\d\d?)([a-z]{3})(\d{4}|\d\d)(?::|$| )", r"\1 \2 \3 "),  # 31MAR2024:18:30:00, from SAS
        (r"([a-z]{3,9})\.?[-/ ](\d{4})$", r"\2-\1-1"),  # Mar 2024
        (r"(\d\d?)/((?:19|20)\d\d)$", r"\2-\1-1"),  # 03/2024
        (r"(\d{4})[年년] ?(\d\d?)[月월]$", r"\1-\2-1"),
    ]
]
_MONTH_OR_COMPACT = re.compile(r"(\d{4})(?:[-/](\d\d)|(\d\d)(\d\d))", re.ASCII)
_CLOCK = re.compile(r"(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)?[ \u00a0\u202f]?([ap]m)?", re.ASCII)
# A time, and then its offset. One pattern serves Python and Arrow.
_WITH_OFFSET = re.compile(
    r"(?i)^(?P<clock>.*(?:[0-9][:.][0-9]{2}(?:[.,][0-9]+)?(?: ?[ap]m)?|t[0-9]{2})) ?"
    r"(?P<offset>z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)$"
)
_LONGEST_DATE = 80
_POSIX_LAST_YEAR = 2068
_EVERY_ORDER = [Spelling(date_order=order) for order in get_args(DateOrder)]
_NOT_A_DATE = "is not a date; write it as 2024-03-31 or 2024-03-31T18:30:00"


def _clock_microseconds(text: str) -> int:
    match = _CLOCK.fullmatch(text)
    if not match:
        raise ValueError(_NOT_A_DATE)
    hours, minutes, seconds, fraction, half = match.groups("")
    hour, minute, second = int(hours), int(minutes), int(seconds or 0)
    if hour > (12 if half else 23) or minute > 59 or second > 59:
        raise ValueError(_NOT_A_DATE)
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return ((hour * 60 + minute) * 60 + second) * 10**6 + int(fraction[:6].ljust(6, "0"))


def _offset_seconds(offset: str | None) -> float:
    if offset is None:
        return math.nan
    if offset[0] not in "+-":
        return 0.0
    digits = offset[1:].replace(":", "")
    return int(f"{offset[0]}1") * (int(digits[:2]) * 3600 + int(digits[2:] or 0) * 60)


def _day_number(order: str, fields: tuple[str, str, str], last_year: int) -> int | None:
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    try:
        full_year = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
        return (dt.date(full_year, _MONTHS.get(month) or int(month), int(day)) - _EPOCH.date()).days
    except ValueError:
        return None


@lru_cache(maxsize=8192)
def _days(fields: tuple[str, str, str], stored: DateOrder | None, last_year: int | None = None) -> int:
    first, second, _ = fields
    readings = {
        order: _day_number(order, fields, last_year or _POSIX_LAST_YEAR) for order in ("dmy", "mdy", "ymd")
    }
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


def parse_date(text: str, spelling: Spelling) -> tuple[float, float]:
    """One cell's seconds and its offset from UTC. Either is NaN if the cell has none."""
    text = text.strip()
    if spelling.is_blank(text):
        return math.nan, math.nan
    if len(text) < _LONGEST_DATE and (match := _WITH_OFFSET.match(text)):
        return _parse_clock(match["clock"], spelling), _offset_seconds(match["offset"])
    return _parse_clock(text, spelling), math.nan


def _parse_clock(text: str, spelling: Spelling) -> float:
    text = text.lower()
    if spelling.date_order != "time":
        if match := _DATE.fullmatch(text) or _DATE.fullmatch(_respelled(text)):
            days = _days((match[1], match[2], match[3]), spelling.date_order, spelling.last_year)
            return float(days * DAY * 10**6 + (_clock_microseconds(match[4]) if match[4] else 0)) / 1e6
        # 20240331 is more often a number, so it is a date only in a column known to hold year-first dates.
        if (match := _MONTH_OR_COMPACT.fullmatch(text)) and (match[2] or spelling.date_order == "ymd"):
            return float(_days((match[1], match[2] or match[3], match[4] or "1"), "ymd") * DAY)
        if ":" not in text:
            raise ValueError(_NOT_A_DATE)
    return _clock_microseconds(text) / 1e6


def _respelled(text: str) -> str:
    for pattern, replacement in _OTHER_DATES:
        if match := pattern.match(text):
            return (match.expand(replacement) + text[match.end() :]).rstrip()
    return text


def spells_date(text: str) -> bool:
    """Whether text is a date in any order, or a time of day."""
    if _respelled(text.lower()) != text.lower():
        return False  # The likes of Mar 2024 more often name a column.
    for spelling in _EVERY_ORDER:
        with suppress(ValueError):
            return not math.isnan(parse_date(text, spelling)[0])
    return False


def parse_dates(cells: pa.Array | pa.ChunkedArray, spelling: Spelling) -> Parsed:
    """A column of text."""
    cells = spelling.without_blanks(cells)
    offsets = None
    seconds = _as_iso(cells)
    if seconds is None:
        parts = pc.extract_regex(cells, _WITH_OFFSET.pattern)
        if parts.null_count < len(parts):
            cells = pc.coalesce(pc.struct_field(parts, "clock"), cells)
            offsets = map_distinct(pc.struct_field(parts, "offset"), _offset_seconds)
            seconds = _as_iso(cells)
    if seconds is None:
        seconds = _by_day_and_clock(cells, spelling)
    if seconds is None:
        seconds = _read_distinct(cells, lambda text: _parse_clock(text, spelling))
    bad = np.isinf(seconds)
    return Parsed(np.where(bad, np.nan, seconds), bad, offsets=offsets)


def _as_iso(cells: pa.Array) -> Floats | None:
    try:
        cells[:256].cast(pa.timestamp("us"))  # A failing cast runs to the end, so a few cells go first.
        return to_seconds(cells.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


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
    days = _read_distinct(pc.list_element(halves, 0), lambda day: _parse_clock(f"{day} 0:00", spelling))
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


def years(seconds: Floats) -> Ints:
    """For seconds with no blank among them."""
    return (_months(seconds).astype("datetime64[Y]").view(np.int64) + 1970).astype(np.int32)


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
