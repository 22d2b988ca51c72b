"""Whether a column of text holds dates, and in which order it gives day, month and year."""

import datetime as dt
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from app.reading.types.column import ArrowColumn, Hints, Texts, TypedColumn, n_read, sample
from app.reading.types.misfits import settle_misfits
from ensembles.arrays import Ints
from ensembles.schema import Parsed, Spelling, parse_dates, quoted, to_timestamps, years, zone_of_offsets
from ensembles.schema.names import BIRTH_NAME

_Order = Literal["dmy", "mdy", "ymd", "time"]
_ORDERS: tuple[_Order, ...] = ("dmy", "mdy", "ymd", "time")
THREE_NUMBERS = r"^\s*(?:[A-Za-z]+,? )?(?P<day>\d\d?[-/. ] ?\d\d?[-/. ] ?\d+)"
_FIELD = r"(\d\d?(st|nd|rd|th)?|[A-Za-z]{3,9})"
_SHORT_YEAR = rf"^\s*([A-Za-z]+,? )?{_FIELD}[-/. ] ?{_FIELD}[-/., ] ?\d\d?($|[ ,Tt])"
_GAP_YEARS, _MOST_YEARS_AHEAD = 10, 40


def read_dates(texts: Texts, hints: Hints) -> TypedColumn | list[str]:
    """The column as dates, or else the warnings about why it is not."""
    probe = sample(texts.values)
    tries = (parse_dates(probe, Spelling(hints.missing, date_order=order)) for order in _ORDERS)
    if not hints.type and not any(3 * n_read(tried) >= max(1, int(tried.bad.sum())) for tried in tries):
        return []
    days = pc.unique(pc.struct_field(pc.extract_regex(texts.values, THREE_NUMBERS), "day")).drop_null()
    orders: list[_Order] = _fitting_orders(days, hints) if len(days) else []
    if not orders and hints.type and texts.matching(r"^\s*\d{8}\s*$").any():
        orders = ["ymd"]
    spelling = Spelling(hints.missing, date_order=orders[0] if orders else hints.date_order)
    parsed = parse_dates(texts.values, spelling)
    spelling = replace(spelling, zone=zone_of_offsets(parsed.offsets))
    warnings: list[str] = []
    if spelling.date_order != "time":
        spelling, parsed, warnings = _in_likeliest_century(texts, spelling, parsed, hints)
    values = texts.spread(to_timestamps(parsed.values))
    column = TypedColumn("datetime", values, spelling, texts, warnings=warnings)
    column.ambiguous = len(orders) > 1
    column.shows_spelling = len(orders) == 1 and orders[0] in ("dmy", "mdy")
    return column if settle_misfits(column, texts, parsed, hints) else column.warnings


def _in_likeliest_century(
    texts: Texts, spelling: Spelling, parsed: Parsed, hints: Hints
) -> tuple[Spelling, Parsed, list[str]]:
    """Places years of two digits. A warning says where, unless they all fall between 2000 and today."""
    is_short = texts.matching(_SHORT_YEAR) & ~np.isnan(parsed.values)
    if not is_short.any():
        return spelling, parsed, []
    this_year = dt.date.today().year
    last_year = this_year
    if not BIRTH_NAME.search(hints.name):
        last_year += _years_ahead((years(parsed.values[is_short]) - this_year) % 100)
    spelling = replace(spelling, last_year=last_year)
    parsed = parse_dates(texts.values, spelling)
    chosen = years(parsed.values[is_short & ~parsed.bad])
    if not len(chosen) or 2000 <= chosen.min() <= chosen.max() <= this_year:
        return spelling, parsed, []
    warning = (
        f"Column {quoted(hints.name)} has years of two digits, which are read as {chosen.min()} to "
        f"{chosen.max()}. If that is the wrong century, write them with four."
    )
    return spelling, parsed, [warning]


def _years_ahead(distances: Ints) -> int:
    """How far into the future a column reaches, given how far ahead of today each of its years would lie.

    Dates lie in the past, unless they run on from today and then stop, as expiry dates do. The answer is then
    in the middle of the gap after them, which leaves room for later rows.
    """
    marks = np.unique([0, *np.unique(distances), 100])
    gaps = np.flatnonzero(np.diff(marks) > _GAP_YEARS)
    if not len(gaps) or marks[gaps[0]] > _MOST_YEARS_AHEAD:
        return 0
    start, end = marks[gaps[0] : gaps[0] + 2].tolist()
    return int(start + min((end - start) // 2, 2 * _GAP_YEARS))


def _fitting_orders(days: ArrowColumn, hints: Hints) -> list[_Order]:
    """The orders that read the most of these days, the likeliest first. Orders that agree count once."""
    allowed = (hints.date_order, "time") if hints.date_order else _ORDERS
    tried = {order: parse_dates(days, Spelling(date_order=order)) for order in _ORDERS if order in allowed}
    most = max(map(n_read, tried.values()))
    fitting = {order: parsed for order, parsed in tried.items() if n_read(parsed) == most}
    if len(fitting) > 1:
        fitting.pop("time", None)
    if len(fitting) > 1 and "ymd" in fitting and most:
        # In 21/08/13 either end could be the year. Taking days for years scatters the dates over decades.
        shortest = min(map(_span, fitting.values()))
        year_first = 2 * _span(fitting["ymd"]) < min(_span(fitting[o]) for o in fitting if o != "ymd")
        if year_first:
            fitting = {"ymd": fitting["ymd"], **fitting}
        elif _span(fitting["ymd"]) > 2 * shortest:
            del fitting["ymd"]
    first, *others = fitting
    return [first, *(o for o in others if not np.array_equal(fitting[o].values, fitting[first].values, True))]


def _span(parsed: Parsed) -> float:
    return float(np.nanmax(parsed.values) - np.nanmin(parsed.values))
