"""The array types that the engine passes around, and ways to index them."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
# Kernels index with unsigned values, which spares Numba's test for a negative index.
Indices = NDArray[np.uint32]
Words = NDArray[np.uint64]

# In a kernel `int(x)` leaves an unsigned x unsigned, and mixed with a signed one that can give a float.
signed = cast(Callable[[Any], int], np.int64)
# An index below 2**32, which may be mixed with signed numbers.
unsigned = cast(Callable[[Any], int], np.uint32)


def take_rows(matrix: Floats, rows: Offsets | Flags) -> Floats:
    """`matrix[rows]`, read in the order of its memory, which is much quicker if that is by column."""
    if matrix.flags.f_contiguous and rows.dtype != np.bool_:
        return matrix.T.take(rows, axis=1).T
    return matrix[rows]
