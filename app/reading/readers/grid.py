"""From the rows of a text file or a sheet to a table: names on top, and lines that are no data taken out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.readers.cells import Cells, column_names
from app.reading.readers.header import Layout, Row, is_value, is_word
from app.reading.readers.options import ReadOptions
from ensembles.arrays import Flags, Floats, Offsets
from ensembles.errors import InputError
from ensembles.schema import Spelling, listing, parse_numbers, quoted, to_floats

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|suma|gesamt)\b.{0,20}", re.IGNORECASE)
_MOST_NOTE_LINES = 10


class Stray(NamedTuple):
    """A line whose number of fields is not the table's."""

    line: int
    n_fields: int
    text: str


@dataclass(frozen=True)
class Grid:
    """`head` holds the first rows as trimmed text; `body` holds all from the layout's first row of data."""

    head: Sequence[Row]
    head_lines: Sequence[int]
    layout: Layout
    header: Row
    body: pa.Table
    lines: Offsets
    strays: Sequence[Stray] = ()


def tidy(
    grid: Grid, format: str, options: ReadOptions, is_record: Callable[[Offsets], Flags] | None = None
) -> Cells:
    """`is_record` tells which lines with no values are rows all the same, whose every value is blank."""
    cells = Cells(grid.body, format)
    _note_top(grid, cells)
    body, lines = grid.body, grid.lines
    kept = np.ones(len(lines), np.bool_)

    def skip(rows: Offsets, what: str, stray_lines: Sequence[int] = ()) -> None:
        rows = rows[kept[rows]]
        kept[rows] = False
        cells.note_skipped(sorted([*lines[rows].tolist(), *stray_lines]), what)

    asked = set(options.skip_lines)
    asked_strays = [stray.line for stray in grid.strays if stray.line in asked]
    skip(np.flatnonzero(np.isin(lines, options.skip_lines)), "named by `skip_lines`", asked_strays)
    strays = [stray for stray in grid.strays if stray.line not in asked]

    lone = lone_rows(body)
    first_cells = _text(body.column(0).take(lone) if body.num_columns > 1 else body.column(0))
    is_empty = pc.equal(first_cells, "").to_numpy()
    empty = lone[is_empty]
    if is_record and len(empty):
        # Blank rows after the last value are a spreadsheet's padding.
        is_padding = empty - np.arange(len(empty)) == len(lines) - len(empty)
        empty = empty[~is_record(lines[empty]) | (is_padding & (len(empty) < len(lines)))]
    skip(empty, "empty", [stray.line for stray in strays if not stray.n_fields])
    strays = [stray for stray in strays if stray.n_fields]

    repeats = np.empty(0, np.int64)
    if grid.layout.header is not None and body.num_columns > 1:
        repeats = _rows_where(body, range(body.num_columns), grid.header.__getitem__)
        skip(repeats, "the header again")

    # A line with one cell is a note if only a repeated header or the file's end comes after it. In a narrow
    # table it may as well be a row with blanks.
    lone = lone[~is_empty] if body.num_columns > 3 else lone[:0]
    solid = kept.copy()
    solid[lone], solid[repeats] = False, True
    is_note = _note_test(lines[solid], lines[repeats])
    texts = zip(lone, first_cells.filter(~is_empty).to_pylist() if len(lone) else [], strict=True)
    notes = [row for row, text in texts if is_note(lines[row], text) and _is_out_of_place(text, grid)]
    stray_notes = {stray.line for stray in strays if stray.n_fields == 1 and is_note(stray.line, stray.text)}
    stray_notes |= {stray.line for stray in strays if stray.text.startswith(("#", "```"))}
    skip(np.array(notes, np.int64), "a title or a note, not a row", sorted(stray_notes))

    malformed = [stray for stray in strays if stray.line not in stray_notes]
    if malformed and not options.skip_malformed:
        raise malformed_error(malformed, body.num_columns)
    cells.note_skipped([stray.line for stray in malformed], f"not {body.num_columns} fields")

    if np.count_nonzero(kept) > 2:
        last = len(kept) - 1 - int(np.argmax(kept[::-1]))
        if _is_total(body, last, needs_label=is_record is not None):
            skip(np.array([last]), "the totals of the rows above")

    cells.lines = lines[kept]
    cells.table = _named(_without_rows(body, kept), grid, cells)
    return cells


def lone_rows(body: pa.Table) -> Offsets:
    """The rows that are empty after their first cell."""
    return _rows_where(body, range(body.num_columns - 1, 0, -1), lambda _: "")


def names_under(header: Row, layout: Layout) -> tuple[list[str], list[str]]:
    """The columns' names, and a warning if any had to be numbered."""
    return ([str(at) for at in range(len(header))], []) if layout.header is None else column_names(header)


def malformed_error(strays: Sequence[Stray], width: int) -> InputError:
    line, n_fields, text = strays[0]
    others = f" Also malformed: {listing([stray.line for stray in strays[1:]])}." if strays[1:] else ""
    return InputError(
        f"Line {line} has {n_fields} field{'s' * (n_fields != 1)} where the table has {width}: "
        f"{quoted(text)}.{others} Correct the file, or pass skip_lines={line} or skip_malformed=true "
        "to leave such lines out.",
        field="file",
    )


