"""Whether a column of text holds dates, and in which order it gives day, month and year."""

from typing import Literal

import numpy as np
import pyarrow.compute as pc

from app.reading.types.column import ArrowColumn, Hints, Texts, TypedColumn, n_read, sample
from app.reading.types.misfits import settle_misfits
from ensembles.schema import Parsed, Spelling, parse_dates, to_timestamps

_Order = Literal["dmy", "mdy", "ymd", "time"]
_ORDERS: tuple[_Order, ...] = ("dmy", "mdy", "ymd", "time")
THREE_NUMBERS = r"^\s*(?:[A-Za-z]+,? )?(?P<day>\d\d?[-/. ] ?\d\d?[-/. ] ?\d+)"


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
    column = TypedColumn("datetime", texts.spread(to_timestamps(parsed.values)), spelling, texts)
    column.ambiguous = len(orders) > 1
    column.shows_spelling = len(orders) == 1 and orders[0] in ("dmy", "mdy")
    return column if settle_misfits(column, texts, parsed, hints) else column.warnings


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
