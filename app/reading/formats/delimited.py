"""CSV and its relatives. The first lines give the dialect; Arrow parses the rest."""

import codecs
import re
from mmap import mmap

import numpy as np

from app.reading.formats.content import read_all, view
from app.reading.formats.dialect import LONGEST_ROW, find_dialect, first_lines, read_head, row_too_long
from app.reading.formats.grid import HEAD_ROWS, Body, Grid, Row
from app.reading.formats.records import Span, read_records
from app.reading.formats.text import Text
from app.reading.limits import Limits
from app.reading.options import ReadOptions
from app.reading.values import is_word
from ensembles.arrays import Flags, Offsets
from ensembles.errors import InputError

_SURVEY_BYTES = 2**18
_QUOTED = re.compile(r'"(?:[^"]|"")*+"?')
_R_CONSTANTS = {"TRUE", "FALSE", "Inf", "-Inf"}


def read_delimited(text: Text, limits: Limits, options: ReadOptions) -> Grid:
    content, data = text.utf8, view(text.utf8)
    start = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    n_head = HEAD_ROWS + (options.header_row or 0)
    lines = first_lines(data, start, n_head)
    _check_is_text(lines)
    dialect = find_dialect(lines[max(0, (options.header_row or 0) - 1) :] or lines, options.separator)
    if dialect.padded:
        content = dialect.without_padding(data[start:])
        start, lines = 0, first_lines(content, 0, n_head)
    head = read_head(lines, start, dialect)
    if not any(map(any, head.rows)):
        raise InputError(f"The file has no values in its first {len(lines)} lines.", field="file")
    width = max(map(len, head.rows))
    limits.check_shape(0, width)

    def read_body(first_row: int, header: Row) -> Body:
        data, offset, first_line = view(content), head.offsets[first_row], head.lines[first_row]
        n_lines, has_quotes = _survey(data, offset)
        # Empty lines and line ends within quotes are no rows, so the exact count comes after parsing.
        limits.check_shape(n_lines // 2, len(header))
        as_r_writes = _quotes_all_text(lines, dialect.separator) and data.find(b"NA", offset) >= 0
        null_text = "NA" if as_r_writes else ""
        span = Span(content, offset, len(data), first_line, len(header), dialect, has_quotes, null_text)
        del data  # Mapped, the file would count as memory beside its table.
        return read_records(span)

    def are_records(numbers: Offsets) -> Flags:
        """A line of bare separators is how a row of blanks is written."""
        texts = read_all(content).splitlines()
        return np.array([width == 1 or bool(texts[number - 1].strip(b" ")) for number in numbers])

    return Grid(
        "csv",
        head.rows,
        head.lines[:-1],
        read_body,
        are_records,
        dialect.separator,
        text.encoding,
        text.undecodable_lines,
    )


def _quotes_all_text(lines: list[str], separator: str) -> bool:
    """R writes so, and then means a label by "NA" and a blank by NA with no quotes."""
    if not lines[0].startswith('"'):
        return False
    bare = _QUOTED.sub("", "".join(lines)).replace(separator, "\n").splitlines()
    return not any(is_word(cell.strip()) for cell in set(bare) - _R_CONSTANTS)


def _check_is_text(lines: list[str]) -> None:
    text = "".join(lines)
    if not text.strip(",;| \t\r\n"):
        raise InputError("The file is empty, or starts with nothing but empty lines.", field="file")
    if "\0" in lines[0].rstrip("\0\r\n"):
        raise InputError(
            "The file's first line holds NUL characters, so it is not a table in text. If it is UTF-16 with "
            "no byte order mark, pass encoding=utf-16-le.",
            field="encoding",
        )
    if max(map(len, lines)) >= LONGEST_ROW // 2:
        raise row_too_long()


def _survey(data: bytes | mmap, start: int) -> tuple[int, bool]:
    """About how many lines there are, and whether any has a quote. Each block is fetched from memory once."""
    values = np.frombuffer(data, np.uint8)
    n_ends, has_quotes = {b"\n": 0, b"\r": 0}, False
    for at in range(start, len(data), _SURVEY_BYTES):
        stop = at + _SURVEY_BYTES
        has_quotes = has_quotes or data.find(b'"', at, stop) >= 0
        for end in n_ends:
            if data.find(end, at, stop) >= 0:
                # Unlike `bytes.count`, this lets other threads run.
                n_ends[end] += int(np.count_nonzero(values[at:stop] == ord(end)))
    return max(n_ends.values()), has_quotes
