"""Which reader a file needs, told from its first bytes: names and media types are too often wrong."""

import codecs
import re

from app.reading.formats.archives import XLS_START, ZIP_START, unpack
from app.reading.formats.columnar import read_arrow, read_parquet
from app.reading.formats.content import Content, first_bytes, read_all
from app.reading.formats.delimited import read_delimited
from app.reading.formats.excel import read_excel
from app.reading.formats.grid import Grid
from app.reading.formats.json_tables import JsonRows, read_json
from app.reading.formats.raw_table import RawTable
from app.reading.formats.statistical import SAS_STARTS, STATA_START, read_sas, read_stata
from app.reading.formats.text import decode_text, undecodable_error
from app.reading.limits import Limits
from app.reading.options import ReadOptions, is_encoding
from ensembles.errors import InputError

_START_BYTES = 2**16
# A bracket alone is not enough: [id],[name] is a header.
# Comments and code fences are not JSON, but its parser names their line, where CSV's would take them in.
_JSON_START = re.compile(rb'\s*+((#|//|```)[^\r\n]*+\s*+)*(\{\s*["}]|\[\s*([\[\]{"]|-?\d+[,.]))')
_OTHER_FORMATS = {
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "packed with bzip2": rb"BZh\d1AY",
    "packed with xz": rb"\xfd7zXZ",
    "packed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb"(?s:.{257})ustar[\0 ]",
    "an SQLite database": rb"SQLite format",
    "XML or HTML": rb"\s*<(?i:\?xml|!doctype|html|table)",
    "an SPSS file": rb"\$FL[23]@\(#\)|(?s:.{0,200})SPSS PORT FILE",
    "an R data file": rb"RD[ABX][23]\n|X\n\0\0\0",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\0-\x08\n\x11]\W",
    "a SAS transport file of version 8": rb"HEADER RECORD\*{7}LIBV8",
    "in Weka's ARFF format": rb"(?:\s*+%[^\r\n]*+)*+\s*+(?i:@relation)\s",
    # A label, and then pairs whose first index has no leading zero, unlike most times of day.
    "in LIBSVM's format": rb"(?:\s*+#[^\r\n]*+)*+\s*+[-+]?\d[\d.,eE+-]*+(?: qid:\d+)?"
    rb"(?:[ \t]+(?:0|[1-9]\d*):[-+.\deE]++)++[ \t]*+(?:[\r\n#]|\Z)",
}
_OTHER_STARTS = {name: re.compile(start) for name, start in _OTHER_FORMATS.items()}


def open_table(
    content: Content, limits: Limits, options: ReadOptions, charset: str | None = None
) -> RawTable | Grid | JsonRows:
    """`charset` is the encoding that the request declared, which counts only for text."""
    content = unpack(content, limits)
    start = first_bytes(content, _START_BYTES)
    is_declared = options.encoding or (charset and charset.lower() != "utf-8")
    if (
        isinstance(content, bytes)
        and _JSON_START.match(start[:1024])
        and content.isascii()
        and not is_declared
    ):
        # The steps below would change nothing. Without them, one row is read in 24 µs instead of 180.
        return read_json(content, limits)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(content, limits)
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        return read_arrow(content, limits)
    if start.startswith((ZIP_START, XLS_START)):
        return read_excel(content, limits, options)
    if STATA_START.match(start):
        return read_stata(content, limits)
    if start.startswith(SAS_STARTS):
        return read_sas(content, limits, options.encoding)
    refuse_other_formats(start)

    text = decode_text(content, options.encoding or (charset if charset and is_encoding(charset) else None))
    if not _JSON_START.match(first_bytes(text.utf8, 1024).removeprefix(codecs.BOM_UTF8)):
        return read_delimited(text, limits, options)
    if text.undecodable_lines:
        raise undecodable_error(text.undecodable_lines, text.encoding, can_skip=False)
    opened = read_json(read_all(text.utf8).removeprefix(codecs.BOM_UTF8), limits)
    opened.encoding = text.encoding
    return opened


def refuse_other_formats(start: bytes) -> None:
    """Name a format that no reader takes, from a file's first bytes."""
    for name, pattern in _OTHER_STARTS.items():
        if pattern.match(start.removeprefix(codecs.BOM_UTF8)):
            raise InputError(
                f"The file is {name}, which cannot be read. Save the table as CSV, Parquet or Excel, "
                "and send it plain or packed with gzip or zip.",
                field="file",
            )
