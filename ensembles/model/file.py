"""The model file: numbers and JSON, never code.

"TREESERV", format version (uint32), CRC-32 of the rest (uint32), then blocks to the end.
A block is its stored and its unpacked length (two uint64) and one or more Zstandard frames.
The first block is the JSON header; one block follows for each array that it lists. Zeros may pad the end.
All is little-endian. Format 1 has no aggregation in its header, and no arrays for boosted sequences.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError

from ensembles.arrays import Floats
from ensembles.errors import ModelFileError
from ensembles.model.aggregation import Aggregation
from ensembles.model.blocks import Block, StoredType, compress, narrowest, read_blocks, write_blocks
from ensembles.model.member import Member
from ensembles.model.packing import FIELDS, FIELDS_OF_FORMAT_1, pack_field, unpack
from ensembles.model.validation import validate_model
from ensembles.parallel import map_in_order
from ensembles.schema import Schema, Target

FORMAT_VERSION = 2

_MAGIC = b"TREESERV"
_PREFIX = struct.Struct("<8sII")
_NODES_FOR_THREADS = 100_000


class Contents(NamedTuple):
    schema: Schema
    target: Target
    algorithm: str
    params: dict[str, Any]
    seed: int
    members: tuple[Member, ...]
    impurity: Floats
    report: dict[str, Any]
    noise: tuple[Member, ...]
    aggregation: Aggregation


class _Array(BaseModel, extra="forbid"):
    type: StoredType
    lengths: list[NonNegativeInt]  # by member


class _Header(BaseModel, extra="forbid"):
    columns: dict[str, Any]
    target: dict[str, Any]
    algorithm: str
    params: dict[str, Any]
    seed: int
    report: dict[str, Any]
    n_members: PositiveInt  # those after them are the noise forest
    aggregation: Aggregation = Aggregation()
    arrays: dict[str, _Array]


def count_outputs(target: Target) -> int:
    """Two classes need one number, the share of the second."""
    return len(target.classes) if target.classes is not None and len(target.classes) > 2 else 1


def write(contents: Contents, threads: int | None) -> bytes:
    members = contents.members + contents.noise

    def write_array(name: str) -> tuple[_Array, Block]:
        if name == "impurity":
            values, lengths = contents.impurity.ravel(), [contents.impurity.size]
        else:
            values, lengths = pack_field(members, name)
        stored_type, values = narrowest(values)
        return _Array(type=stored_type, lengths=lengths), compress(values)

    names = [*FIELDS, "impurity"]
    is_large = sum(member.n_nodes for member in members) > _NODES_FOR_THREADS
    arrays, blocks = zip(*map_in_order(write_array, names, threads if is_large else 1), strict=True)
    header = _Header(
        columns=contents.schema.to_json(),
        target=contents.target.to_json(),
        algorithm=contents.algorithm,
        params=contents.params,
        seed=contents.seed,
        report=contents.report,
        n_members=len(contents.members),
        aggregation=contents.aggregation,
        arrays=dict(zip(names, arrays, strict=True)),
    )
    parts = write_blocks([compress(np.frombuffer(header.model_dump_json().encode(), np.uint8)), *blocks])
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([_PREFIX.pack(_MAGIC, FORMAT_VERSION, checksum), *parts])


def check_model_start(start: bytes) -> None:
    """Refuse a file of another kind by its first bytes."""
    if len(start) < _PREFIX.size or not start.startswith(_MAGIC):
        raise ModelFileError("This is not a treeserve model file.")


def read(data: bytes) -> Contents:
    check_model_start(data)
    _, version, checksum = _PREFIX.unpack_from(data)
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format version {version}; this release reads 1 to {FORMAT_VERSION}."
        )
    body = memoryview(data)[_PREFIX.size :]
    if zlib.crc32(body) != checksum:
        raise ModelFileError("The model file is damaged or cut short: its checksum does not match.")
    try:
        return _parse(block.unpack() for block in read_blocks(body))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ModelFileError(
            f"The model file's header is not valid: {fault['loc']} {fault['msg']}."
        ) from None
    except (struct.error, OSError, StopIteration, pa.ArrowException) as error:
        raise ModelFileError(f"The model file's blocks cannot be read: {error}") from None


def _parse(blocks: Iterator[bytes]) -> Contents:
    header = _Header.model_validate_json(next(blocks))
    schema, target = Schema.from_json(header.columns), Target.from_json(header.target)
    if list(header.arrays) not in ([*FIELDS, "impurity"], [*FIELDS_OF_FORMAT_1, "impurity"]):
        raise ModelFileError("The model file is not valid: it does not list the arrays of a model.")
    arrays = {name: _read_array(name, array, next(blocks)) for name, array in header.arrays.items()}
    arrays = {name: np.empty(0, kind) for name, kind in FIELDS.items()} | arrays
    absent = [0] * len(header.arrays["splits.feature"].lengths)
    lengths = {name: header.arrays[name].lengths if name in header.arrays else absent for name in FIELDS}
    counts = set(map(len, lengths.values()))
    levels, impurity = schema.feature_levels, arrays["impurity"]
    if (
        len(counts) > 1
        or min(counts) < header.n_members
        or len(impurity) not in (0, header.n_members * len(levels))
    ):
        raise ModelFileError("The model file is not valid: its arrays do not agree on the number of members.")
    everyone = unpack(arrays, lengths)
    members, noise = tuple(everyone[: header.n_members]), tuple(everyone[header.n_members :])
    aggregation = header.aggregation
    validate_model(members, noise, aggregation, levels, target.n_classes, count_outputs(target))
    impurity = impurity.reshape(-1, len(levels))
    if "calibration" in header.report:  # what format 1 calls the intervals
        header.report["intervals"] = header.report.pop("calibration")
    return Contents(
        schema,
        target,
        header.algorithm,
        header.params,
        header.seed,
        members,
        impurity,
        header.report,
        noise,
        aggregation,
    )


def _read_array(name: str, array: _Array, block: bytes) -> NDArray[Any]:
    stored_type, wanted = np.dtype(array.type), FIELDS.get(name, np.dtype(np.float64))
    if len(block) != sum(array.lengths) * stored_type.itemsize or (
        stored_type.kind == "f" and wanted.kind != "f"
    ):
        raise ModelFileError(f"The model file is not valid: {name} has the wrong length or type.")
    with np.errstate(invalid="ignore"):
        return np.frombuffer(block, stored_type).astype(wanted)
