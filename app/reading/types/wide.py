"""The plain columns of a wide table, read many at a time.

In a short column, choosing a type costs far more than parsing. This takes only the columns that leave no
choice, and `type_column` takes the others. With it, 200 rows of 20,000 columns convert in 2 s instead of 4.4.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from app.reading.types.categories import FEWEST_TEXTS, read_levels
from app.reading.types.codes import EXACT_INTEGERS, are_repeated_codes
from app.reading.types.column import Hints, Texts, TypedColumn
from app.reading.types.numbers import SHOWS_MARK
from ensembles.parallel import batches
from ensembles.schema import DecimalMark, Spelling, parse_numbers

_FEWEST_COLUMNS = 1000
_CELLS_A_BATCH = 2**20


def read_plain_columns(table: pa.Table, hints: Sequence[Hints]) -> dict[int, TypedColumn]:
    """By position. Their text is not kept."""
    if table.num_columns < _FEWEST_COLUMNS or hints[0].missing:
        return {}
    columns = {
        at: cells
        for at, cells in enumerate(table.columns)
        if cells.type == pa.string() and not hints[at].type
    }
    positions = np.array(list(columns), np.intp)
    first_row = Texts(pa.array([cells[0].as_py() for cells in columns.values()], pa.string()))
    mark = hints[0].decimal or _only_mark(first_row)
    are_words = parse_numbers(first_row.values, Spelling(decimal=mark or ".")).bad

    found: dict[int, TypedColumn] = {}
    for read, chosen in ((partial(_numbers, mark), positions[~are_words]), (_levels, positions[are_words])):
        for batch in batches(range(len(chosen)), _CELLS_A_BATCH // table.num_rows):
            batch_positions = chosen[batch].tolist()
            end_to_end = pa.concat_arrays([chunk for at in batch_positions for chunk in columns[at].chunks])
            for index, column in read(end_to_end, [hints[at] for at in batch_positions]):
                found[batch_positions[index]] = column
    return found


def _only_mark(row: Texts) -> DecimalMark | None:
    """The decimal mark that a row's numbers show, unless they show both."""
    marks = [
        mark
        for mark, pattern in SHOWS_MARK.items()
        if (row.matching(pattern) & ~parse_numbers(row.values, Spelling(decimal=mark)).bad).any()
    ]
    return marks[0] if len(marks) == 1 else None


def _levels(cells: pa.Array, hints: Sequence[Hints]) -> Iterator[tuple[int, TypedColumn]]:
    """Columns that share a few words, such as genotypes, also share one dictionary."""
    texts = Texts(cells).encoded()
    if len(texts.values) >= FEWEST_TEXTS or texts.matching(r"\d").any():
        return
    together = read_levels(texts, hints[0])
    if together.warnings:
        return
    n_rows = len(cells) // len(hints)
    for index in range(len(hints)):
        yield index, TypedColumn("categorical", together.values.slice(index * n_rows, n_rows))


def _numbers(
    mark: DecimalMark | None, cells: pa.Array, hints: Sequence[Hints]
) -> Iterator[tuple[int, TypedColumn]]:
    """`mark` is the decimal mark, if the upload names one or the first row shows one."""
    shape, spelling = (len(hints), len(cells) // len(hints)), Spelling(decimal=mark or ".")
    parsed = parse_numbers(cells, spelling)
    is_blank = np.isnan(parsed.values)
    # Leading zeros may make a code. A unit, or a mark that nothing shows to be decimal, needs a closer look.
    odd = r"^\s*0\d" if parsed.is_bare else r"^\s*0\d|[^-0-9.,]"
    odd += "" if mark else "|[.,]"
    is_odd = parsed.bad | (Texts(cells).matching(odd) & ~is_blank) | (np.abs(parsed.values) >= EXACT_INTEGERS)
    is_plain = ~is_odd.reshape(shape).any(axis=1) & ~is_blank.reshape(shape).all(axis=1)

    numbers = parsed.values.reshape(shape)
    has_fractions = list(map(bool, np.count_nonzero(numbers > np.floor(numbers), axis=1)))
    floats = pa.array(parsed.values, mask=is_blank)
    integers = floats.cast(pa.int64(), safe=False)
    spelling = spelling.with_markers(cells, parsed)
    for index in np.flatnonzero(is_plain).tolist():
        if has_fractions[index] or not are_repeated_codes(hints[index].name, numbers[index]):
            values = (floats if has_fractions[index] else integers).slice(index * shape[1], shape[1])
            yield index, TypedColumn("numeric", values, spelling, shows_spelling=has_fractions[index])
