"""Text to numbers. One pattern serves a whole column (in Arrow) and a single cell (in Python)."""

import math
import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.schema.cells import to_floats
from ensembles.schema.findings import Findings
from ensembles.schema.spelling import SPELLINGS, Parsed, Spelling

# Spreadsheets group digits with no-break spaces and typographic apostrophes too.
_SEPARATORS = {" ": " \u00a0\u202f", "'": "'\u2019"}
# Rewrites, in order, for numbers as a spreadsheet shows them: (12.5), 12.5-, $12, 12 €, 12%.
_FORMATTED = re.compile("[-\u2212$€£¥₹%)]$|^[-+]?[\u2212$€£¥₹]")
_UNFORMAT = (
    ("\u2212", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.+)-$", r"-\1"),
    ("^([-+]?)[$€£¥₹][ \u00a0]?", r"\1"),
    ("[ \u00a0\u202f]?[$€£¥₹]$", ""),
    ("[ \u00a0\u202f]?%$", "e-2"),
)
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


def _unformatted(text: str) -> str:
    if _FORMATTED.search(text):
        for old, new in _UNFORMAT:
            text = re.sub(old, new, text)
    return text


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
    text = _unformatted(text)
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
        raise ValueError("is not a number")
    if len(set(readings.values())) > 1:
        raise _unclear_mark(spelling)
    findings.has_other_mark |= spelling.decimal not in readings
    return next(iter(readings.values()))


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
    bad = np.zeros(len(cells), np.bool_)
    has_point = spelling.decimal == "."
    numbers = _cast(cells) if has_point else None
    if numbers is None:
        cells = spelling.without_blanks(cells)
        numbers = _cast(cells) if has_point else None
    if numbers is None:
        if pc.any(pc.match_substring_regex(cells, _FORMATTED.pattern)).as_py():
            for old, new in _UNFORMAT:
                cells = pc.replace_substring_regex(cells, old, new)
        fits = pc.match_substring_regex(cells, _pattern(spelling.decimal, spelling.thousands).pattern)
        bad = ~fits.fill_null(True).to_numpy(zero_copy_only=False)
        cells = pc.if_else(fits, cells, None)
        for old, new in _replacements(spelling):
            cells = pc.replace_substring(cells, old, new)
        numbers = cells.cast(pa.float64())
    values = to_floats(numbers)
    blank = np.isinf(values)
    bad |= blank
    if markers := missing_numbers(spelling):
        blank |= np.isin(values, markers)
    return Parsed(np.where(blank, np.nan, values) if blank.any() else values, bad)
