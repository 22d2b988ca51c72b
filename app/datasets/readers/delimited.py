"""CSV and its relatives. The first lines give the dialect and the header; Arrow parses the rest."""

import codecs
import csv
import io
from collections.abc import Sequence, Set
from functools import partial
from mmap import mmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from app.datasets.readers.cells import Cells
from app.datasets.readers.decimals import MOST_LEVELS, are_finite, are_plain_decimals
from app.datasets.readers.dialect import (
    LONGEST_ROW,
    Dialect,
    Head,
    find_dialect,
    first_lines,
    read_head,
    usual_width,
)
from app.datasets.readers.grid import Grid, Stray, malformed_error, tidy
from app.datasets.readers.header import HEAD_ROWS, Layout, Row, find_layout, is_value
from app.datasets.readers.limits import Limits
from app.datasets.readers.memory import TEXT_POOL
from app.datasets.readers.options import ReadOptions
from app.datasets.readers.sources import Source, content, first_bytes, open_source, view
from ensembles.arrays import Flags, Offsets
from ensembles.errors import InputError

_MOST_STRAYS = 100_000
_LINE_END = r"\r\n|\r|\n"


class _Body(NamedTuple):
    """Where the rows of data start, and how to split them."""

    source: Source
    offset: int
    first_line: int
    width: int
    dialect: Dialect
    has_quotes: bool


