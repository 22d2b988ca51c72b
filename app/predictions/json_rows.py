"""Rows in a JSON body.

A large body is first only cut into rows, and those are decoded a slice at a time. A decoder holds the GIL, so
decoding it in one call would stall the event loop even from a thread.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import GenericAlias
from typing import Any, TypeVar

import msgspec
import numpy as np

from app.errors import Invalid, TooLarge
from app.reading.readers import check_json_depth
from app.settings import Settings
from ensembles.schema import Encoded, Findings, Schema

Decoded = TypeVar("Decoded")

_SLICE_VALUES = 50_000
_EXACT_BYTES = 2**21
# msgspec finds a field that is out of order by a linear search.
_EXACT_FIELDS = 1000
_SEND_LESS = "Send fewer rows, or upload them as a dataset and score that."
_ANY = msgspec.json.Decoder(list)
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')


class NotJson(Invalid):
    """The bytes are not one JSON document of the expected form."""


def decode(body: bytes, decoder: msgspec.json.Decoder[Decoded], settings: Settings) -> Decoded:
    """A bare NaN, which Python's own encoder writes for a blank, is read as null."""
    most = settings.max_request_values
    if len(body) > most and body.count(b",") > most:
        raise TooLarge(
            f"The request has more than {most:,} values (TREESERVE_MAX_REQUEST_VALUES). {_SEND_LESS}"
        )
    check_json_depth(body, settings.max_json_depth)
    try:
        try:
            return decoder.decode(body)
        except msgspec.DecodeError:
            if b"NaN" not in body:
                raise
            return decoder.decode(_STRING_OR_NAN.sub(lambda match: match[1] or b"null", body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NotJson(f"The body cannot be read: {str(error)[:200]}.") from None


def decode_exact_rows(body: bytes, names: tuple[str, ...]) -> list[tuple[Any, ...]] | None:
    """The usual body, `{"rows": [...]}` with just these fields, with no dict made for a row. Else None."""
    decoder = _exact_decoder(names) if len(body) <= _EXACT_BYTES and len(names) <= _EXACT_FIELDS else None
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


def check_size(n_rows: int, width: int, settings: Settings) -> None:
    """`width` is the values in a row of the matrix or of the reply."""
    most = min(settings.max_request_rows, settings.max_request_values // width)
    if n_rows > most:
        setting = "ROWS" if most == settings.max_request_rows else "VALUES"
        raise TooLarge(
            f"The request has {n_rows:,} rows, and this model takes {most:,} at most in one "
            f"(TREESERVE_MAX_REQUEST_{setting}). {_SEND_LESS}"
        )


def encode_json_rows(
    schema: Schema,
    rows: Sequence[msgspec.Raw],
    names: Sequence[str] | None,
    findings: Findings,
) -> Encoded:
    """Objects; or, with `names`, arrays of values."""

    def encode(values: list[Any]) -> Encoded:
        if names is None:
            return schema.encode_records(values, findings)
        return schema.encode_rows(names, values, findings)

    if len(rows) * len(schema.names) <= _SLICE_VALUES:
        return encode(_decode_rows(rows))
    matrix = np.empty((len(rows), len(schema.feature_names)))
    for values in slices(rows, len(schema.names)):
        start = findings.n_rows
        matrix[start : start + len(values)] = encode(values).matrix
    return Encoded(matrix, findings.warnings())


def slices(rows: Sequence[msgspec.Raw], width: int) -> Iterator[list[Any]]:
    step = max(1, _SLICE_VALUES // width)
    for start in range(0, len(rows), step):
        yield _decode_rows(rows[start : start + step])


def _decode_rows(rows: Sequence[msgspec.Raw]) -> list[Any]:
    try:
        return _ANY.decode(b"[%s]" % b",".join(rows))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Invalid(f"The rows cannot be read: {error}.") from None
