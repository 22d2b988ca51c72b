"""Whole numbers that are codes, not amounts: postal codes, product numbers, the ids of shops."""

import re

import numpy as np

from app.reading.types.column import Hints, Texts
from app.reading.types.misfits import VARIED
from ensembles.arrays import Floats
from ensembles.schema import quoted
from ensembles.schema.names import words_of

# From here on, neighbouring whole numbers are one float.
EXACT_INTEGERS = 2**53
CALENDAR_NAME = re.compile(
    r"(?<![a-z])(year|month|week|day|hour|minute|second|yr|yy|mm|dd|hh|hr)s?(?![a-z])", re.IGNORECASE
)
_CODE_WORD = re.compile(
    r"id|code|(zip|post|postal|pin|area)code|zip|postal|plz|cep|fips|sku|naics|postleitzahl"
)
_TIME_NAME = re.compile("date|time|period|quarter|lines.of|loc$", re.IGNORECASE)
# With fewer rows to a code, a tree learns more from the order of the codes than from each by itself.
_ROWS_A_CODE = 5


def are_repeated_codes(name: str, numbers: Floats) -> bool:
    """Whether whole numbers are codes, by their name or by their digits.

    Trees set a few values apart well enough as numbers, so those are left alone.
    """
    if len(numbers) <= _ROWS_A_CODE * VARIED or CALENDAR_NAME.search(name) or _TIME_NAME.search(name):
        return False
    words = words_of(name)
    is_named = bool(words) and bool(_CODE_WORD.fullmatch(words[-1]) or words[0] == "id")
    if not (is_named or _fill_their_digits(numbers)):
        return False
    numbers = numbers[~np.isnan(numbers)]
    distinct = np.unique(numbers)
    if not VARIED < len(distinct) <= len(numbers) / _ROWS_A_CODE:
        return False
    # Prices end in a few digits only, and a measurement takes the values between the others too.
    are_scattered = len(np.unique(distinct % 10)) > 5 and len(distinct) < (distinct[-1] - distinct[0]) / 5
    return is_named or are_scattered


def _fill_their_digits(numbers: Floats) -> bool:
    """Such as 10023 to 99501. An amount that spread so widely would also have shorter or longer values."""
    low = float(np.fmin.reduce(numbers))
    if not 1000 <= low < EXACT_INTEGERS:
        return False
    smallest = 10 ** (len(f"{low:.0f}") - 1)
    return bool(low < 1.5 * smallest and 8.5 * smallest < np.fmax.reduce(numbers) < 10 * smallest)


def written_as_codes(texts: Texts, numbers: Floats, hints: Hints) -> list[str] | None:
    """None unless the text shows codes, by leading zeros, length or declared type. Else its warnings."""
    numbers = numbers[~np.isnan(numbers)]
    if hints.digits_are_codes and not texts.matching(r"[.,]\d").any():
        warning = (
            f"Column {quoted(hints.name)} stores whole numbers as text, so they are read as codes. "
            f"If they are amounts, pass types={hints.name}:numeric."
        )
        return [warning] if len(np.unique(numbers[:1000])) > VARIED else []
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
