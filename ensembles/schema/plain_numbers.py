"""The quick way from text to numbers, for the cells that most files hold: a sign, digits and a mark.

Cells are read side by side, four characters of each at a time, so that no branch depends on the text and the
compiler can use vectors. The digits make a whole number below 2**53 and the divisor is a power of ten, both
exact as doubles: their quotient is correctly rounded, and the same as `float` gives.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from ensembles.arrays import Bytes, Flags, Floats, Indices
from ensembles.jit import inline, kernel
from ensembles.lanes import load_word
from ensembles.schema.spelling import Parsed

_LONGEST = 20
_MARGIN = pa.array([" " * _LONGEST])  # so that reading past the last cell stays within the text
_CELLS_A_CALL, _SIDE_BY_SIDE = 2**16, 2**9
_ZERO, _MINUS = b"0-"
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_LONGEST + 1)])
# Numba widens every result to 64 bits. Cast back, twice as many fit a vector.
_u32 = cast(Callable[[Any], int], np.uint32)


class _Batch(NamedTuple):
    """An item for each of the cells in hand. `starts` and `lengths` leave out a minus sign."""

    starts: Indices
    lengths: Indices
    words: Indices
    n_digits: Indices
    mark_ends: Indices  # how many characters there are up to and with the decimal mark, or 0


def read_plain_numbers(cells: pa.Array | pa.ChunkedArray, decimal: str) -> Parsed:
    """Any cell but a plain number or an empty one is `bad`."""
    values, unread = np.empty(len(cells)), np.empty(len(cells), np.bool_)
    batch = _Batch(*np.empty((len(_Batch._fields), _SIDE_BY_SIDE), np.uint32))
    are_integers = True
    for start in range(0, len(cells), _CELLS_A_CALL):
        rows = slice(start, start + _CELLS_A_CALL)
        part = cells[rows].cast(pa.string())
        _, offsets, text = pa.concat_arrays([*getattr(part, "chunks", [part]), _MARGIN]).buffers()
        text, offsets = np.frombuffer(text, np.uint8), np.frombuffer(offsets, np.uint32)
        are_integers &= _read(text, offsets, ord(decimal), batch, values[rows], unread[rows])
    if cells.null_count:  # Arrow allows any text under a null.
        nulls = np.flatnonzero(cells.is_null().to_numpy(zero_copy_only=False))
        values[nulls], unread[nulls] = np.nan, False
    return Parsed(values, unread, are_integers)


@kernel
def _read(text: Bytes, offsets: Indices, decimal: int, batch: _Batch, values: Floats, unread: Flags) -> bool:
    are_integers = True
    for first in range(0, len(values), _SIDE_BY_SIDE):
        rows = slice(first, first + _SIDE_BY_SIDE)
        are_integers &= _read_batch(text, offsets[first:], decimal, batch, values[rows], unread[rows])
    return are_integers


@inline
def _read_batch(
    text: Bytes, offsets: Indices, decimal: int, batch: _Batch, values: Floats, unread: Flags
) -> bool:
    starts, lengths, words, n_digits, mark_ends = batch
    n_cells = len(values)
    for cell in range(n_cells):
        words[cell] = load_word(text, offsets[cell])
    longest, not_integers = _u32(0), False
    for cell in range(n_cells):
        length = _u32(offsets[cell + 1] - offsets[cell])
        has_minus = _u32((words[cell] & 0xFF == _MINUS) & (length > 1))
        starts[cell], lengths[cell] = offsets[cell] + has_minus, length - has_minus
        not_integers |= ((words[cell] >> _u32(8 * has_minus)) & 0xFF == _ZERO) & (length > 1)
        longest = max(longest, lengths[cell])
    values[:], n_digits[:], mark_ends[:] = 0, 0, 0

    for at in range(0, min(longest, _LONGEST), 4):
        for cell in range(n_cells):
            words[cell] = load_word(text, starts[cell] + at)
        for cell in range(n_cells):
            number, scale, count, mark_end = _u32(0), _u32(1), n_digits[cell], mark_ends[cell]
            for place in range(4):
                character = _u32((words[cell] >> _u32(8 * place)) & 0xFF)
                is_inside = _u32(at + place) < lengths[cell]
                digit = _u32(character - _ZERO)
                is_digit = is_inside & (digit < 10)
                number = _u32(10 * number + digit) if is_digit else number
                scale = _u32(10 * scale) if is_digit else scale
                count = _u32(count + is_digit)
                mark_end = _u32(at + place + 1) if is_inside & (character == _u32(decimal)) else mark_end
            values[cell] = values[cell] * np.int32(scale) + np.int32(number)
            n_digits[cell], mark_ends[cell] = count, mark_end

    for cell in range(n_cells):
        has_mark = mark_ends[cell] > 0
        is_plain = (
            (n_digits[cell] > 0) & (n_digits[cell] + has_mark == lengths[cell]) & (values[cell] < 2.0**53)
        )
        places = min(_u32(lengths[cell] - mark_ends[cell]), _u32(_LONGEST)) if has_mark else _u32(0)
        number = values[cell] / _POWERS_OF_TEN[places]
        number = -number if starts[cell] > offsets[cell] else number
        values[cell] = number if is_plain else np.nan
        unread[cell] = (lengths[cell] > 0) & (not is_plain)
        not_integers |= unread[cell] | has_mark
    return not not_integers
