"""Members as a few long arrays that compress well, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Ints
from ensembles.errors import ModelFileError
from ensembles.jit import kernel
from ensembles.model.member import Leaves, Member, Pairs, Projection, Splits, Trees

_TYPES: dict[type, tuple[str, tuple[type, ...]]] = {
    Splits: ("splits", (np.int32, np.float64, np.bool_, np.int32)),
    Leaves: ("leaves", (np.float64, np.float64, np.int32, np.int32)),
    Projection: ("projection", (np.int32, np.int32, np.float64, np.float64, np.int32, np.int32)),
    Trees: ("trees", (np.int32, np.int32)),
    Pairs: ("pairs", (np.int32, np.int32, np.int32, np.int32, np.float64, np.int32)),
}
# The type in memory of each field of a member, in order.
FIELDS = {
    f"{name}.{field}": np.dtype(kind)
    for part, (name, kinds) in _TYPES.items()
    for field, kind in zip(part._fields, kinds, strict=True)  # type: ignore[attr-defined]
}
_CHILDREN = "splits.children"
_STARTS = ("leaves.start", "projection.start", "trees.start")
# Format 1 has no boosted sequences.
FIELDS_OF_FORMAT_1 = [name for name in FIELDS if not name.startswith(("trees.", "pairs."))]


def pack_field(members: Sequence[Member], name: str) -> tuple[NDArray[Any], list[int]]:
    """One field of all the members end to end, and each member's length in it."""
    part, field = name.split(".")
    arrays = [getattr(getattr(member, part), field) for member in members]
    if name == _CHILDREN:
        arrays = [_recoded(children.ravel(), to_steps=True) for children in arrays]
    joined = np.concatenate(arrays)
    if name in _STARTS:
        joined = np.diff(joined, prepend=np.int32(0)).clip(min=0)
    return joined, [len(array) for array in arrays]


def unpack(arrays: Mapping[str, NDArray[Any]], lengths: Mapping[str, Sequence[int]]) -> list[Member]:
    by_field = []
    for name in FIELDS:
        if not len(arrays[name]) and name != _CHILDREN:  # a field that no member uses
            by_field.append([arrays[name]] * len(lengths[name]))
            continue
        ends = np.cumsum(lengths[name]).tolist()
        pieces = [arrays[name][end - length : end] for end, length in zip(ends, lengths[name], strict=True)]
        if name == _CHILDREN:
            if any(length % 2 for length in lengths[name]):
                raise ModelFileError("The model file is not valid: a split lacks a child.")
            pieces = [_recoded(steps, to_steps=False).reshape(-1, 2) for steps in pieces]
        elif name in _STARTS:
            pieces = [sizes.cumsum(dtype=np.int32) for sizes in pieces]
        by_field.append(pieces)
    return [
        Member(
            Splits(*row[:4]), Leaves(*row[4:8]), Projection(*row[8:14]), Trees(*row[14:16]), Pairs(*row[16:])
        )
        for row in zip(*by_field, strict=True)
    ]


def _recoded(values: Ints, *, to_steps: bool) -> Ints:
    result = np.empty_like(values)
    _recode_children(values, to_steps, result)
    return result


@kernel
def _recode_children(values: Ints, to_steps: bool, result: Ints) -> None:
    """Turn children into steps, which are small numbers, or steps back into children.

    A split's step is even: twice its distance from its parent. A leaf's step is odd: twice its distance from
    the previous leaf, plus 1.
    """
    last_leaf = 0
    for edge, value in enumerate(values):
        split = edge >> 1
        if to_steps:
            child = value
            result[edge] = 2 * (child - split) if child >= 0 else 2 * (~child - last_leaf) + 1
        else:
            child = ~(last_leaf + (value >> 1)) if value & 1 else split + (value >> 1)
            result[edge] = child
        last_leaf = last_leaf if child >= 0 else ~child
