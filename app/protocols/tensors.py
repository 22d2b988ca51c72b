"""Open Inference Protocol tensors, in JSON and in the binary extension."""

import math
import struct
from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid

DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BYTES": np.dtype(object),
}
_DATATYPES = {dtype: name for name, dtype in DTYPES.items()}
_LENGTH = struct.Struct("<I")

Size = Annotated[int, msgspec.Meta(ge=0)]


class Parameters(msgspec.Struct):
    """Those that matter here; any others are allowed and ignored."""

    binary_data_size: Size | None = None
    binary_data: bool | None = None
    classification: int = 0
    shared_memory_region: str | None = None


class Input(msgspec.Struct):
    name: str
    shape: Annotated[list[Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: str
    data: list[Any] | None = None
    parameters: Parameters | None = None


def datatype_of(array: NDArray[Any]) -> str:
    return _DATATYPES[array.dtype]


def read_tensors(inputs: list[Input], binary: memoryview) -> list[NDArray[Any] | list[Any]]:
    """Each input's values, flat. `binary` is what follows the JSON: the binary inputs' bytes, in order."""
    tensors: list[NDArray[Any] | list[Any]] = []
    for tensor in inputs:
        if tensor.datatype not in DTYPES:
            raise _invalid(tensor, f"has a datatype that is not one of {', '.join(DTYPES)}")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            tensors.append(_from_json(tensor))
        elif size > len(binary):
            raise _invalid(tensor, f"has a binary_data_size of {size}, but only {len(binary)} bytes are left")
        else:
            tensors.append(_from_bytes(tensor, binary[:size]))
            binary = binary[size:]
    if len(binary):
        raise Invalid(f"The body ends with {len(binary)} bytes that belong to no input.")
    return tensors


def _from_json(tensor: Input) -> list[Any]:
    values = tensor.data
    if values is None:
        raise _invalid(tensor, "has neither data nor a binary_data_size")
    if values and isinstance(values[0], list):
        width = math.prod(tensor.shape[1:])
        if not all(isinstance(row, list) and len(row) == width for row in values):
            raise _invalid(tensor, f"has rows that do not fit its shape, {tensor.shape}")
        values = list(chain.from_iterable(values))
    if len(values) != math.prod(tensor.shape):
        raise _invalid(tensor, f"has {len(values)} values, which do not fit its shape, {tensor.shape}")
    return values


def _from_bytes(tensor: Input, data: memoryview) -> NDArray[Any] | list[str]:
    count, dtype = math.prod(tensor.shape), DTYPES[tensor.datatype]
    misfit = _invalid(
        tensor, f"has {len(data)} bytes, which do not fit its datatype and shape, {tensor.shape}"
    )
    if tensor.datatype != "BYTES":
        if len(data) != count * dtype.itemsize:
            raise misfit
        # The JSON before it has any length, so the data is seldom aligned.
        return np.frombuffer(data, np.uint8) != 0 if dtype.kind == "b" else np.frombuffer(data, dtype).copy()
    texts, end = [], 0
    try:
        for _ in range(count):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, end)[0]
            texts.append(str(data[start:end], "utf-8"))
    except (struct.error, IndexError):
        raise misfit from None
    except UnicodeDecodeError:
        raise _invalid(tensor, "holds text that is not UTF-8") from None
    if end != len(data):
        raise misfit
    return texts


def to_bytes(array: NDArray[Any]) -> bytes:
    if array.dtype != object:
        return array.tobytes()
    labels = array.tolist()
    packed = {label: _LENGTH.pack(len(label.encode())) + label.encode() for label in set(labels)}
    return b"".join(map(packed.__getitem__, labels))


def _invalid(tensor: Input, problem: str) -> Invalid:
    return Invalid(f"Input {tensor.name[:100]!r} {problem}.", field=tensor.name)
