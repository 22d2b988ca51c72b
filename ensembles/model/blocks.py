"""A model file's blocks: arrays in the narrowest exact type, compressed."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ensembles.errors import ModelFileError

StoredType = Literal["<i1", "<i2", "<i4", "<f4", "<f8"]

_LENGTHS = struct.Struct("<QQ")
# A small file may not ask for vast memory: it unpacks to at most this ratio, plus the allowance.
_MAX_RATIO, _ALLOWANCE = 100, 16 << 20


class Block(NamedTuple):
    frames: bytes | memoryview  # one as written today; files of format 1 may have several
    unpacked: int

    def unpack(self) -> bytes:
        data: bytes = pa.Codec("zstd").decompress(self.frames, self.unpacked, asbytes=True)
        return data


def narrowest(values: NDArray[Any]) -> tuple[StoredType, NDArray[Any]]:
    """The values in the smallest type that holds them exactly."""
    candidates: tuple[StoredType, ...] = ("<i1", "<i2", "<f4" if values.dtype.kind == "f" else "<i4")
    with np.errstate(invalid="ignore", over="ignore"):
        for candidate in candidates:
            # The first few values rule out most types at no cost.
            if (values[:256].astype(candidate) == values[:256]).all():
                narrow = values.astype(candidate)
                if (narrow == values).all():
                    return candidate, narrow
    return "<f8", values.astype("<f8", copy=False)


def compress(values: NDArray[Any]) -> Block:
    return Block(pa.Codec("zstd", 1).compress(values.data, asbytes=True), values.nbytes)


def write_blocks(blocks: Sequence[Block]) -> list[bytes | memoryview]:
    parts: list[bytes | memoryview] = []
    for frames, unpacked in blocks:
        parts += [_LENGTHS.pack(len(frames), unpacked), frames]
    # Identical members can compress past the limit that reading keeps to.
    least = (sum(block.unpacked for block in blocks) - _ALLOWANCE) // _MAX_RATIO + 1
    return [*parts, bytes(max(least - sum(map(len, parts)), 0))]


def read_blocks(body: memoryview) -> Iterator[Block]:
    room = _ALLOWANCE + _MAX_RATIO * len(body)
    while body:
        stored, unpacked = _LENGTHS.unpack_from(body)
        room -= unpacked
        if room < 0:
            raise ModelFileError(
                f"The model file is not valid: it unpacks to over {_MAX_RATIO} times its size."
            )
        frames, body = body[_LENGTHS.size : _LENGTHS.size + stored], body[_LENGTHS.size + stored :]
        yield Block(frames, unpacked)
