"""Text to numbers. One pattern serves a whole column (in Arrow) and a single cell (in Python)."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from ensembles.arrays import Flags
from ensembles.schema.cells import map_distinct, to_floats
from ensembles.schema.findings import Findings
from ensembles.schema.spelling import DURATION, PERCENT, SPELLINGS, Parsed, Spelling

# Spreadsheets group digits with no-break spaces and typographic apostrophes too.
_SEPARATORS = {" ": " \u00a0\u2009\u202f", "'": "'\u2019"}
CURRENCY_SIGNS = "$€£¥₹"
_MINUS_SIGNS = "\u2212\u2013"
PERCENT_SIGNS = "%\uff05"
# A column of numbers up to this may hold fractions, of which a few are over 100%.
LARGEST_FRACTION = 1.5
# A price with no cents, as in 12,- or 12.-, is not negative. A column of such prices has this for its unit.
NO_CENTS = ",-"
# Stands for the number in a unit that has a part on either side of it, as in $#/month.
NUMBER_PLACE = "#"
_SPACE = "[ \u00a0\u2009\u202f]{0,20}"  # Spreadsheets pad an amount away from its currency.
# East Asian keyboards type these in place of the ASCII characters 0xFEE0 below them.
_WIDE_CHARACTERS = [chr(ord(character) + 0xFEE0) for character in "0123456789.,+-%"]
_WIDE = re.compile(f"[{''.join(_WIDE_CHARACTERS)}]")
_FORMATTED = re.compile(f"[-\u2212{CURRENCY_SIGNS}%)]$|^[-+]?[{_MINUS_SIGNS}{CURRENCY_SIGNS}%]")
_DURATION_START = re.compile(r"-?P[T\d]|-?\d+ days?,? \+?\d+:|\d+:\d\d:")
_DAYS = re.compile(r"(-?\d{1,9}) days?,? \+?")
_TIMEDELTA = TypeAdapter(dt.timedelta)
_EITHER_MARK = re.compile("[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:e-2)?$")
_FLAGS = {"true": 1.0, "false": 0.0}
_PROBE = 256


@cache
def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = "[0-9]+"
    if thousands:
        separator = f"[{_SEPARATORS.get(thousands, thousands)}]"
        # Groups of two before the last are the Indian form, 12,34,567.
        groups = f"(?:(?:{separator}[0-9]{{3}})+|(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}})"
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}{groups})"
    return re.compile(f"^[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$")


def _replacements(spelling: Spelling) -> list[tuple[str, str]]:
    pairs = [(mark, "") for mark in _SEPARATORS.get(spelling.thousands, spelling.thousands)]
    return [*pairs, (",", ".")] if spelling.decimal == "," else pairs


def _spelled(text: str, spelling: Spelling) -> float | None:
    if not _pattern(spelling.decimal, spelling.thousands).match(text):
        return None
    for old, new in _replacements(spelling):
        text = text.replace(old, new)
    return float(text)


@lru_cache(maxsize=256)
def _rewrites(unit: str) -> list[tuple[str, str, str]]:
    """The steps, in order, that make a bare number of (12.5), 12.5-, $12 or 12%.

    Each is some text without which it does nothing, a pattern, and the pattern's replacement.
    """
    steps = [(dash, dash, "-") for dash in _MINUS_SIGNS]
    signs = [f"[{CURRENCY_SIGNS}]"]
    if unit not in ("", PERCENT, DURATION):
        signs = list(map(_unit_pattern, unit.split(NUMBER_PLACE)))
        steps += [
            ("-", r"(\d)[.,]--?($|[^-\d])", r"\1\2"),  # 12,- has no cents.
            ("-", f"^[{CURRENCY_SIGNS}]{_SPACE}-$", "0"),  # Accountants write 0 as a dash.
        ]
    return [
        *steps,
        ("(", rf"^({signs[0]}){_SPACE}\((.+)\)$", r"-\1\2"),
        ("(", r"^\((.+)\)$", r"-\1"),
        ("-", r"^(.+)-$", r"-\1"),
        ("", f"^([-+]?){signs[0]}{_SPACE}", r"\1"),
        ("", f"{_SPACE}{signs[-1]}$", ""),
        ("%", f"^([-+]?)%{_SPACE}(.+)$", r"\1\2%"),
        ("%", f"{_SPACE}%$", "e-2"),
    ]


def _unit_pattern(unit: str) -> str:
    """A word may be singular or plural, and an abbreviation may lack its point."""
    word = unit.removesuffix(".")
    stem = word.removesuffix("s") if len(word) > 2 else word
    plural = "s?" if len(stem) > 1 else ""
    point = r"\.?" if word != unit else ""
    return f"(?i:{re.escape(stem)}{plural}{point})"


def _unformatted(text: str, unit: str = "") -> str:
    if not text.isascii():
        text = _WIDE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if unit or _FORMATTED.search(text):
        for needed, old, new in _rewrites(unit):
            if needed in text:
                text = re.sub(old, new, text)
    return text


def duration_seconds(text: str) -> float | None:
    """From ISO 8601's PT2H, or from 0 days 02:00:00 as pandas and Python write it."""
    if not _DURATION_START.match(text):
        return None
    # In -1 days +23:00:00, the sign is that of the days alone.
    days, clock = 0, text
    if match := _DAYS.match(text):
        days, clock = int(match[1]), text[match.end() :]
    try:
        return days * 86_400 + _TIMEDELTA.validate_strings(clock).total_seconds()
    except ValidationError:
        return None


