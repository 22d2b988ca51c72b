"""The rows under a text file's header, split into cells by Arrow, with the line on which each starts."""

import csv
import io
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from app.reading.formats.content import Content, open_content
from app.reading.formats.dialect import LONGEST_ROW, Dialect, row_too_long
from app.reading.formats.grid import Body, MalformedLine, malformed_error
from ensembles.errors import InputError

# Larger blocks leave holes in the heap: at 4 MiB, reading takes a third more memory.
_BLOCK = 2**20
_MOST_MALFORMED = 100_000
_LINE_END = r"\r\n|\r|\n"


class Span(NamedTuple):
    """Where the rows of data lie, and how to split them. `null_text`, with no quotes, is read as null."""

    content: Content
    start: int
    end: int
    first_line: int
    width: int
    dialect: Dialect
    has_quotes: bool
    null_text: str


def read_records(span: Span) -> Body:
    invalid: list[arrow_csv.InvalidRow] = []
    is_large = span.end - span.start > LONGEST_ROW
    if is_large:
        pa.default_memory_pool().release_unused()  # such as the copy in which the encoding was found
    try:
        table = _read(span, None, use_threads=is_large)
    except pa.ArrowInvalid:
        try:
            table = _read(span, invalid, use_threads=False)
        except pa.ArrowInvalid:
            if len(invalid) < _MOST_MALFORMED:
                raise row_too_long() from None
            malformed = [_malformed(row, span.first_line + row.number - 1, span.dialect) for row in invalid]
            raise malformed_error(malformed, span.width) from None

    # A record takes one line, and one more for each line end within its quotes.
    heights = np.ones(table.num_rows + len(invalid), np.int64)
    is_valid = np.ones(len(heights), np.bool_)
    suspect = False
    for row in invalid:
        is_valid[row.number - 1] = False
        heights[row.number - 1] = max(1, len(row.text.encode().splitlines()))
        suspect |= heights[row.number - 1] > 1
    for column in filter(_has_line_ends, table.columns if span.has_quotes else ()):
        breaks = pc.count_substring_regex(column, _LINE_END).fill_null(0).to_numpy()
        heights[is_valid] += breaks
        separators = pc.count_substring(column, span.dialect.separator).fill_null(0).to_numpy()
        suspect |= bool(((breaks > 0) & (separators >= span.width - 1)).any())
    lines = span.first_line + np.cumsum(heights) - heights
    malformed = [_malformed(row, int(lines[row.number - 1]), span.dialect) for row in invalid]
    if suspect:
        _check_quotes(span)
    return Body(table, lines[is_valid], malformed, span.null_text)


def _read(span: Span, invalid: list[arrow_csv.InvalidRow] | None, use_threads: bool) -> pa.Table:
    """Arrow numbers its invalid rows only on one thread, so they are collected in a second attempt.

    That attempt also has blocks large enough for the longest row.
    """

    def collect(row: arrow_csv.InvalidRow) -> str:
        assert invalid is not None
        invalid.append(row)
        return "skip" if len(invalid) < _MOST_MALFORMED else "error"

    schema = pa.schema([(str(at), pa.string()) for at in range(span.width)])
    if span.start >= span.end:
        return schema.empty_table()
    with open_content(span.content) as file:
        return arrow_csv.read_csv(
            file.get_stream(span.start, span.end - span.start),
            arrow_csv.ReadOptions(
                column_names=schema.names,
                use_threads=use_threads,
                block_size=max(_BLOCK if invalid is None else LONGEST_ROW, span.width * 4096),
            ),
            arrow_csv.ParseOptions(
                delimiter=span.dialect.separator,
                escape_char=span.dialect.escape or False,
                newlines_in_values=span.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if invalid is None else collect,
            ),
            arrow_csv.ConvertOptions(
                column_types=schema,
                check_utf8=False,
                null_values=[span.null_text],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not span.null_text,
            ),
        )


def _malformed(row: arrow_csv.InvalidRow, line: int, dialect: Dialect) -> MalformedLine:
    # \x1a is the end-of-file mark that DOS programs write.
    is_empty = not row.text.strip(dialect.separator + ' \t"\0\x1a')
    return MalformedLine(line, 0 if is_empty else row.actual_columns, row.text.strip()[:100])


def _has_line_ends(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _check_quotes(span: Span) -> None:
    """Arrow lets a stray quote swallow the lines after it as one cell. A strict parser does not."""
    with open_content(span.content) as file:
        file.seek(span.start)
        reader = span.dialect.reader(io.TextIOWrapper(file, encoding="utf-8", newline=""), strict=True)
        while True:
            line = reader.line_num
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > line + 1:
                    raise InputError(
                        f"Line {span.first_line + line} opens a quote that is not closed, so the lines after "
                        'it would be read as one cell. Close it, and write a quote inside a cell as "".',
                        field="file",
                    ) from None
