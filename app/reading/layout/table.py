"""From whatever a format's reader gives to a table with named columns."""

from collections.abc import Sequence

import pyarrow as pa

from app.reading.formats import Grid, JsonRows, RawTable
from app.reading.formats.grid import Row
from app.reading.formats.raw_table import column_names
from app.reading.layout.header import Layout, find_layout, fit_header
from app.reading.layout.rows import is_empty, keep_rows
from app.reading.limits import Limits
from app.reading.options import ReadOptions
from ensembles.errors import InputError
from ensembles.schema import listing

_OPTIONS_BY_FORMAT = {
    "csv": {"separator", "encoding", "header_row", "skip_lines", "skip_malformed"},
    "excel": {"sheet", "header_row", "skip_lines"},
    "json": {"encoding"},
    "jsonl": {"encoding"},
    "sas": {"encoding"},
}


def lay_out(
    opened: RawTable | Grid | JsonRows, limits: Limits, options: ReadOptions, expected: Sequence[str] = ()
) -> RawTable:
    """`expected` are the columns of a model that is to predict these rows.

    The line that names them is the header, and a row of blanks is kept, so that answers line up with rows.
    """
    for name in ReadOptions.model_fields.keys() - _OPTIONS_BY_FORMAT.get(opened.format, set()):
        if getattr(options, name) != ReadOptions.model_fields[name].default:
            raise InputError(f"The `{name}` option does not apply to this {opened.format} file.", field=name)
    if isinstance(opened, Grid):
        raw = _from_grid(opened, options, expected)
    else:
        raw = opened.as_table(limits) if isinstance(opened, JsonRows) else opened
    limits.check_shape(*raw.table.shape)
    return raw


def _from_grid(grid: Grid, options: ReadOptions, expected: Sequence[str]) -> RawTable:
    asked = set(options.skip_lines)
    studied = [[] if line in asked else row for line, row in zip(grid.head_lines, grid.head, strict=True)]
    rows = studied if any(map(any, studied)) else grid.head
    layout = find_layout(rows, grid.head_lines, options.header_row, expected)
    header = fit_header(grid.head, layout)
    body = grid.read_body(layout.first_data, header)
    raw = RawTable(
        body.table,
        grid.format,
        separator=grid.separator,
        encoding=grid.encoding,
        null_text=body.null_text,
        warnings=grid.warnings,
    )
    _note_top(grid, layout, raw)
    keep_rows(raw, body, grid, layout, header, options, keeps_blank_rows=bool(expected))
    raw.table = _named(raw, layout, header)
    return raw


def _note_top(grid: Grid, layout: Layout, raw: RawTable) -> None:
    skipped = [at for at in range(layout.first_data) if at != layout.header]
    texts = [", ".join(filter(None, grid.head[at])) for at in skipped if any(grid.head[at])]
    what = f"above the data, and not the column names ({listing(texts[:3])}); see the `header_row` option"
    raw.note_skipped([grid.head_lines[at] for at in skipped], what if texts else "empty")
    if layout.guessed_no_header:
        line = grid.head_lines[layout.first_data]
        raw.warnings.append(
            f"Line {line} looks like data, so the columns are named by position, from '0'. "
            f"If it holds their names, pass header_row={line}."
        )


def _named(raw: RawTable, layout: Layout, header: Row) -> pa.Table:
    """The table under its names, without columns that have neither a name nor a value."""
    table, last = raw.table, len(header) - 1
    if layout.header is None:
        names = [str(at) for at in range(len(header))]
        # Names by position must not shift between files, so only a trailing separator's column goes.
        unnamed = [last] if table.num_rows > 20 else []
    else:
        names, warnings = column_names(header)
        raw.warnings += warnings
        unnamed = [at for at, name in enumerate(header) if not name]
    void = {at for at in unnamed if is_empty(table.column(at))}
    if void:
        columns = "1 column" if len(void) == 1 else f"{len(void)} columns"
        raw.warnings.append(f"Dropped {columns} with no name and no values.")
    return table.rename_columns(names).select([at for at in range(len(header)) if at not in void])
