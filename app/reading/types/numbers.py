"""Whether a column of text holds numbers, and how it spells them."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.types.codes import EXACT_INTEGERS, written_as_codes
from app.reading.types.column import ArrowColumn, Hints, Texts, TypedColumn, n_read, sample
from app.reading.types.misfits import settle_misfits
from app.reading.types.units import find_unit
from ensembles.arrays import Floats
from ensembles.schema import (
    LARGEST_FRACTION,
    PERCENT,
    SPELLINGS,
    DecimalMark,
    Findings,
    Parsed,
    Spelling,
    has_percent_signs,
    parse_number,
    parse_numbers,
    quoted,
)

# No model has a category with more levels that are all numbers, so past this their text is not kept.
_MOST_LEVELS = 1000
_MOST_RESPELLED = 100_000
# Numbers in which a mark cannot separate thousands, by what stands before it or after it.
SHOWS_MARK = {
    mark: rf"(^|\D)(0|\d{{4}})[{mark}]\d|[{mark}](\d\d?|\d{{4,}})($|[^\d.,])"
    for mark in get_args(DecimalMark)
}


def is_quicker_cell_by_cell(cells: ArrowColumn, hints: Hints) -> bool:
    """Whether it is quicker to parse every cell than to find the distinct ones first."""
    probe = sample(cells)
    if probe is cells:
        return True
    _, parsed = _fewest_bad(probe, _spellings(hints.missing, hints.decimal, "")[:2])
    return parsed.is_bare and len(np.unique(parsed.values)) > 0.8 * len(probe)


def read_numbers(texts: Texts, hints: Hints) -> TypedColumn | list[str]:
    """The column as numbers, or else the warnings about why it is not."""
    best = _best_spelling(texts.values, hints)
    if best is None:
        return []
    spelling, parsed = best
    warnings: list[str] = []
    if parsed.bad.any() and not hints.decimal:
        parsed, warnings = _with_other_spellings(texts, parsed, spelling, hints)
    if not parsed.is_bare:
        parsed = _on_one_scale(texts.values, parsed, spelling)
    whole = is_whole(parsed.values)
    values = as_stored(parsed.values, whole)
    if whole and not (hints.digits_are_codes or hints.missing) and _prints_as(values, texts.values):
        return TypedColumn("numeric", texts.spread(values), spelling)
    may_be_codes = whole and not (hints.type or spelling.unit)
    if may_be_codes and (code_warnings := written_as_codes(texts, parsed.values, hints)) is not None:
        return code_warnings

    spelling = spelling.with_markers(texts.values, parsed)
    column = TypedColumn("numeric", texts.spread(values), spelling, warnings=warnings)
    if not settle_misfits(column, texts, parsed, hints):
        return column.warnings
    has_marks = not whole or any(
        Texts(x).matching("[^-0-9]").any() for x in (sample(texts.values), texts.values)
    )
    if has_marks and not hints.decimal:
        _weigh_other_mark(column, texts.values, parsed)
    # 01 and +44 may yet be asked for as levels, or as ids.
    may_be_levels = (
        (has_marks or texts.matching(r"^-?0\d").any()) if whole else _has_few_values(parsed.values)
    )
    if may_be_levels or spelling.unit or column.ambiguous or len(column.bad_rows):
        column.cells = texts
    return column


def _with_other_spellings(
    texts: Texts, parsed: Parsed, spelling: Spelling, hints: Hints
) -> tuple[Parsed, list[str]]:
    """A cell such as 2,5 among points is read as a prediction reads it: in the only way it can be."""
    strays = np.flatnonzero(parsed.bad & texts.matching("[0-9]"))
    if not 0 < len(strays) <= _MOST_RESPELLED:
        return parsed, []
    values = parsed.values.copy()
    for at, text in zip(strays, texts.values.take(strays).to_pylist(), strict=True):
        with suppress(ValueError):
            values[at] = parse_number(text, spelling, Findings())
    respelled = parsed.bad & np.isfinite(values)
    if not respelled.any():
        return parsed, []
    rows = texts.rows(respelled)
    warning = (
        f"Column {quoted(hints.name)} spells {len(rows):,} of its numbers otherwise than the rest, first "
        f"{texts.example(rows[0], hints)}, which is read as {values[respelled][0]:.15g}."
    )
    return Parsed(np.where(respelled, values, parsed.values), parsed.bad & ~respelled), [warning]


def _on_one_scale(cells: ArrowColumn, parsed: Parsed, spelling: Spelling) -> Parsed:
    """45% is 0.45, so it does not fit among the likes of 45, nor does 45 among percentages."""
    is_percentage, sizes = has_percent_signs(cells), np.abs(parsed.values)
    if not is_percentage.any():
        return parsed
    largest = np.fmax.reduce(sizes[is_percentage], initial=1)
    is_large = ~is_percentage & (sizes > LARGEST_FRACTION * largest)
    if spelling.unit == PERCENT:
        misfits = is_large
    else:
        misfits = is_percentage & (is_large.any() or bool(spelling.unit))
    return Parsed(np.where(misfits, np.nan, parsed.values), parsed.bad | misfits)


def as_stored(numbers: Floats, whole: bool) -> pa.Array:
    """NaN becomes null, and `whole` numbers become integers, so that labels keep their type."""
    values = pa.array(numbers, from_pandas=True)
    are_exact = whole and np.fmax.reduce(np.abs(numbers), initial=0) < EXACT_INTEGERS
    return values.cast(pa.int64(), safe=False) if are_exact else values


def _prints_as(integers: pa.Array, cells: ArrowColumn) -> bool:
    """Whether the cells are just as a program prints these integers, so that their text says no more."""
    if not pa.types.is_integer(integers.type) or integers.null_count != cells.null_count:
        return False
    return bool(pc.all(pc.equal(integers.cast(cells.type), cells), min_count=0).as_py())


def is_whole(numbers: Floats) -> bool:
    """Blanks do not count."""
    first = numbers[:1000]
    return not (
        (first > np.floor(first)).any() or (len(numbers) > 1000 and (numbers > np.floor(numbers)).any())
    )


def _has_few_values(numbers: Floats) -> bool:
    """Judged by the first that are not blank."""
    count = 20 * _MOST_LEVELS
    return all(len(np.unique(x[~np.isnan(x)][:count])) <= _MOST_LEVELS for x in (numbers[:count], numbers))


@lru_cache(maxsize=16)
def _spellings(missing: tuple[str, ...], decimal: str | None, unit: str) -> list[Spelling]:
    return [replace(one, missing=missing, unit=unit) for one in SPELLINGS if decimal in (None, one.decimal)]


def _best_spelling(cells: ArrowColumn, hints: Hints) -> tuple[Spelling, Parsed] | None:
    """The spelling that reads the most cells. A sample chooses; cells that it missed may choose again."""
    probe = sample(cells)
    unit = find_unit(probe) if Texts(probe).matching(r"[^-+0-9., ]|[.,]-").any() else ""
    spellings = _spellings(hints.missing, hints.decimal, unit)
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
    if Texts(cells[:50]).matching(SHOWS_MARK[mark]).any():
        column.shows_spelling = True
        return
    if not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
        return
    other = column.spelling.overridden("," if mark == "." else ".", None)
    rival = parse_numbers(cells, other)
    column.shows_spelling = bool((rival.bad & ~parsed.bad).any())
    column.ambiguous = not column.shows_spelling and not np.array_equal(rival.values, parsed.values, True)
