"""Which reader a file needs, told from its first bytes: names and media types are too often wrong."""

import codecs
import re
from collections.abc import Sequence

from app.reading.readers.cells import Cells
from app.reading.readers.columnar import read_arrow, read_parquet
from app.reading.readers.delimited import read_delimited
from app.reading.readers.excel import read_excel
from app.reading.readers.json_tables import read_json
from app.reading.readers.limits import Limits
from app.reading.readers.options import ReadOptions
from app.reading.readers.sources import Source, as_utf8, first_bytes, gunzip
from ensembles.errors import InputError

_OPTIONS_BY_FORMAT = {
    "csv": {"separator", "encoding", "header_row", "skip_lines", "skip_malformed"},
    "excel": {"sheet", "header_row", "skip_lines"},
    "json": {"encoding"},
    "jsonl": {"encoding"},
}
# A bracket alone is not enough: [id],[name] is a header.
# Comments and code fences are not JSON, but its parser names their line, where CSV's would take them in.
_JSON_START = re.compile(rb'\s*+((#|//|```)[^\r\n]*+\s*+)*(\{\s*["}]|\[\s*([\[\]{"]|-?\d+[,.]))')
_OTHER_FORMATS = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|SQLite format|\s*<(\?xml|!doctype|html)",
    re.IGNORECASE,
)


def read_cells(
    source: Source,
    *,
    limits: Limits,
    options: ReadOptions | None = None,
    expected: Sequence[str] = (),
) -> Cells:
    """`expected` are the column names that a model knows; the line that holds them is the header."""
    options = options or ReadOptions()
    if first_bytes(source, 2) == b"\x1f\x8b":
        source = gunzip(source, limits)
    cells = _read(source, limits, options, expected)
    limits.check_shape(*cells.table.shape)
    for name in ReadOptions.model_fields.keys() - _OPTIONS_BY_FORMAT.get(cells.format, set()):
        if getattr(options, name) != ReadOptions.model_fields[name].default:
            raise InputError(f"The `{name}` option does not apply to this {cells.format} file.", field=name)
    return cells


def _read(
    source: Source,
    limits: Limits,
    options: ReadOptions,
    expected: Sequence[str],
) -> Cells:
    start = first_bytes(source, 64)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(source, limits)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return read_arrow(source, limits)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_excel(source, limits, options, expected)
    if _OTHER_FORMATS.match(start):
        raise InputError(
            "The file is in a format that cannot be read. Send CSV, Excel, Parquet, Arrow, JSON or "
            "JSON Lines, plain or packed with gzip.",
            field="file",
        )
    text, encoding = as_utf8(source, options.encoding)
    if _JSON_START.match(first_bytes(text, 1024).removeprefix(codecs.BOM_UTF8)):
        cells = read_json(text, limits)
    else:
        cells = read_delimited(text, limits, options, expected)
    cells.encoding = encoding
    return cells