def spells_number(text: str, spellings: Sequence[Spelling] = SPELLINGS) -> bool:
    """Whether trimmed text is a number under any of these spellings."""
    text = _unformatted(text)
    return any(_pattern(one.decimal, one.thousands).match(text) for one in spellings)


def parse_number(text: str, spelling: Spelling, findings: Findings) -> float:
    """One cell, under the stored spelling or else in the only way that it can be read."""
    text = text.strip()
    if spelling.is_blank(text):
        return math.nan
    if text.lower() in _FLAGS:
        return _FLAGS[text.lower()]
    if spelling.unit == DURATION and (seconds := duration_seconds(text)) is not None:
        return seconds
    text = _unformatted(text, spelling.unit)
    number = _spelled(text, spelling)
    if number is None:
        number = _spelled_otherwise(text, spelling, findings)
    elif _EITHER_MARK.match(text):
        findings.has_doubtful_number = True
    # Beside 2,5, 1.234 is likelier to be a thousand and more than what the stored spelling makes of it.
    if findings.has_other_mark and findings.has_doubtful_number:
        raise _unclear_mark(spelling)
    return math.nan if spelling.missing and number in missing_numbers(spelling) else number


def _spelled_otherwise(text: str, spelling: Spelling, findings: Findings) -> float:
    readings = {other.decimal: number for other in SPELLINGS if (number := _spelled(text, other)) is not None}
    if not readings:
        raise ValueError(f"is not a number{_in_unit(spelling.unit)}")
    if len(set(readings.values())) > 1:
        raise _unclear_mark(spelling)
    findings.has_other_mark |= spelling.decimal not in readings
    return next(iter(readings.values()))


def _in_unit(unit: str) -> str:
    if unit == DURATION:
        return " of seconds, nor a duration such as PT2H30M"
    return f" in the training data's unit, {unit}" if unit else ""


def _unclear_mark(spelling: Spelling) -> ValueError:
    return ValueError(
        f"leaves the decimal mark in doubt (the training data's is '{spelling.decimal}'); "
        "name it with the `decimal` option"
    )


@cache
def missing_numbers(spelling: Spelling) -> tuple[float, ...]:
    """The markers that are numbers, such as -999. They are blank when sent as numbers too."""
    return tuple(number for text in spelling.missing if (number := _spelled(text, spelling)) is not None)


def _cast(cells: pa.Array) -> pa.Array | None:
    try:
        # A failing cast runs to the end and is slow, so a few cells go first.
        if len(cells) > _PROBE:
            cells[:_PROBE].cast(pa.float64())
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    # Arrow takes more spellings of NaN than are markers for a blank.
    return None if pc.any(pc.is_nan(numbers)).as_py() else numbers


def parse_numbers(cells: pa.Array | pa.ChunkedArray, spelling: Spelling) -> Parsed:
    """A column of text, under exactly this spelling."""
    numbers = None
    if spelling.decimal == ".":
        numbers = _cast(cells)
    if numbers is None:
        cells = spelling.without_blanks(cells)
        numbers = _cast(cells) if spelling.decimal == "." else None
    if numbers is None:
        parsed = _parse_formatted(cells, spelling)
    else:
        parsed = Parsed(to_floats(numbers), np.zeros(len(cells), np.bool_), is_bare=True)
    blank = infinite = np.isinf(parsed.values)
    if markers := missing_numbers(spelling):
        blank = infinite | np.isin(parsed.values, markers)
    if not blank.any():
        return parsed
    return parsed._replace(values=np.where(blank, np.nan, parsed.values), bad=parsed.bad | infinite)


def _parse_formatted(cells: pa.Array | pa.ChunkedArray, spelling: Spelling) -> Parsed:
    """What `_unformatted` and `_spelled` do for one cell."""
    written, pattern = cells, _pattern(spelling.decimal, spelling.thousands).pattern
    fits = pc.match_substring_regex(cells, pattern)
    is_bare = pc.all(fits, min_count=0).as_py()
    if not is_bare:
        if _any_matches(cells, _WIDE):
            for wide in _WIDE_CHARACTERS:
                cells = pc.replace_substring(cells, wide, unicodedata.normalize("NFKC", wide))
        if spelling.unit or _any_matches(cells, _FORMATTED):
            for needed, old, new in _rewrites(spelling.unit):
                if not needed or pc.any(pc.match_substring(cells, needed)).as_py():
                    cells = pc.replace_substring_regex(cells, old, new)
        if cells is not written:
            fits = pc.match_substring_regex(cells, pattern)
        cells = pc.if_else(fits, cells, None)
    for old, new in _replacements(spelling):
        cells = pc.replace_substring(cells, old, new)
    values, bad = to_floats(cells.cast(pa.float64())), ~fits.fill_null(True).to_numpy(zero_copy_only=False)
    if spelling.unit == DURATION:
        seconds = map_distinct(written, lambda text: _or_nan(duration_seconds(text or "")))
        values, bad = np.where(bad, seconds, values), bad & np.isnan(seconds)
    return Parsed(values, bad, is_bare)


def has_percent_signs(cells: pa.Array | pa.ChunkedArray) -> Flags:
    found = pc.match_substring_regex(cells, f"[{PERCENT_SIGNS}]").fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def _any_matches(cells: pa.Array | pa.ChunkedArray, pattern: re.Pattern[str]) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern.pattern)).as_py())


def _or_nan(number: float | None) -> float:
    return math.nan if number is None else number
