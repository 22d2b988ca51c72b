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
_WORD = re.compile(r"[^\W\d_]{4}|^yes$", re.IGNORECASE)
FEWEST_TEXTS = 20
_MOST_LEVELS_COMPARED = 50_000
_SHARE_OF_SLIPS, _SHARE_OF_SLIPS_IN_CODES = 1 / 3, 1 / 10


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
    if kind == "categorical":
        _merge_slips(column, texts, hints)
    return column


def _merge_slips(column: TypedColumn, texts: Texts, hints: Hints) -> None:
    """LYON and Lyon. are Lyon. Two cases that are both common stay apart, unless the levels are words."""
    groups = _look_alikes(column.values.dictionary)
    if not groups:
        return
    levels = column.values.dictionary.to_pylist()
    counts = np.bincount(column.values.indices.drop_null().to_numpy(), minlength=len(levels))
    merged_into, slips, twins = np.arange(len(levels)), [], []
    are_words = _are_words([levels[at] for group in groups for at in group])
    for group in groups:
        usual, *others = sorted(group, key=lambda at: -counts[at])
        for at in others:
            if are_words or _is_slip(levels[at], levels[usual], counts[at] / counts[usual]):
                merged_into[at] = usual
                slips.append(f"{quoted(levels[at])} as {quoted(levels[usual])}")
            else:
                twins += [levels[usual], levels[at]]
    if slips:
        kept, positions = np.unique(merged_into, return_inverse=True)
        indices = pa.array(positions, pa.int32()).take(column.values.indices)
        column.values = pa.DictionaryArray.from_arrays(indices, column.values.dictionary.take(kept))
        column.cells = texts
        more = f" and {len(slips) - 3} more" if len(slips) > 3 else ""
        column.warnings.append(
            f"Column {quoted(hints.name)} has levels that were typed in several ways. "
            f"Read {', '.join(slips[:3])}{more}."
        )
    if twins:
        column.warnings.append(
            f"Column {quoted(hints.name)} has levels that differ only in how they are typed: "
            f"{listing(twins[:2])}. They count as different levels; correct the file if they mean the same."
        )


def _are_words(levels: list[str]) -> bool:
    """Male, male and MALE are. Shorter ones such as Aaa, and mixed cases such as AaBb, may be codes."""
    in_usual_cases = all(one in (one.lower(), one.upper(), one.title(), one.capitalize()) for one in levels)
    return in_usual_cases and any(map(_WORD.search, levels))


def _is_slip(level: str, usual: str, share: float) -> bool:
    """`share` is the level's rows over those of the usual spelling."""
    if level.rstrip(".").split() == usual.rstrip(".").split():
        return True
    is_short = len(as_typed(level)) <= 2
    return share <= (_SHARE_OF_SLIPS_IN_CODES if is_short else _SHARE_OF_SLIPS)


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


def add_marker(column: TypedColumn, marker: str) -> None:
    """The file writes its blanks so, and rows to predict may too, unless it is also a level."""
    if column.values.dictionary.index(marker).as_py() < 0:
        column.spelling = replace(column.spelling, missing=tuple(sorted({*column.spelling.missing, marker})))


def _is_free_text(values: pa.DictionaryArray) -> bool:
    """Nearly every row has its own text; or few rows have any, and those are sentences."""
    n_distinct = len(values.dictionary)
    if n_distinct < FEWEST_TEXTS or n_distinct <= 0.7 * (len(values) - values.null_count):
        return False
    spaces = pc.count_substring(values.dictionary[:1000], " ").to_numpy()
    return n_distinct > 0.7 * len(values) or bool(np.mean(spaces) >= 3)


def _look_alikes(levels: pa.Array) -> list[list[int]]:
    """Groups of levels, by position, that differ only in how they are typed."""
    groups: dict[str, list[int]] = {}
    for at, level in enumerate(levels[:_MOST_LEVELS_COMPARED].to_pylist()):
        groups.setdefault(as_typed(level), []).append(at)
    return [group for key, group in groups.items() if key and len(group) > 1]
