"""Columns of a large text file that Arrow may convert as it parses, so that their text is never held."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# No model has a category with more levels that are all numbers, so past this their text is not kept.
MOST_LEVELS = 1000
_POINT_IS_DECIMAL = re.compile(r"-?\d+\.(\d?[1-9]|\d{3,}[1-9])")


def are_plain_decimals(first_cells: pa.ChunkedArray) -> bool:
    """Whether these cells settle a column's type and spelling, provided that the rest are finite numbers."""
    if not any(_POINT_IS_DECIMAL.fullmatch(cell or "") for cell in first_cells[:50].to_pylist()):
        return False
    try:
        numbers = first_cells[: 20 * MOST_LEVELS].cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    # 0.0 and -0.0 are counted apart.
    is_varied = pc.count_distinct(numbers).as_py() > MOST_LEVELS + 1
    return bool(is_varied and are_finite(numbers) and not numbers.equals(pc.floor(numbers)))


def are_finite(numbers: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.is_finite(numbers)).as_py())
