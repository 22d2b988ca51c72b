"""Numbers in the narrowest Arrow type that gives them back exactly.

Measurements hardly compress as floats. Most were written with a few decimal places, and as decimals take half
the room, and half the time to sort and to store.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ensembles.arrays import Floats

# From here on, neighbouring whole numbers are one float.
EXACT_INTEGERS = 2**53
_DIGITS = 9
_SCALES = np.array([float(10**places) for places in range(_DIGITS + 1)])


@np.errstate(over="ignore", invalid="ignore")
def pack(numbers: Floats, whole: bool) -> pa.Array:
    """NaN becomes null. Only `whole` numbers become integers, so that labels keep their type."""
    is_known = numbers == numbers
    largest = max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0))
    kind, values = pa.float64(), np.ascontiguousarray(numbers)
    if whole and largest < EXACT_INTEGERS:
        values = numbers.astype(np.int8 if largest < 2**7 else np.int32 if largest < 2**31 else np.int64)
        kind = pa.from_numpy_dtype(values.dtype)
    elif decimals := _as_decimals(numbers, largest, int(np.count_nonzero(is_known))):
        kind, values = decimals
    validity = None if is_known.all() else pa.py_buffer(np.packbits(is_known, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])


def _as_decimals(numbers: Floats, largest: float, n_known: int) -> tuple[pa.DataType, NDArray[Any]] | None:
    """A few numbers suggest the places. Any that then do not fit suggest more."""
    probe = numbers[:64, None]
    while True:
        are_enough = ((np.rint(probe * _SCALES) / _SCALES == probe) | np.isnan(probe)).all(axis=0)
        places = int(np.argmax(are_enough))
        if not are_enough[places] or np.rint(largest * _SCALES[places]) >= 10**_DIGITS:
            return None
        scaled = numbers * _SCALES[places]
        units = np.rint(scaled, out=scaled).astype(np.int32)
        fits = np.divide(scaled, _SCALES[places], out=scaled) == numbers
        if np.count_nonzero(fits) == n_known:
            return pa.decimal32(_DIGITS, places), units
        probe = numbers[~fits & ~np.isnan(numbers)][:64, None]


def units_of(values: pa.Array | pa.ChunkedArray) -> tuple[pa.Array | pa.ChunkedArray, float]:
    """Decimals as integers, with how many of those make one. Other numbers come as they are, with 1."""
    if not pa.types.is_decimal32(values.type):
        return values, 1
    chunks = [chunk.view(pa.int32()) for chunk in getattr(values, "chunks", [values])]
    return pa.chunked_array(chunks, pa.int32()), _SCALES[values.type.scale]


def unpack(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Decimals as the floats that they were packed from. Arrow's own cast can miss the last bit."""
    if not pa.types.is_decimal32(values.type):
        return values
    units, scale = units_of(values)
    return pc.divide(units.cast(pa.float64()), float(scale))
