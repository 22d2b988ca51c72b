"""Cells that do not fit their column's type: mistakes to blank, or a sign that the column is text."""

import re
from dataclasses import replace

import numpy as np

from app.reading.types.column import Hints, Texts, TypedColumn
from ensembles.errors import InputError
from ensembles.schema import DURATION, Parsed, distinct_texts, quoted

# With fewer distinct values than this, 1, 2, 3 and "4+" are better kept as levels.
VARIED = 20
_MOST_OWN_MARKERS = 3
# A word with no digits, or a spreadsheet's error such as #DIV/0!
_MARKER = re.compile(r"\D*|#.+!")
_NOUNS = {"numeric": "number", "datetime": "date"}


def settle_misfits(column: TypedColumn, texts: Texts, parsed: Parsed, hints: Hints) -> bool:
    """Whether the column keeps its type. Either way it gets a warning that names the first misfit."""
    if not parsed.bad.any():
        return True
    bad_rows = texts.rows(parsed.bad)
    read = ~np.isnan(parsed.values)
    n_bad, n_good = len(bad_rows), len(texts.rows(read))
    noun, name, example = _NOUNS[column.type], quoted(hints.name), texts.example(bad_rows[0], hints)
    scale = ""
    if column.spelling.unit not in ("", DURATION):
        scale = f" in {column.spelling.unit}"
    elif column.type == "numeric" and "%" in example:
        scale = " on the scale of the others"
    if hints.type and not n_good:
        raise InputError(f"Column {name} cannot be {hints.type}: {example} is no {noun}.", field=hints.name)

    words = distinct_texts(texts.values, parsed.bad)[: _MOST_OWN_MARKERS + 1].to_pylist()
    are_markers = len(words) <= _MOST_OWN_MARKERS and all(map(_MARKER.fullmatch, words))
    varied = len(np.unique(parsed.values[read])) > VARIED
    rare = n_good >= 3 and n_bad <= max(1, n_good // (100 if varied else 1000))
    cells = f"{example} is not a {noun}{scale}"
    if n_bad > 1:
        cells = f"{n_bad:,} cells are not {noun}s{scale}, first {example}"
    if not (hints.type or rare or (varied and are_markers)):
        if n_good >= n_bad:
            column.warnings = [
                f"Column {name} is read as text because {cells}. Correct the file, name blanks with the "
                f"`missing` option, or pass types={hints.name}:{column.type} to read such cells as blank."
            ]
        return False
    if are_markers and n_bad > 1:
        # A word that comes again is this file's way to write a blank, and will come at prediction too.
        column.spelling = replace(column.spelling, missing=(*column.spelling.missing, *words))
    column.bad_rows = bad_rows
    column.warnings.append(
        f"In column {name}, {cells}; read as blank. Correct the file, or pass "
        f"types={hints.name}:categorical to keep every cell as text."
    )
    return True
