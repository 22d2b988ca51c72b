"""Columns that name a row, not describe it. In a sorted table they predict the target, and nothing new."""

import re

import numpy as np

from app.reading.types.codes import CALENDAR_NAME
from ensembles.arrays import Floats
from ensembles.schema.names import words_of

_LAST_WORDS = {"id", "uid", "uuid", "guid", "key", "no", "nr", "number"}
_WHOLE_NAMES = re.compile(r"unnamed: 0|index|idx|row|row.?names?|[a-z]*(er|row|ent)id|.*#\W*")
# A CSV file gains another each time that pandas reads and saves it.
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)*")
# Below this, measurements too may happen to count up.
_FEWEST_ROWS = 10


def is_named_as_identifier(name: str) -> bool:
    words = words_of(name)
    by_word = bool(words) and (words[-1] in _LAST_WORDS or words[0] == "id")
    return by_word or _WHOLE_NAMES.fullmatch(name.lower()) is not None


def number_identifies(name: str, numbers: Floats, distinct: Floats) -> str | None:
    """Why these whole numbers only identify their rows, if they do. `numbers` are in the file's order."""
    is_index = _PANDAS_INDEX.fullmatch(name) and len(distinct) >= _FEWEST_ROWS
    # The index of a sample has gaps, and that of joined tables repeats but starts at the beginning.
    if is_index and (len(distinct) == len(numbers) or distinct[0] in (0, 1)):
        return "a row number"
    if len(numbers) < 3 or len(distinct) < 0.9 * len(numbers):
        return None
    density = len(distinct) / (distinct[-1] - distinct[0] + 1)
    counts_up = len(distinct) == len(numbers) and bool((numbers == distinct).all())
    if is_named_as_identifier(name):
        return "a row number" if counts_up and density == 1 else "an identifier"
    if len(distinct) < max(len(numbers), _FEWEST_ROWS) or CALENDAR_NAME.search(name):
        return None
    if density == 1 or (counts_up and density > 0.2 and len(numbers) >= 5 * _FEWEST_ROWS):
        return "a row number"
    # Long numbers, all of one length and in order, are account numbers; Unix times are left alone.
    digits = np.log10(np.abs(distinct[[0, -1]]) + 1).astype(int) + 1
    serial = counts_up and digits[0] == digits[1] and digits[0] >= 6 and digits[0] not in (10, 13)
    return "an identifier" if serial and density > 0.001 else None
