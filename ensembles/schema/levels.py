"""Values to category levels. A level is text, so that a CSV cell and a JSON value can name the same one."""

import datetime as dt
import decimal
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.schema.cells import Cells, factorize, is_text
from ensembles.schema.spelling import Spelling

UNSEEN = -1.0
_DECIMAL = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]([0-9]+)")


def is_null(value: Any) -> bool:
    """None, or one of the nulls of pandas and NumPy, known without importing pandas."""
    if isinstance(value, np.datetime64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def level_text(value: Any) -> str | None:
    """The level that a value names, or None for a blank. 1, 1.0 and "1" agree; "01" is another level."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if math.isinf(value):
            raise ValueError("is not a finite number")
        return None if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, int | np.integer | decimal.Decimal):
        return str(value)
    if is_null(value):
        return None
    if isinstance(value, dt.date | dt.time | np.datetime64):
        return str(value)
    if isinstance(value, bytes):
        return level_text(value.decode())
    raise ValueError("is not a single number, text or date")


def parse_levels(cells: Cells, spelling: Spelling) -> pa.Array | pa.ChunkedArray:
    """Each cell's level, or null."""
    if isinstance(cells, pa.Array | pa.ChunkedArray) and is_text(cells.type):
        texts = pc.utf8_trim_whitespace(cells)
    else:
        values, indices = factorize(cells)
        texts = pa.array([level_text(value) for value in values], pa.string()).take(indices)
    return pc.if_else(pc.is_in(texts, pa.array(["", *spelling.missing], texts.type)), None, texts)


def as_typed(text: str) -> str:
    """A level without the ways in which typing varies: case, width, spacing and a closing point."""
    text = text.strip("\0")  # Fixed-width exports pad with these.
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def _respelled(text: str) -> str:
    """What is left of a level after a trip through another program or hand: TRUE is true, and 1.0 is 1."""
    if match := _DECIMAL.fullmatch(text):
        return f"{match[1]}.{match[2]}".rstrip("0").rstrip(".")
    return as_typed(text) or text


class Vocabulary:
    """Finds a value among a column's levels: exactly, or else as another spelling of just one of them."""

    def __init__(self, levels: Sequence[str], missing: Sequence[str] = ()) -> None:
        self._exact = {level: float(index) for index, level in enumerate(levels)}
        self._exact.update(dict.fromkeys(missing, math.nan))
        self._loose: dict[str, float] | None = None

    def find(self, value: Any) -> float:
        """The level's index, NaN for a blank, or UNSEEN."""
        if type(value) is str and (index := self._exact.get(value)) is not None:
            return index
        text = level_text(value)
        if text is None:
            return math.nan
        index = self._exact.get(text)
        return self._find_respelled(text) if index is None else index

    def _find_respelled(self, text: str) -> float:
        if self._loose is None:
            loose: dict[str, float] = {}
            for level, index in self._exact.items():
                key = _respelled(level)
                loose[key] = UNSEEN if key in loose else index
            self._loose = loose
        return self._loose.get(_respelled(text), UNSEEN)
