"""A result as JSON, CSV or Arrow, whichever the caller accepts."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import mimeparse
import msgspec
import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray
from starlette.responses import Response

from app.errors import NotAcceptable
from app.predictions.csv_writer import as_text, write_csv
from app.predictions.results import Answers, Columns, result_table
from ensembles.schema import to_values

JSON = "application/json"
CSV = "text/csv"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"

_MEDIA_TYPES = (JSON, CSV, ARROW_STREAM, ARROW_FILE)
# Proxies commonly refuse a reply whose headers pass 4 KB.
_WARNINGS_HEADER_BYTES = 3000
_SLICE_VALUES = 50_000


class Reply(NamedTuple):
    body: bytes
    headers: list[tuple[bytes, bytes]]

    def as_response(self) -> Response:
        return Response(self.body, headers={name.decode(): value.decode() for name, value in self.headers})


@lru_cache(maxsize=64)
def negotiate(accept: str) -> str:
    """The media type that an Accept header likes best. A named type outranks a wildcard."""
    ranges = ",".join(entry for entry in accept.lower().split(",") if entry.partition(";")[0].count("/") == 1)
    best: str = mimeparse.best_match(_MEDIA_TYPES[::-1], ranges or "*/*")  # Among equals it takes the last.
    if not best:
        raise NotAcceptable(f"The reply comes as {', '.join(_MEDIA_TYPES)}. Accept one.", field="Accept")
    return best


def to_json(document: Any, n_values: int = 0) -> bytes:
    """`n_values` is about how many values the document's arrays hold.

    orjson holds the GIL, and would stall every other request for a second over the largest reply. Large
    arrays are therefore written a slice at a time.
    """
    if n_values <= _SLICE_VALUES:
        return orjson.dumps(document, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    sink = io.BytesIO()
    _write_in_slices(document, sink)
    return sink.getvalue()


def _write_in_slices(value: Any, sink: io.BytesIO) -> None:
    """Every item is followed by a comma, and the last comma is then overwritten by the closing bracket."""
    if isinstance(value, dict) and value:
        sink.write(b"{")
        for key, item in value.items():
            sink.write(to_json(key) + b":")
            _write_in_slices(item, sink)
            sink.write(b",")
        closing = b"}"
    elif isinstance(value, list) and value:
        sink.write(b"[")
        for item in value:
            _write_in_slices(item, sink)
            sink.write(b",")
        closing = b"]"
    elif isinstance(value, np.ndarray) and value.size > _SLICE_VALUES:
        sink.write(b"[")
        n_rows = max(1, _SLICE_VALUES * len(value) // value.size)
        for start in range(0, len(value), n_rows):
            sink.write(to_json(value[start : start + n_rows])[1:-1] + b",")
        closing = b"]"
    else:
        sink.write(to_json(value))
        return
    sink.seek(-1, io.SEEK_CUR)
    sink.write(closing)


def _plain(array: NDArray[Any]) -> Any:
    """For the arrays that orjson does not write itself: of text, or strided."""
    return array.tolist() if array.dtype == object else np.ascontiguousarray(array)


def render(media_type: str, ref: str, result: Answers, ids: Mapping[str, Any], warnings: list[str]) -> Reply:
    if media_type == JSON:
        return Reply(_json(ref, result, ids, warnings), [(b"content-type", b"application/json")])
    return render_table(media_type, ref, result_table(result, arrow_ids(ids)), warnings)


def render_table(media_type: str, ref: str, table: pa.Table, warnings: list[str]) -> Reply:
    """As CSV or Arrow."""
    headers = [(b"content-type", b"text/csv; charset=utf-8" if media_type == CSV else media_type.encode())]
    sink = io.BytesIO()
    if media_type == CSV:
        write_csv(table, sink)
    else:
        table = table.replace_schema_metadata({"model": ref, "warnings": json.dumps(warnings)})
        new_writer = pa.ipc.new_stream if media_type == ARROW_STREAM else pa.ipc.new_file
        with new_writer(sink, table.schema) as writer:
            writer.write_table(table.unify_dictionaries())
    headers += [(b"treeserve-model", ref.encode()), (b"treeserve-warnings", warnings_header(warnings))]
    return Reply(sink.getvalue(), headers)


def _json(ref: str, result: Answers, ids: Mapping[str, Any], warnings: list[str]) -> bytes:
    document: dict[str, Any] = {"model": ref, "predictions": result.predictions}
    if result.classes is not None:
        document["classes"], document["probabilities"] = result.classes, result.probabilities
    if result.lower is not None:
        document["lower"], document["upper"] = result.lower, result.upper
    if ids:
        document["ids"] = json_ids(ids)
    document["warnings"] = warnings
    return to_json(document, result.answers.size)


def json_ids(ids: Mapping[str, Any]) -> orjson.Fragment:
    lists = {name: values if isinstance(values, list) else to_values(values) for name, values in ids.items()}
    # msgspec also writes whole numbers of any size, decimals and bytes.
    return orjson.Fragment(msgspec.json.encode(lists, enc_hook=str))


def arrow_ids(ids: Mapping[str, Any]) -> Columns:
    return {name: _as_arrow(values) for name, values in ids.items()}


def _as_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    if not isinstance(values, list):
        return values
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return as_text(values)


def warnings_header(warnings: list[str]) -> bytes:
    """The warnings as a JSON list in ASCII, each cut short if together they are too long for a header."""
    longest = _WARNINGS_HEADER_BYTES
    while True:
        header = json.dumps([text if len(text) <= longest else f"{text[:longest]}..." for text in warnings])
        if len(header) <= _WARNINGS_HEADER_BYTES or not longest:
            return header.encode()
        longest //= 2
