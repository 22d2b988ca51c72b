"""A large text file's cells, made small a slab at a time, so that its text is never all in memory.

A plan is a schema, made from the first rows. By its type there, a column is kept as one of:

- text, as it is;
- a dictionary, which is the same text;
- integers, as a program prints them, so that their text can be had back;
- floats, with their spelling, if nothing will ask for their text. Should a later cell not be a number, the
  column's text is read from the file again.

Numbers are packed.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.packing import pack, unpack
from app.reading.readers.grid import lone_rows, names_under
from app.reading.readers.header import Layout, Row
from ensembles.schema import Spelling, is_text, parse_numbers, to_floats

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


class Condensing(NamedTuple):
    """`plan` is given the first rows."""

    plan: Callable[[pa.Table], pa.Schema]
    threads: int

    def under(self, header: Row, layout: Layout) -> "Condensing":
        """For rows that come without their names."""

        def plan(first_rows: pa.Table) -> pa.Schema:
            fields = self.plan(first_rows.rename_columns(names_under(header, layout)[0]))
            return pa.schema(map(_unless_title_fits, fields, header))

        return Condensing(plan, self.threads)


def _unless_title_fits(field: pa.Field, title: str) -> pa.Field:
    """Under a title such as 2024, the header repeated lower down would pass for a row of numbers."""
    is_lossy = pa.types.is_floating(field.type)
    if is_lossy and title and not parse_numbers(pa.array([title]), Spelling.of(field)).bad[0]:
        return field.with_type(pa.string())
    return field


def condense(text: pa.Table, plan: pa.Schema) -> pa.Table:
    """Each column as planned, or still as text if a cell does not fit."""
    columns, fields = [], []
    for cells, field in zip(text.columns, plan, strict=True):
        values, spelling = _condensed(cells, field)
        columns.append(values)
        fields.append(spelling.attach(field.with_type(values.type)))
    table = pa.table(columns, pa.schema(fields))
    # A row of nothing but NA is a row. As nulls, it would pass for an empty line.
    lone = lone_rows(table)
    for at in range(len(plan)) if len(lone) else ():
        if text.column(at).take(lone).null_count < table.column(at).take(lone).null_count:
            table = table.set_column(at, plan.field(at).name, text.column(at))
    return table


def _condensed(cells: pa.ChunkedArray, field: pa.Field) -> tuple[pa.Array | pa.ChunkedArray, Spelling]:
    spelling = Spelling.of(field)
    if is_text(field.type):
        return cells, spelling
    if field.type == CODED_TEXT:
        return pc.dictionary_encode(cells), spelling
    parsed = parse_numbers(cells, spelling)
    if pa.types.is_integer(field.type):
        return pack(parsed.values, whole=True) if parsed.are_integers else cells, spelling
    if parsed.bad.any():
        return cells, spelling
    return pack(parsed.values, whole=False), spelling.with_markers(cells, parsed)


def join(slabs: Sequence[pa.Table], plan: pa.Schema, read_text: Callable[[list[int]], pa.Table]) -> pa.Table:
    """One table from the slabs. `read_text` gives the text of the columns at these positions."""
    lossy = [at for at, planned in enumerate(plan) if pa.types.is_floating(planned.type)]
    broken = [at for at in lossy if any(is_text(slab.field(at).type) for slab in slabs)]
    texts = dict(zip(broken, read_text(broken).columns, strict=True)) if broken else {}
    columns, fields = [], []
    for at, planned in enumerate(plan):
        columns.append(texts[at] if at in texts else _joined([slab.column(at) for slab in slabs]))
        markers = {marker for slab in slabs for marker in Spelling.of(slab.field(at)).missing}
        spelling = replace(Spelling.of(planned), missing=tuple(sorted(markers)))
        fields.append(spelling.attach(planned.with_type(columns[-1].type)))
    return pa.table(columns, pa.schema(fields))


def _joined(parts: Sequence[pa.ChunkedArray]) -> pa.Array | pa.ChunkedArray:
    kinds = {part.type for part in parts}
    if len(kinds) > 1 and pa.string() in kinds:
        parts = [part.cast(pa.string()) for part in parts]
    elif len(kinds) > 1:
        numbers = np.concatenate([to_floats(unpack(part)) for part in parts])
        return pack(numbers, whole=all(map(pa.types.is_integer, kinds)))
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
