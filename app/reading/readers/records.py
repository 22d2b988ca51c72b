"""The rows under a text file's header, split into cells by Arrow, with the line on which each starts."""

import csv
import io
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from app.reading.readers.dialect import LONGEST_ROW, Dialect, row_too_long
from app.reading.readers.grid import Stray, malformed_error
from app.reading.readers.sources import Source, open_source
from ensembles.arrays import Offsets
from ensembles.errors import InputError

_MOST_STRAYS = 100_000
_LINE_END = r"\r\n|\r|\n"


class Body(NamedTuple):
    """Where the rows of data lie, and how to split them."""

    source: Source
    start: int
    end: int
    first_line: int
    width: int
    dialect: Dialect
    has_quotes: bool


class Records(NamedTuple):
    table: pa.Table
    lines: Offsets
    strays: list[Stray]


def read_records(body: Body) -> Records:
    invalid: list[arrow_csv.InvalidRow] = []
    try:
        table = _read(body, None, use_threads=body.end - body.start > LONGEST_ROW)
    except pa.ArrowInvalid:
        try:
            table = _read(body, invalid, use_threads=False)
        except pa.ArrowInvalid:
            if len(invalid) < _MOST_STRAYS:
                raise row_too_long() from None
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
    lines = body.first_line + np.cumsum(heights) - heights
    strays = [_stray(row, int(lines[row.number - 1]), body.dialect) for row in invalid]
    if suspect:
        _check_quotes(body)
    return Records(table, lines[is_valid], strays)


def _read(body: Body, invalid: list[arrow_csv.InvalidRow] | None, use_threads: bool) -> pa.Table:
    """Arrow numbers its invalid rows only on one thread, so they are collected in a second attempt."""

    def collect(row: arrow_csv.InvalidRow) -> str:
        assert invalid is not None
        invalid.append(row)
        return "skip" if len(invalid) < _MOST_STRAYS else "error"

    schema = pa.schema([(str(at), pa.string()) for at in range(body.width)])
    if body.start >= body.end:
        return schema.empty_table()
    with open_source(body.source) as file:
        return arrow_csv.read_csv(
            file.get_stream(body.start, body.end - body.start),
            arrow_csv.ReadOptions(
                column_names=schema.names,
                use_threads=use_threads,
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
        )


def _stray(row: arrow_csv.InvalidRow, line: int, dialect: Dialect) -> Stray:
    # \x1a is the end-of-file mark that DOS programs write.
    is_empty = not row.text.strip(dialect.separator + ' \t"\0\x1a')
    return Stray(line, 0 if is_empty else row.actual_columns, row.text.strip()[:100])


def _has_line_ends(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _check_quotes(body: Body) -> None:
    """Arrow lets a stray quote swallow the lines after it as one cell. A strict parser does not."""
    with open_source(body.source) as file:
        file.seek(body.start)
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
