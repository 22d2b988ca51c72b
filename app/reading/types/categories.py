"""Columns of levels or free text, and which of their texts stand for a blank."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.reading.types.column import Hints, Texts, TypedColumn
from ensembles.schema import Spelling, as_typed, listing, parse_levels, quoted

# What programs write for no value, and nobody uses as a name.
_NEVER_LEVELS = ("?", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N")
# "None" and "-" are answers of their own, whatever the numbers beside them use.
_ALWAYS_LEVELS = {"none", "nil", "missing", "-", "--"}
_CODE = re.compile("[A-Z]{2,5}")
_FEWEST_TEXTS = 20
_MOST_LEVELS_COMPARED = 5000


def read_levels(texts: Texts, hints: Hints) -> TypedColumn:
    """Markers stay among the levels, and the spelling says that they are blank: a model may not agree."""
    texts = texts.encoded()
    levels = parse_levels(texts.values, Spelling())
    if not pc.all(pc.ascii_is_printable(levels)).as_py():
        levels = pc.utf8_normalize(parse_levels(pc.utf8_trim(levels, "\0"), Spelling()), "NFC")
    if levels.equals(texts.values):  # None merge, so a column of identifiers need not be hashed again.
        values = texts.as_dictionary()
    else:
        merged = pc.dictionary_encode(levels)
        values = pa.DictionaryArray.from_arrays(texts.spread(merged.indices), merged.dictionary, safe=False)
    kind = hints.type or ("text" if _is_free_text(values) else "categorical")
    column = TypedColumn(kind, values, Spelling(hints.missing))
    if kind == "categorical" and (twins := _look_alikes(values.dictionary)):
        column.warnings.append(
            f"Column {quoted(hints.name)} has levels that differ only in how they are typed: "
            f"{listing(twins)}. They count as different levels; correct the file if they mean the same."
        )
    return column


def choose_markers(column: TypedColumn, among_numbers: Collection[str]) -> None:
    """NA may be Namibia. It is a blank if the file's numbers use it so and this column has no empty cell."""
    if column.values.null_count:
        return
    markers = {*_NEVER_LEVELS, *(word for word in among_numbers if word.lower() not in _ALWAYS_LEVELS)}
    if "NA" in markers:
        others = set(column.values.dictionary[:50].to_pylist()) - markers
        if len(others) > 1 and all(map(_CODE.fullmatch, others)):
            markers.remove("NA")
    found = column.values.dictionary.filter(pc.is_in(column.values.dictionary, pa.array(markers)))
    # The file's own markers hold even where this column has none: the rows to predict will have them.
    kept = {*column.spelling.missing, *found.to_pylist(), *markers.intersection(among_numbers)}
    column.spelling = replace(column.spelling, missing=tuple(sorted(kept)))


def _is_free_text(values: pa.DictionaryArray) -> bool:
    """Nearly every row has its own text; or few rows have any, and those are sentences."""
    n_distinct = len(values.dictionary)
    if n_distinct < _FEWEST_TEXTS or n_distinct <= 0.7 * (len(values) - values.null_count):
        return False
    spaces = pc.count_substring(values.dictionary[:1000], " ").to_numpy()
    return n_distinct > 0.7 * len(values) or bool(np.mean(spaces) >= 3)


def _look_alikes(levels: pa.Array) -> list[str]:
    seen: dict[str, str] = {}
    for level in levels[:_MOST_LEVELS_COMPARED].to_pylist():
        key = as_typed(level)
        if len(key) > 1 and seen.setdefault(key, level) != level:
            return [seen[key], level]
    return []
