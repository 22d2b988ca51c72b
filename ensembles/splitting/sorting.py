"""A sort for kernels, which may not allocate."""

import numpy as np

from ensembles.arrays import Offsets
from ensembles.jit import inline

DIGITS = 256
LOW_HALF = (1 << 32) - 1

_FEW = 48


@inline
def sort_by_high_half(keys: Offsets, spare: Offsets, n_bits: int) -> None:
    """Sort by the `n_bits` above the low half, which is cargo. `spare` is DIGITS longer than `keys`."""
    if len(keys) <= _FEW:
        for end in range(1, len(keys)):
            key, place = keys[end], end
            while place and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    starts, target = spare[:DIGITS], spare[DIGITS : DIGITS + len(keys)]
    for shift in range(32, 32 + n_bits, 8):
        for digit in range(DIGITS):
            starts[digit] = 0
        for key in keys:
            starts[(key >> shift) & 0xFF] += 1
        start = 0
        for digit in range(DIGITS):
            starts[digit], start = start, start + starts[digit]
        for key in keys:
            digit = (key >> shift) & 0xFF
            target[np.uint64(starts[digit])] = key
            starts[digit] += 1
        for place in range(len(keys)):
            keys[place] = target[place]
