"""A column's summary, and a table's first rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.identifiers import is_named_as_identifier, number_identifies
from app.datasets.schemas import ColumnProfile, Frequency, Value
from app.reading.types import Hints, TypedColumn
from ensembles.arrays import Floats
from ensembles.schema import infer_task, is_instant, quoted, to_floats, to_seconds, varying_parts

_DATE_NAME = re.compile(r"date|datum|day\b|_at$|_on$|time", re.IGNORECASE)
_TOP = 10
_FEW_NUMBERS = 20
_PREVIEW_ROWS = 20
_PREVIEW_CELLS = 20_000
_LONGEST_SHOWN = 200


def profile_column(column: TypedColumn, hints: Hints) -> ColumnProfile:
    profile = ColumnProfile(
        name=hints.name, type=column.type, missing=0, distinct=0, top=[], calendar_parts=[], warnings=[]
    )
    if column.type in ("numeric", "datetime"):
        _describe_numbers(profile, column)
    else:
        _describe_levels(profile, column)
    profile.warnings = column.warnings
    if not profile.distinct:
        profile.left_out = "empty"
    elif hints.type not in (None, "text"):
        profile.left_out = None
    return profile


def _describe_numbers(profile: ColumnProfile, column: TypedColumn) -> None:
    profile.missing = column.values.null_count
    known = column.values.drop_null()
    numbers = to_seconds(known) if is_instant(known.type) else to_floats(known)
    if not len(numbers):
        return
    ordered = np.sort(numbers)
    firsts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1])))
    distinct = ordered.take(firsts)
    profile.distinct = len(distinct)
    if column.type == "datetime":
        profile.min, profile.max = _dates(distinct[[0, -1]], column)
        profile.calendar_parts = list(varying_parts(distinct))
        return
    number = float if pa.types.is_floating(known.type) else int
    profile.min, profile.max = number(distinct[0]), number(distinct[-1])
    # Scaled first, or a sum of large values would overflow.
    largest = max(abs(distinct[0]), abs(distinct[-1]))
    profile.mean = float(numbers.mean() if largest < 1e290 else (numbers / largest).mean() * largest)
    # A hundred rows that keep the distinct values are inferred as the whole column would be.
    profile.task = infer_task(np.resize(distinct[:100], min(len(numbers), 100)))
    profile.left_out = number_identifies(profile.name, numbers, distinct)
    if _DATE_NAME.search(profile.name) and 20_000 < distinct[0] <= distinct[-1] < 60_000:
        column.warnings.append(
            f"Column {quoted(profile.name)} is read as numbers, though they look like a spreadsheet's day "
            "counts. Save them as dates to train on month and weekday too."
        )
    if len(distinct) <= _FEW_NUMBERS:
        counts = np.diff(firsts, append=len(numbers))
        order = np.argsort(-counts, kind="stable")[:_TOP]
        profile.top = [Frequency(value=number(distinct[at]), count=counts[at]) for at in order]


def _describe_levels(profile: ColumnProfile, column: TypedColumn) -> None:
    values = column.values
    if not pa.types.is_dictionary(values.type):
        values = pc.dictionary_encode(pa.chunked_array([values]).combine_chunks())
    counts = np.bincount(values.indices.drop_null().to_numpy(), minlength=len(values.dictionary))
    if column.spelling.missing:
        counts[pc.is_in(values.dictionary, pa.array(column.spelling.missing)).to_numpy(False)] = 0
    profile.missing, profile.distinct = len(values) - int(counts.sum()), int(np.count_nonzero(counts))
    order = np.argsort(-counts, kind="stable")[: min(_TOP, profile.distinct)]
    levels = values.dictionary.take(order).to_pylist()
    profile.top = [
        Frequency(value=_short(level), count=n) for level, n in zip(levels, counts[order], strict=True)
    ]
    profile.task = "classification"
    all_differ = profile.distinct == len(values) > 2
    if all_differ and is_named_as_identifier(profile.name):
        profile.left_out = "an identifier"
    elif column.type == "text":
        has_words = any(" " in str(level) for level in levels)
        profile.left_out = "an identifier" if all_differ and not has_words else "free text"


def preview(columns: Sequence[TypedColumn]) -> list[list[Value | None]]:
    n_rows = min(_PREVIEW_ROWS, max(3, _PREVIEW_CELLS // len(columns)))
    return [list(row) for row in zip(*(_first_values(column, n_rows) for column in columns), strict=True)]


def _first_values(column: TypedColumn, count: int) -> Sequence[Value | None]:
    values = column.values[:count]
    if column.type == "datetime":
        return _dates(to_seconds(values), column)
    return [None if value in column.spelling.missing else _short(value) for value in values.to_pylist()]


def _short(value: Value) -> Value:
    return f"{value[:_LONGEST_SHOWN]}..." if isinstance(value, str) and len(value) > _LONGEST_SHOWN else value


def _dates(seconds: Floats, column: TypedColumn) -> list[str | None]:
    """ISO text, with no more parts than the values have."""
    known = seconds[~np.isnan(seconds)]
    is_time = column.spelling.date_order == "time" or (len(known) and ((known > 0) & (known < 86_400)).all())
    unit = "s" if is_time or (known % 86_400).any() else "D"
    texts = seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(str).tolist()
    return [None if text == "NaT" else text[-8:] if is_time else text for text in texts]
