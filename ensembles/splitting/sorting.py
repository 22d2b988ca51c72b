"""A sort for kernels, which cannot use NumPy's because they allocate nothing.

It sorts keys: 64-bit integers that hold the value to sort by in their high half, and its owner in the low.
"""

import numpy as np

from ensembles.arrays import Offsets
from ensembles.jit import inline

DIGITS = 256

_MOST_FOR_INSERTION = 48


@inline
def make_key(value: int, owner: int) -> int:
    return value << 32 | owner


@inline
def split_key(key: int) -> tuple[int, int]:
    return key >> 32, key & 0xFFFFFFFF


@inline
def sort_keys(keys: Offsets, spare: Offsets, n_bits: int) -> None:
    """Sort keys whose values have at most `n_bits` bits. `spare` is DIGITS longer than `keys`."""
    if len(keys) <= _MOST_FOR_INSERTION:
        _insertion_sort(keys)
    else:
        for shift in range(32, 32 + n_bits, 8):
            _sort_by_byte(keys, shift, spare[:DIGITS], spare[DIGITS:])


@inline
def _insertion_sort(keys: Offsets) -> None:
    for end in range(1, len(keys)):
        key, place = keys[end], end
        while place and keys[np.uint64(place - 1)] > key:
            keys[np.uint64(place)] = keys[np.uint64(place - 1)]
            place -= 1
        keys[np.uint64(place)] = key


@inline
def _sort_by_byte(keys: Offsets, shift: int, starts: Offsets, ordered: Offsets) -> None:
    """One pass of a radix sort. Keys with the same byte keep the order that earlier passes gave them."""
    for digit in range(DIGITS):
        starts[digit] = 0
    for key in keys:
        starts[(key >> shift) & 0xFF] += 1
    start = 0
    for digit in range(DIGITS):
        starts[digit], start = start, start + starts[digit]
    for key in keys:
        digit = (key >> shift) & 0xFF
        ordered[np.uint64(starts[digit])] = key
        starts[digit] += 1
    for place in range(len(keys)):
        keys[place] = ordered[place]
