"""CSV and its relatives. The first lines give the dialect and the header; Arrow parses the rest."""

import codecs
from collections.abc import Sequence
from functools import partial
from mmap import mmap

import numpy as np

from app.reading.readers.cells import Cells
from app.reading.readers.dialect import (
    LONGEST_ROW,
    Head,
    find_dialect,
    first_lines,
    read_head,
    row_too_long,
    usual_width,
)
from app.reading.readers.grid import Grid, tidy
from app.reading.readers.header import HEAD_ROWS, Layout, Row, find_layout
from app.reading.readers.limits import Limits
from app.reading.readers.options import ReadOptions
from app.reading.readers.records import Body, read_records
from app.reading.readers.sources import Source, content, view
from ensembles.arrays import Flags, Offsets
from ensembles.errors import InputError

_SURVEY_BYTES = 2**18


def read_delimited(
    source: Source,
    limits: Limits,
    options: ReadOptions,
    expected: Sequence[str],
) -> Cells:
    """`source` is UTF-8."""
    data = view(source)
    start = len(codecs.BOM_UTF8) * (data[:3] == codecs.BOM_UTF8)
    n_head = HEAD_ROWS + (options.header_row or 0)
    lines = first_lines(data, start, n_head)
    _check_is_text(lines)
    dialect = find_dialect(lines[max(0, (options.header_row or 0) - 1) :] or lines, options.separator)
    if dialect.padded:
        source = data = dialect.without_padding(data[start:])
        start, lines = 0, first_lines(data, 0, n_head)
    head = read_head(lines, start, dialect)
    if not any(map(any, head.rows)):
        raise InputError(f"The file has no values in its first {len(lines)} lines.", field="file")
    limits.check_shape(0, max(map(len, head.rows)))
    asked = set(options.skip_lines)
    studied = [[] if line in asked else row for line, row in zip(head.lines, head.rows, strict=False)]
    layout = find_layout(
        studied if any(map(any, studied)) else head.rows, head.lines[:-1], options.header_row, expected
    )
    header = _fit_header(head, layout)
    offset = head.offsets[layout.first_data]
    n_lines, has_quotes = _survey(data, offset)
    # Empty lines and line ends within quotes are no rows, so the exact count comes after parsing.
    limits.check_shape(n_lines // 2, len(header))
    body = Body(source, offset, len(data), head.lines[layout.first_data], len(header), dialect, has_quotes)
    del data
    records = read_records(body)
    grid = Grid(head.rows, head.lines, layout, header, records.table, records.lines, records.strays)
    cells = tidy(grid, "csv", options, partial(_are_records, body) if expected else None)
    cells.separator = dialect.separator
    return cells


def _are_records(body: Body, lines: Offsets) -> Flags:
    """A line of bare separators is how a row of nulls is written. To predict, it must keep its place."""
    texts = content(body.source)[body.start :].splitlines()
    return np.array([body.width == 1 or bool(texts[line - body.first_line].strip(b" ")) for line in lines])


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


def _fit_header(head: Head, layout: Layout) -> Row:
    """One name for each field of the data; blank where there is none."""
    rows = [row for row in head.rows[layout.first_data :] if any(row)]
    width = usual_width(rows)
    if layout.header is None:
        return [""] * max(width, 1)
    header = head.rows[layout.header]
    regular = [row for row in rows if len(row) == width]
    if width > len(header) and not any(any(row[len(header) :]) for row in regular):
        return header + [""] * (width - len(header))
    if 0 < width < len(header) and not any(header[width:]):
        return header[:width]
    # R's write.table gives its row numbers no name and no separator in the header.
    if width == len(header) + 1 > 2 and all(row[0] == str(number) for number, row in enumerate(rows, 1)):
        return ["", *header] if len(rows) > 2 else header
    return header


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
