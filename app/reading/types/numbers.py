"""Whether a column of text holds numbers, and how it spells them."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.types.column import ArrowColumn, Hints, Texts, TypedColumn, n_read, sample
from app.reading.types.misfits import VARIED, settle_misfits
from ensembles.arrays import Floats
from ensembles.schema import SPELLINGS, Parsed, Spelling, parse_numbers, quoted

# From here on, neighbouring whole numbers are one float.
EXACT_INTEGERS = 2**53
# No model has a category with more levels that are all numbers, so past this their text is not kept.
_MOST_LEVELS = 1000
CALENDAR_NAME = re.compile(
    r"(?<![a-z])(year|month|week|day|hour|minute|second|yr|yy|mm|dd|hh|hr)s?(?![a-z])", re.IGNORECASE
)


def is_quicker_cell_by_cell(cells: ArrowColumn, hints: Hints) -> bool:
    """Whether it is quicker to parse every cell than to find the distinct ones first."""
    probe = sample(cells)
    if probe is cells:
        return True
    _, parsed = _fewest_bad(probe, _spellings(hints.missing, hints.decimal)[:2])
    is_varied = len(np.unique(parsed.values)) > 0.8 * len(probe)
    return (is_whole(parsed.values) and not (parsed.bad.any() or hints.digits_are_codes)) or (
        is_varied and not parsed.bad.any()
    )


def read_numbers(texts: Texts, hints: Hints) -> TypedColumn | list[str]:
    """The column as numbers, or else the warnings about why it is not."""
    best = _best_spelling(texts.values, hints)
    if best is None:
        return _units_warning(texts, hints)
    spelling, parsed = best
    whole = is_whole(parsed.values)
    values = as_stored(parsed.values, whole)
    if whole and not (hints.digits_are_codes or hints.missing) and _prints_as(values, texts.values):
        return TypedColumn("numeric", texts.spread(values), spelling)
    if whole and not hints.type and (codes := _as_codes(texts, parsed.values, hints)) is not None:
        return codes

    spelling = spelling.with_markers(texts.values, parsed)
    column = TypedColumn("numeric", texts.spread(values), spelling)
    if not settle_misfits(column, texts, parsed, hints):
        return column.warnings
    has_marks = not whole or any(
        Texts(x).matching("[^-0-9]").any() for x in (sample(texts.values), texts.values)
    )
    if has_marks and not hints.decimal:
        _weigh_other_mark(column, texts.values, parsed)
    # 01 and +44 may yet be asked for as levels, or as ids.
    may_be_codes = (has_marks or texts.matching(r"^-?0\d").any()) if whole else _has_few_values(parsed.values)
    if may_be_codes or column.ambiguous or len(column.bad_rows):
        column.cells = texts
    return column


def as_stored(numbers: Floats, whole: bool) -> pa.Array:
    """NaN becomes null, and `whole` numbers become integers, so that labels keep their type."""
    values = pa.array(numbers, from_pandas=True)
    are_exact = whole and np.fmax.reduce(np.abs(numbers), initial=0) < EXACT_INTEGERS
    return values.cast(pa.int64(), safe=False) if are_exact else values


def _prints_as(integers: pa.Array, cells: ArrowColumn) -> bool:
    """Whether the cells are just as a program prints these integers, so that their text says no more."""
    printed = pa.chunked_array([integers.cast(cells.type)])
    return pa.types.is_integer(integers.type) and bool(
        printed.equals(pa.chunked_array(getattr(cells, "chunks", [cells]), cells.type))
    )


def is_whole(numbers: Floats) -> bool:
    """Blanks do not count."""
    return not any((part > np.floor(part)).any() for part in (numbers[:100], numbers))


def _has_few_values(numbers: Floats) -> bool:
    """Judged by the first that are not blank."""
    count = 20 * _MOST_LEVELS
    return all(len(np.unique(x[~np.isnan(x)][:count])) <= _MOST_LEVELS for x in (numbers[:count], numbers))


@lru_cache(maxsize=16)
def _spellings(missing: tuple[str, ...], decimal: str | None) -> list[Spelling]:
    return [replace(one, missing=missing) for one in SPELLINGS if decimal in (None, one.decimal)]


def _best_spelling(cells: ArrowColumn, hints: Hints) -> tuple[Spelling, Parsed] | None:
    """The spelling that reads the most cells. A sample chooses; cells that it missed may choose again."""
    spellings = _spellings(hints.missing, hints.decimal)
    probe = sample(cells)
    best: tuple[Spelling, Parsed] | None = None
    for _ in range(3):
        spelling, tried = _fewest_bad(probe, spellings)
        if not hints.type and np.count_nonzero(tried.bad) > 3 * n_read(tried):
            break
        if best and spelling == best[0]:
            break
        parsed = tried if probe is cells else parse_numbers(cells, spelling)
        if best and np.count_nonzero(parsed.bad) >= np.count_nonzero(best[1].bad):
            break
        best = spelling, parsed
        if probe is cells or not parsed.bad.any():
            break
        probe = pa.array(
            [*sample(cells).to_pylist(), *sample(cells.filter(parsed.bad)).to_pylist()], cells.type
        )
    return best if best and (n_read(best[1]) or hints.type) else None


def _fewest_bad(probe: ArrowColumn, spellings: list[Spelling]) -> tuple[Spelling, Parsed]:
    tried = []
    for spelling in spellings:
        tried.append((spelling, parse_numbers(probe, spelling)))
        if not tried[-1][1].bad.any():
            break
    return min(tried, key=lambda attempt: np.count_nonzero(attempt[1].bad))


def _weigh_other_mark(column: TypedColumn, cells: ArrowColumn, parsed: Parsed) -> None:
    """1,234 and 1.234 can each be read both ways, and 1,5 or 0.125 only one."""
    mark = column.spelling.decimal
    no_thousands = rf"(?<!\d)(0|\d{{4}})[{mark}]\d|[{mark}](\d\d?|\d{{4,}})$"
    if any(re.search(no_thousands, cell.as_py() or "") for cell in cells[:50]):
        column.shows_spelling = True
        return
    if not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
        return
    other = column.spelling.overridden("," if mark == "." else ".", None)
    rival = parse_numbers(cells, other)
    column.shows_spelling = bool((rival.bad & ~parsed.bad).any())
    column.ambiguous = not column.shows_spelling and not np.array_equal(rival.values, parsed.values, True)


def _as_codes(texts: Texts, numbers: Floats, hints: Hints) -> list[str] | None:
    """None unless these whole numbers are codes, which keep their digits as they were written."""
    numbers = numbers[~np.isnan(numbers)]
    if hints.digits_are_codes and not texts.matching(r"[.,]\d").any():
        warning = (
            f"Column {quoted(hints.name)} stores whole numbers as text, so they are read as codes. "
            f"If they are amounts, pass types={hints.name}:numeric."
        )
        return [warning] * (len(np.unique(numbers[:1000])) > VARIED)
    if np.abs(numbers).max() >= EXACT_INTEGERS and texts.matching(r"^\s*-?\d{16,}\s*$").any():
        return []
    padded = texts.matching(r"^\s*0\d+\s*$")
    if not padded.any() or (CALENDAR_NAME.search(hints.name) and numbers.max() < 100):
        return None
    rows = texts.rows(padded)
    if len(rows) > 2 or texts.n_rows < 20:
        return []
    return [
        f"Column {quoted(hints.name)} is read as codes because {texts.example(rows[0], hints)} has a leading "
        f"zero. If it holds amounts, pass types={hints.name}:numeric."
    ]


def _units_warning(texts: Texts, hints: Hints) -> list[str]:
    cells = sample(texts.values).drop_null().to_pylist()
    matches = [re.fullmatch(r"\s*-?\d[\d.,]{0,20} ?([^\d\s.,]{1,8})\s*", cell) for cell in cells]
    units = [match[1] for match in matches if match]
    if len(units) < max(10, 0.9 * len(cells)) or len(set(units)) > 2:
        return []
    return [
        f"Column {quoted(hints.name)} is read as text because its numbers have the unit {quoted(units[0])} "
        "beside them. Move the unit to the column's name to use them as numbers."
    ]
