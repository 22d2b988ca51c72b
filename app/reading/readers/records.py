"""The rows under a text file's header, split into cells by Arrow, with the line on which each starts."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from app.reading.readers.condensing import Condensing, condense, join
from app.reading.readers.dialect import LONGEST_ROW, Dialect, row_too_long
from app.reading.readers.grid import Stray, malformed_error
from app.reading.readers.sources import Source, open_source, view
from ensembles.arrays import Offsets
from ensembles.errors import InputError
from ensembles.parallel import map_in_order

# Each column of a slab costs some Python, so a wide table gets larger slabs.
SLAB_BYTES, _SLAB_BYTES_A_COLUMN = 2**24, 2**16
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
    """`may_hide_rows` if a cell looks as if a stray quote had swallowed the lines after it."""

    table: pa.Table
    lines: Offsets
    strays: list[Stray]
    n_lines: int
    may_hide_rows: bool


class _BadSlabError(Exception):
    """The slab cannot be read apart from the rest of the file."""


def read_records(body: Body, condensing: Condensing | None) -> Records:
    records = None
    if condensing and len(slabs := list(_slabs(body))) > 2:
        with suppress(_BadSlabError):
            records = _read_slabs(slabs, condensing)
    if records is None:
        records = _parse(body, use_threads=body.end - body.start > LONGEST_ROW)
    if records.may_hide_rows:
        _check_quotes(body)
    return records


def _slabs(body: Body) -> Iterator[Body]:
    """Runs of whole lines. The first is small, since the others wait for the plan that is made from it."""
    data, start = view(body.source), body.start
    size = max(SLAB_BYTES, body.width * _SLAB_BYTES_A_COLUMN)
    while start < body.end:
        end = data.find(b"\n", start + (size // 8 if start == body.start else size)) + 1 or body.end
        yield body._replace(start=start, end=end)
        start = end


def _read_slabs(slabs: list[Body], condensing: Condensing) -> Records:
    def read_all(shrink: Callable[[pa.Table], pa.Table]) -> list[Records]:
        parts, n_strays = [], 0
        with closing(map_in_order(partial(read, shrink), slabs, condensing.threads)) as each:
            for part in each:
                parts.append(part)
                if (n_strays := n_strays + len(part.strays)) >= _MOST_STRAYS:
                    raise _BadSlabError
        return parts

    def read(shrink: Callable[[pa.Table], pa.Table], slab: Body) -> Records:
        try:
            part = _parse(slab, use_threads=False)
        except InputError:
            raise _BadSlabError from None  # Its message would count lines from the slab's start.
        if slab is not slabs[-1] and _may_end_within_a_cell(part, slab):
            raise _BadSlabError
        return part._replace(table=shrink(part.table))

    def read_text(positions: list[int]) -> pa.Table:
        return pa.concat_tables(part.table for part in read_all(lambda table: table.select(positions)))

    plan = condensing.plan(read(lambda table: table, slabs[0]).table)
    parts = read_all(partial(condense, plan=plan))
    shifts = np.cumsum([0, *(part.n_lines for part in parts)]).tolist()
    shifted = list(zip(parts, shifts, strict=False))
    return Records(
        join([part.table for part in parts], plan, read_text),
        np.concatenate([part.lines + shift for part, shift in shifted]),
        [stray._replace(line=stray.line + shift) for part, shift in shifted for stray in part.strays],
        shifts[-1],
        any(part.may_hide_rows for part in parts),
    )


def _may_end_within_a_cell(part: Records, slab: Body) -> bool:
    """Arrow closes an open quote at the end, so the last row is then short, or ends with the line end."""
    if not (slab.has_quotes or slab.dialect.escape):
        return False
    if not len(part.lines) or (part.strays and part.strays[-1].line > part.lines[-1]):
        return True
    return bool((part.table.column(slab.width - 1)[-1].as_py() or "").endswith("\n"))


def _parse(body: Body, use_threads: bool) -> Records:
    invalid: list[arrow_csv.InvalidRow] = []
    try:
        table = _read(body, None, use_threads)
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
    return Records(table, lines[is_valid], strays, int(heights.sum()), suspect)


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
