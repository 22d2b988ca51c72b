"""Taking out the lines under a header that are no rows: empty lines, notes, the header again, and totals."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.formats import Grid, RawTable
from app.reading.formats.grid import COLUMNS_STUDIED, Body, Row, malformed_error
from app.reading.formats.text import undecodable_error
from app.reading.layout.header import Layout
from app.reading.options import ReadOptions
from app.reading.values import is_value, is_word
from ensembles.arrays import Flags, Floats, Offsets
from ensembles.schema import SPELLINGS, parse_numbers, spells_number, to_floats

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|suma|gesamt)\b.{0,20}", re.IGNORECASE)
_MOST_NOTE_LINES = 10


def keep_rows(
    raw: RawTable,
    body: Body,
    grid: Grid,
    layout: Layout,
    header: Row,
    options: ReadOptions,
    keeps_blank_rows: bool,
) -> None:
    """Leave in `raw` the body's rows of data alone, and a warning for each kind of line that went."""
    sieve = _Sieve(raw, body)
    sieve.skip_lines(options.skip_lines, "named by `skip_lines`")
    if grid.undecodable_lines:
        sieve.skip_undecodable(grid, layout, options)
    first_cell_only = sieve.skip_empty(grid.are_records if keeps_blank_rows else None)
    repeats = sieve.skip_header(header) if layout.header is not None else first_cell_only[:0]
    sieve.skip_notes(first_cell_only, repeats, grid.head[layout.first_data :])
    sieve.skip_malformed(options.skip_malformed)
    sieve.skip_totals(needs_label=keeps_blank_rows)
    raw.table, raw.lines = _without_rows(body.table, sieve.kept), body.lines[sieve.kept]


class _Sieve:
    """The rows and the malformed lines that no step has taken out yet."""

    def __init__(self, raw: RawTable, body: Body) -> None:
        self._raw, self._table, self._lines, self._null_text = raw, body.table, body.lines, body.null_text
        self._malformed = list(body.malformed)
        self.kept = np.ones(len(body.lines), np.bool_)

    def skip_lines(self, lines: Sequence[int] | Offsets, what: str) -> None:
        if not len(lines):
            return
        rows = self.kept & np.isin(self._lines, lines)
        self.kept &= ~rows
        named = set(map(int, lines))
        malformed = [one.line for one in self._malformed if one.line in named]
        self._malformed = [one for one in self._malformed if one.line not in named]
        self._raw.note_skipped(sorted([*self._lines[rows].tolist(), *malformed]), what)

    def skip_undecodable(self, grid: Grid, layout: Layout, options: ReadOptions) -> None:
        lines = sorted(set(grid.undecodable_lines) - set(options.skip_lines))
        starts = np.sort([*self._lines.tolist(), *(one.line for one in self._malformed)])
        in_header = layout.header is not None and grid.head_lines[layout.header] in lines
        if lines and (in_header or not options.skip_malformed):
            raise undecodable_error(lines, grid.encoding, can_skip=not in_header)
        # A row with line ends in a cell starts above the line that has the bytes.
        rows = np.searchsorted(starts, lines, "right") - 1
        self.skip_lines(starts[rows[rows >= 0]], f"not in {grid.encoding}")

    def skip_empty(self, are_records: Callable[[Offsets], Flags] | None) -> Offsets:
        """Gives the rows that have a first cell and nothing after it."""
        columns = range(self._table.num_columns - 1, 0, -1)
        short = self._rows_where(columns, lambda _: "", np.arange(len(self._lines)))
        empty = self._rows_where(range(1), lambda _: "", short)
        first_cell_only = np.setdiff1d(short, empty, assume_unique=True)
        if are_records and len(empty):
            # Blank rows after the last value are a spreadsheet's padding.
            is_padding = empty - np.arange(len(empty)) == len(self._lines) - len(empty)
            has_values = len(empty) < len(self._lines)
            empty = empty[~are_records(self._lines[empty]) | (is_padding & has_values)]
        without_fields = [one.line for one in self._malformed if not one.n_fields]
        self.skip_lines([*self._lines[empty].tolist(), *without_fields], "empty")
        return first_cell_only

    def skip_header(self, header: Row) -> Offsets:
        """Gives the rows that repeat it. In a single column, such a row may be a level."""
        candidates = np.arange(len(self._lines) if len(header) > 1 else 0)
        repeats = self._rows_where(range(len(header)), header.__getitem__, candidates)
        self.skip_lines(self._lines[repeats], "the header again")
        return repeats

    def skip_notes(self, first_cell_only: Offsets, repeats: Offsets, first_rows: Sequence[Row]) -> None:
        """A line with one cell is a note if only a repeated header or the file's end comes after it."""
        # In a narrow table it may as well be a row with blanks.
        rows = first_cell_only if self._table.num_columns > 3 else first_cell_only[:0]
        solid = self.kept.copy()
        solid[rows], solid[repeats] = False, True
        is_note = _note_test(self._lines[solid], self._lines[repeats])
        texts = _text(self._table.column(0).take(rows)).to_pylist() if len(rows) else []
        notes = [
            line
            for line, text in zip(self._lines[rows].tolist(), texts, strict=True)
            if is_note(line, text) and _is_out_of_place(text, first_rows)
        ]
        notes += [
            line
            for line, n_fields, text in self._malformed
            if (n_fields == 1 and is_note(line, text)) or text.startswith(("#", "```"))
        ]
        self.skip_lines(notes, "a title or a note, not a row")

    def skip_malformed(self, is_allowed: bool) -> None:
        width = self._table.num_columns
        if self._malformed and not is_allowed:
            raise malformed_error(self._malformed, width)
        self.skip_lines([one.line for one in self._malformed], f"not {width} fields")

    def skip_totals(self, needs_label: bool) -> None:
        if np.count_nonzero(self.kept) > 2:
            last = len(self.kept) - 1 - int(np.argmax(self.kept[::-1]))
            if _is_total(self._table, last, needs_label):
                self.skip_lines([self._lines[last]], "the totals of the rows above")

    def _rows_where(self, columns: range, wanted: Callable[[int], str], rows: Offsets) -> Offsets:
        """Those of `rows` with the wanted text in all these columns. Few are left after the first."""
        for at in columns:
            if not len(rows):
                break
            column = self._table.column(at)
            column = column if len(rows) == len(column) else column.take(rows)
            # Chunk by chunk, since trimming copies.
            found = [pc.equal(_text(chunk, self._null_text), wanted(at)) for chunk in column.chunks]
            rows = rows[pa.chunked_array(found, pa.bool_()).to_numpy()]
        return rows


