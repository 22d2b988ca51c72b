"""Rows of a JSON body to the model's matrix, with no table made in between."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np

from app.errors import Invalid
from app.reading import JsonRows
from ensembles.arrays import Floats
from ensembles.schema import Findings, Schema, name_key

_EXACT_BYTES = 2**21
# msgspec finds a field that is out of order by a linear search.
_EXACT_FIELDS = 1000


def encode_json_rows(schema: Schema, rows: JsonRows, findings: Findings) -> Floats:
    matrix = np.empty((len(rows.rows), len(schema.feature_names)))
    for values in rows.slices():
        place = slice(findings.n_rows, findings.n_rows + len(values))
        if rows.names is None:
            matrix[place] = schema.encode_records(values, findings).matrix
        else:
            matrix[place] = schema.encode_rows(rows.names, values, findings).matrix
    return matrix


def kept_values(rows: JsonRows, keep: list[str]) -> dict[str, list[Any]]:
    """The columns that `keep` names, from rows that have been encoded and so are well formed."""
    names = rows.names
    keys: dict[str, Any] = {name: name if names is None else kept_position(name, names) for name in keep}
    ids: dict[str, list[Any]] = {name: [] for name in keep}
    for values in rows.slices() if keep else ():
        for name, key in keys.items():
            try:
                ids[name] += [row[key] for row in values]
            except KeyError:
                ids[name] += [
                    row[list(row)[kept_position(name, list(row), "in every row")]] for row in values
                ]
    return ids


def kept_position(kept: str, names: Sequence[str], place: str = "a column of the input") -> int:
    if kept in names:
        return names.index(kept)
    keys = list(map(name_key, names))
    if name_key(kept) not in keys:
        raise Invalid(f"keep names {kept!r}, which is not {place}.", field="keep")
    return keys.index(name_key(kept))


def decode_exact_rows(body: bytes | Path, names: tuple[str, ...]) -> list[tuple[Any, ...]] | None:
    """The usual body, `{"rows": [...]}` with just these fields, with no dict made for a row. Else None.

    It reads 1,000 rows of 28 numbers in 1.3 ms, where the general reader takes 6.
    """
    if isinstance(body, Path) or len(body) > _EXACT_BYTES or len(names) > _EXACT_FIELDS:
        return None
    decoder = _exact_decoder(names)
    try:
        return list(map(msgspec.structs.astuple, decoder.decode(body).rows)) if decoder else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


@lru_cache(maxsize=256)
def _exact_decoder(names: tuple[str, ...]) -> msgspec.json.Decoder[Any] | None:
    keys = {f"field_{position}": name for position, name in enumerate(names)}
    fields = [(field, float | int | str | bool | None) for field in keys]
    try:
        row = msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True, gc=False)
    except ValueError:
        return None  # msgspec takes no name that JSON would escape.
    rows = GenericAlias(list, row)
    return msgspec.json.Decoder(msgspec.defstruct("Body", [("rows", rows)], forbid_unknown_fields=True))