def _note_top(grid: Grid, cells: Cells) -> None:
    layout = grid.layout
    skipped = [at for at in range(layout.first_data) if at != layout.header]
    texts = [", ".join(filter(None, grid.head[at])) for at in skipped if any(grid.head[at])]
    what = f"above the data, and not the column names ({listing(texts[:3])}); see the `header_row` option"
    cells.note_skipped([grid.head_lines[at] for at in skipped], what if texts else "empty")
    if layout.guessed_no_header:
        line = grid.head_lines[layout.first_data]
        cells.warnings.append(
            f"Line {line} looks like data, so the columns are named by position, from '0'. "
            f"If it holds their names, pass header_row={line}."
        )


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def _row_text(body: pa.Table, row: int) -> Row:
    values = (column[row].as_py() for column in body.columns)
    return ["" if value is None else str(value).strip() for value in values]


def _rows_where(body: pa.Table, columns: range, wanted: Callable[[int], str]) -> Offsets:
    """The rows with the wanted text in all these columns. After the first column, few are left to test."""
    rows = np.arange(body.num_rows)
    for at in columns:
        if not len(rows):
            break
        column = body.column(at) if len(rows) == body.num_rows else body.column(at).take(rows)
        # Chunk by chunk, since trimming copies.
        found = [_holds(chunk, wanted(at)) for chunk in column.chunks]
        rows = rows[pa.chunked_array(found, pa.bool_()).to_numpy()]
    return rows


def _holds(cells: pa.Array, text: str) -> pa.Array:
    if _holds_numbers(cells) and not is_value(text):
        return pa.repeat(False, len(cells)) if text else cells.is_null()
    return pc.equal(_text(cells), text)


def _holds_numbers(cells: pa.Array | pa.ChunkedArray) -> bool:
    return any(test(cells.type) for test in (pa.types.is_integer, pa.types.is_decimal, pa.types.is_floating))


def _is_out_of_place(text: str, grid: Grid) -> bool:
    """Whether a word alone in the first column is no cell of it: it is among numbers, or a sentence."""
    firsts = [row[0] for row in grid.head[grid.layout.first_data :] if any(row[1:])][:5]
    return all(map(is_value, firsts)) or text.count(" ") > 1 + max(first.count(" ") for first in firsts)


def _note_test(solid_lines: Offsets, repeat_lines: Offsets) -> Callable[[int, str], bool]:
    repeats = set(repeat_lines.tolist())

    def is_note(line: int, text: str) -> bool:
        following = int(np.searchsorted(solid_lines, line))
        if not is_word(text) or not len(solid_lines):
            return False
        if following == len(solid_lines):
            return bool(line - solid_lines[-1] <= _MOST_NOTE_LINES)
        return solid_lines[following] in repeats

    return is_note


@np.errstate(over="ignore", invalid="ignore")
def _is_total(body: pa.Table, row: int, needs_label: bool) -> bool:
    """A label is not enough, since Total may be a level: some column must add up to this row."""
    texts = _row_text(body, row)
    labelled = any(_TOTAL.fullmatch(text) for text in texts[:3])
    if not labelled and (texts[0] or needs_label):
        return False
    needed, fewest_addends = (1, 2) if labelled else (2, 5)
    for at in [at for at, text in enumerate(texts) if is_value(text)][:20]:
        for values in _readings(body.column(at)[: row + 1]):
            addends = values[:-1][np.isfinite(values[:-1]) & (values[:-1] != 0)]
            if len(addends) >= fewest_addends and np.isclose(addends.sum(), values[-1], rtol=1e-3, atol=0):
                needed -= 1
                break
        if not needed:
            return True
    return False


def _readings(column: pa.ChunkedArray) -> Iterator[Floats]:
    if _holds_numbers(column):
        yield to_floats(column)
        return
    text = _text(column)
    for spelling in (Spelling(thousands=","), Spelling(decimal=",", thousands=".")):
        yield parse_numbers(text, spelling).values


def _without_rows(body: pa.Table, kept: Flags) -> pa.Table:
    """Slices share the table's memory, where a filter would copy it."""
    edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    if 0 < len(edges) <= 20:
        return pa.concat_tables([body[start:stop] for start, stop in edges.tolist()])
    return body.filter(kept)


def _named(body: pa.Table, grid: Grid, cells: Cells) -> pa.Table:
    """The table under its names, without columns that have neither a name nor a value."""
    names, warnings = names_under(grid.header, grid.layout)
    cells.warnings += warnings
    void = {at for at, name in enumerate(grid.header) if not name and _is_empty(body.column(at))}
    if grid.layout.header is None:
        # Names by position must not shift between files, so only a trailing separator's column goes.
        void = {body.num_columns - 1} & void if body.num_rows > 20 else set()
    if void:
        cells.warnings.append(
            f"Dropped {len(void)} column{'s' * (len(void) > 1)} with no name and no values."
        )
    return body.rename_columns(names).select([at for at in range(body.num_columns) if at not in void])


def _is_empty(column: pa.ChunkedArray) -> bool:
    return not any(pc.any(pc.not_equal(_text(part), "")).as_py() for part in (column[:20], column))