def _text(column: pa.ChunkedArray, null_text: str = "") -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(null_text))


def is_empty(column: pa.ChunkedArray) -> bool:
    return not any(pc.any(pc.not_equal(_text(part), "")).as_py() for part in (column[:20], column))


def _is_out_of_place(text: str, first_rows: Sequence[Row]) -> bool:
    """Whether a word alone in the first column is no cell of it: it is among numbers, or a sentence."""
    firsts = [row[0] for row in first_rows if any(row[1:])][:5]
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
    values = (body.column(at)[row].as_py() for at in range(min(body.num_columns, COLUMNS_STUDIED)))
    texts = ["" if value is None else str(value).strip() for value in values]
    labelled = any(_TOTAL.fullmatch(text) for text in texts[:3])
    if not labelled and (texts[0] or needs_label):
        return False
    needed, fewest_addends = (1, 2) if labelled else (2, 5)
    for at in [at for at, text in enumerate(texts) if is_value(text)][:20]:
        for numbers in _readings(body.column(at)[: row + 1]):
            addends = numbers[:-1][np.isfinite(numbers[:-1]) & (numbers[:-1] != 0)]
            if len(addends) >= fewest_addends and np.isclose(addends.sum(), numbers[-1], rtol=1e-3, atol=0):
                needed -= 1
                break
        if not needed:
            return True
    return False


def _readings(column: pa.ChunkedArray) -> Iterator[Floats]:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        yield to_floats(column)
        return
    text = _text(column)
    total = text[-1].as_py()
    for spelling in [one for one in SPELLINGS if one.thousands and spells_number(total, [one])]:
        yield parse_numbers(text, spelling).values


def _without_rows(body: pa.Table, kept: Flags) -> pa.Table:
    """Slices share the table's memory, where a filter would copy it."""
    edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    if 0 < len(edges) <= 20:
        return pa.concat_tables([body[start:stop] for start, stop in edges.tolist()])
    return body.filter(kept)
