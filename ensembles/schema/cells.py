"""One column's values, in the three forms in which they arrive."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ensembles.arrays import Flags, Floats
from ensembles.errors import InputError

# A NumPy array of numbers, an Arrow array of any type, or a list of Python values of mixed types.
Cells: TypeAlias = NDArray[Any] | pa.Array | pa.ChunkedArray | list[Any]
_FEW_CELLS = 16


def as_cells(values: Any) -> Cells:
    """Cells from a Series, an array or a sequence, with no copy where the values already have a type."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if isinstance(values.type, pa.BaseExtensionType):
            return as_cells(values.cast(values.type.storage_type))
        if pa.types.is_decimal(values.type) and values.type.bit_width < 128:  # Few kernels take these.
            return values.cast(pa.decimal128(values.type.precision, values.type.scale))
        return values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values)
    try:
        return as_cells(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        return list(values)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind))


def is_instant(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind))


def to_floats(numbers: pa.Array | pa.ChunkedArray) -> Floats:
    """Arrow numbers as float64, with NaN for null. A duration gives its seconds."""
    if pa.types.is_duration(numbers.type):
        return to_floats(pc.cast(numbers, pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
    if pa.types.is_integer(numbers.type):
        return np.asarray(numbers.to_numpy(zero_copy_only=False), np.float64)
    if not pa.types.is_float64(numbers.type):
        numbers = pc.cast(numbers, pa.float64(), safe=False)
    floats: Floats = numbers.to_numpy(zero_copy_only=False)
    return floats


def to_values(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Python values. Arrow can hold dates and time zones that Python cannot."""
    try:
        values: list[Any] = cells.to_pylist()
    except (OverflowError, ValueError):
        raise InputError(f"A column of type {cells.type} holds a value that is out of range.") from None
    return values


def select(cells: Cells, rows: Flags) -> Cells:
    if isinstance(cells, list):
        return [value for value, kept in zip(cells, rows, strict=True) if kept]
    return cells[rows] if isinstance(cells, np.ndarray) else cells.filter(rows)


def distinct_texts(cells: pa.Array | pa.ChunkedArray, rows: Flags) -> pa.Array:
    """The texts of these rows, trimmed, each once."""
    return pc.unique(pc.utf8_trim_whitespace(cells.filter(rows))).drop_null()


def factorize(cells: Cells) -> tuple[Sequence[Any], NDArray[np.integer[Any]]]:
    """The values that occur, perhaps with repeats, and each row's index among them. A null is None."""
    if isinstance(cells, list):
        return cells, np.arange(len(cells))
    if isinstance(cells, np.ndarray):
        cells = pa.array(cells)
    if len(cells) <= _FEW_CELLS or pa.types.is_nested(cells.type) or pa.types.is_null(cells.type):
        return factorize(to_values(cells))
    if not pa.types.is_dictionary(cells.type):
        coded = _whole(pc.dictionary_encode(cells, null_encoding="encode"))
        return to_values(coded.dictionary), coded.indices.to_numpy()
    # A dictionary may list far more values than these rows use.
    coded = _whole(cells)
    used = pc.dictionary_encode(coded.indices, null_encoding="encode")
    return to_values(coded.dictionary.take(used.dictionary)), used.indices.to_numpy()


def _whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def map_distinct(cells: Cells, read: Callable[[Any], float]) -> Floats:
    """`read` of every cell, called about once for each value that occurs."""
    values, indices = factorize(cells)
    return np.array([read(value) for value in values], np.float64).take(indices)