def read_delimited(source: Source, limits: Limits, options: ReadOptions, expected: Sequence[str]) -> Cells:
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
    # Empty lines and line ends within quotes are no rows, so the exact count comes after parsing.
    returns, newlines, quotes = _count(data, offset, b'\r\n"')
    limits.check_shape(max(returns, newlines) // 2, len(header))
    body = _Body(source, offset, head.lines[layout.first_data], len(header), dialect, quotes > 0)
    is_large = len(data) - offset > 2 * LONGEST_ROW
    del data
    decimals = _decimal_columns(body, header) if is_large and not options.needs_text else set()
    table, row_lines, strays = _parse(body, decimals)
    grid = Grid(head.rows, head.lines, layout, header, table, row_lines, strays)
    cells = tidy(grid, "csv", options, partial(_are_records, body) if expected else None)
    cells.separator = dialect.separator
    return cells


def _are_records(body: _Body, lines: Offsets) -> Flags:
    """A line of bare separators is how a row of nulls is written. To predict, it must keep its place."""
    texts = content(body.source)[body.offset :].splitlines()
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
        raise _row_too_long()


def _row_too_long() -> InputError:
    return InputError(
        f"A row is longer than {LONGEST_ROW // 2**21} MiB. Look for a quote that is never closed.",
        field="file",
    )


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


def _count(data: bytes | mmap, offset: int, wanted: bytes) -> list[int]:
    """How often each byte occurs. Unlike `bytes.count`, this lets other threads run."""
    values = np.frombuffer(data, np.uint8)[offset:]
    counts = np.zeros(len(wanted), np.int64)
    for start in range(0, len(values), 2**20):
        counts += [np.count_nonzero(values[start : start + 2**20] == byte) for byte in wanted]
    return list(map(int, counts))


def _decimal_columns(body: _Body, header: Row) -> set[int]:
    start = first_bytes(body.source, body.offset + LONGEST_ROW // 2)
    try:
        first_rows = _read(body._replace(source=start[: max(start.rfind(b"\n"), start.rfind(b"\r"))]), None)
    except pa.ArrowInvalid:
        return set()
    # Lines that are no data are told by their first and last cells, or by their likeness to the header.
    inner = range(1, body.width - 1) if first_rows.num_rows > MOST_LEVELS else ()
    return {at for at in inner if not is_value(header[at]) and are_plain_decimals(first_rows.column(at))}


def _parse(body: _Body, decimals: Set[int]) -> tuple[pa.Table, Offsets, list[Stray]]:
    invalid: list[arrow_csv.InvalidRow] = []
    try:
        table = _read(body, None, decimals)
    except pa.ArrowInvalid:
        table = None
    if table is None or not all(are_finite(table.column(at)) for at in decimals):
        del table
        try:
            table = _read(body, invalid)
        except pa.ArrowInvalid:
            if len(invalid) < _MOST_STRAYS:
                raise _row_too_long() from None
            strays = [_stray(row, body.first_line + row.number - 1, body.dialect) for row in invalid]
            raise malformed_error(strays, body.width) from None

    # A record takes one line, and one more for each line end within its quotes.
    heights = np.ones(table.num_rows + len(invalid), np.int64)
    is_valid = np.ones(len(heights), np.bool_)
    suspect = False
    for row in invalid:
        is_valid[row.number - 1] = False
        heights[row.number - 1] = max(1, len(row.text.encode().splitlines()))
        suspect |= heights[row.number - 1] > 1
    for column in filter(_has_line_ends, table.columns if body.has_quotes else ()):
        breaks = pc.count_substring_regex(column, _LINE_END).fill_null(0).to_numpy()
        heights[is_valid] += breaks
        separators = pc.count_substring(column, body.dialect.separator).fill_null(0).to_numpy()
        suspect |= bool(((breaks > 0) & (separators >= body.width - 1)).any())
    if suspect:
        _check_quotes(body)
    lines = body.first_line + np.cumsum(heights) - heights
    return table, lines[is_valid], [_stray(row, int(lines[row.number - 1]), body.dialect) for row in invalid]


def _read(
    body: _Body, invalid: list[arrow_csv.InvalidRow] | None, decimals: Set[int] = frozenset()
) -> pa.Table:
    """Arrow numbers its invalid rows only on one thread, so they are collected in a second attempt."""

    def collect(row: arrow_csv.InvalidRow) -> str:
        assert invalid is not None
        invalid.append(row)
        return "skip" if len(invalid) < _MOST_STRAYS else "error"

    schema = pa.schema(
        [(str(at), pa.float64() if at in decimals else pa.string()) for at in range(body.width)]
    )
    with open_source(body.source) as file:
        if body.offset >= file.size():
            return schema.empty_table()
        file.seek(body.offset)
        return arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(
                column_names=schema.names,
                use_threads=invalid is None and file.size() > LONGEST_ROW,
                block_size=max(LONGEST_ROW, body.width * 4096),
            ),
            arrow_csv.ParseOptions(
                delimiter=body.dialect.separator,
                escape_char=body.dialect.escape or False,
                newlines_in_values=body.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if invalid is None else collect,
            ),
            arrow_csv.ConvertOptions(
                column_types=schema, check_utf8=False, null_values=[""], strings_can_be_null=True
            ),
            memory_pool=TEXT_POOL,
        )


def _stray(row: arrow_csv.InvalidRow, line: int, dialect: Dialect) -> Stray:
    # \x1a is the end-of-file mark that DOS programs write.
    is_empty = not row.text.strip(dialect.separator + ' \t"\0\x1a')
    return Stray(line, 0 if is_empty else row.actual_columns, row.text.strip()[:100])


def _has_line_ends(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks if chunk.type == pa.string())
    return any(b"\n" in text or b"\r" in text for text in texts)


def _check_quotes(body: _Body) -> None:
    """Arrow lets a stray quote swallow the lines after it as one cell. A strict parser does not."""
    with open_source(body.source) as file:
        file.seek(body.offset)
        reader = body.dialect.reader(io.TextIOWrapper(file, encoding="utf-8", newline=""), strict=True)
        while True:
            line = reader.line_num
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > line + 1:
                    raise InputError(
                        f"Line {body.first_line + line} opens a quote that is not closed, so the lines after "
                        'it would be read as one cell. Close it, and write a quote inside a cell as "".',
                        field="file",
                    ) from None
