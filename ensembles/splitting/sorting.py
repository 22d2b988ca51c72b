"""Sorts: one for kernels, which may not allocate, and one for very long columns."""

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.jit import inline, kernel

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


def sorting_order(columns: Floats, long: int = 1 << 20) -> Offsets:
    """`np.argsort`, which on columns too long for the cache takes five times as long as sorting numbers.

    So each value's leading bits are sorted with its row in place of the rest, and the few rows that this
    leaves out of order are put right.
    """
    n_rows = columns.shape[1]
    if n_rows < long:
        return np.argsort(columns)
    order, row_mask = np.empty(columns.shape, np.int64), (1 << n_rows.bit_length()) - 1
    for values, keys in zip(columns, order, strict=True):
        _make_keys(values.view(np.int64), row_mask, keys)
        keys.sort()
        if not _settle_keys(values, row_mask, keys):
            keys[:] = np.argsort(values)
    return order


@kernel
def _make_keys(bits: Offsets, row_mask: int, keys: Offsets) -> None:
    for row in range(len(bits)):
        # With a negative double's other bits flipped, doubles are in order as integers.
        keys[row] = (bits[row] ^ (bits[row] >> 63 & (2**63 - 1))) & ~row_mask | row


@kernel
def _settle_keys(values: Floats, row_mask: int, keys: Offsets) -> bool:
    """Turn sorted keys into rows, by insertion where leading bits tie. Gives up if that is much work."""
    moves_left, tied_from, leading = len(keys), 0, keys[0] & ~row_mask
    for end in range(len(keys)):
        row, place = keys[end] & row_mask, end
        if keys[end] - row != leading:
            tied_from, leading = end, keys[end] - row
        while place > tied_from and values[keys[place - 1]] > values[row]:
            keys[place] = keys[place - 1]
            place, moves_left = place - 1, moves_left - 1
        keys[place] = row
        if moves_left < 0:
            return False
    return True
