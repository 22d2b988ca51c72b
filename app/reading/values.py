"""Telling values from words, before any column has a type. It shows where names end and data begins."""

from functools import lru_cache

from ensembles.schema import MISSING_MARKERS, spells_date, spells_number

_LONGEST_VALUE = 40


def is_value(cell: str) -> bool:
    """Whether a trimmed cell is a number or a date, in any spelling."""
    return len(cell) < _LONGEST_VALUE and _is_number_or_date(cell)


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS and not is_value(cell)


@lru_cache(maxsize=2**14)
def _is_number_or_date(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (spells_number(cell) or spells_date(cell))
