"""A table with named columns, before its types are chosen."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ensembles.arrays import Offsets
from ensembles.errors import InputError
from ensembles.schema import level_text, listing, quoted


@dataclass
class RawTable:
    """A table as its file holds it, and what was left out on the way.

    `lines` gives each row's line in a text file or sheet. `declares_types` is true of formats in which a
    writer chooses between 501 and "501". `null_text` is what the file has where the table has a null.
    """

    table: pa.Table
    format: str
    lines: Offsets | None = None
    declares_types: bool = False
    separator: str | None = None
    encoding: str | None = None
    null_text: str = ""
    skipped_rows: int = 0
    warnings: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def note_skipped(self, lines: Sequence[int], what: str) -> None:
        if lines:
            self.skipped_rows += len(lines)
            subject = "line" if len(lines) == 1 else "lines"
            self.warnings.append(f"Skipped {subject} {listing(lines)}: {what}.")


def column_names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Distinct names, made as pandas makes them, and a warning if any had to be numbered."""
    given = [" ".join(name.replace("\0", "").split()) or unnamed(at) for at, name in enumerate(header)]
    taken = set(given)
    copies: Counter[str] = Counter()
    names = []
    for name in given:
        distinct = name
        if name in copies:
            while (distinct := f"{name}.{copies[name]}") in taken:
                copies[name] += 1
            taken.add(distinct)
        copies[name] += 1
        names.append(distinct)
    renamed = [name for name, original in zip(names, given, strict=True) if name != original]
    warning = f"Columns that repeat an earlier name are numbered: {listing(renamed)}."
    return names, [warning] if renamed else []


def unnamed(position: int) -> str:
    return f"Unnamed: {position}"


def column_of(values: Sequence[Any], name: str) -> pa.Array:
    """Python values under their one type, or as text where types are mixed. Lists and objects give nulls."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return pa.nulls(len(values), pa.list_(pa.null()))
    try:
        if len(kinds) <= 1 or kinds == {int, float}:
            return pa.array(values)
    except (pa.ArrowInvalid, OverflowError, UnicodeError):
        pass  # Whole numbers too long for a float keep their digits as text.
    try:
        return pa.array(list(map(_mixed_text, values)), pa.string())
    except ValueError as error:
        raise InputError(f"Column {quoted(name)} holds a value that cannot be read: {error}.") from None


def _mixed_text(value: Any) -> str | None:
    if not isinstance(value, float):
        return level_text(value)
    # As text, the number 1.234 could pass for a thousand and more. With another zero it cannot.
    text = str(value) if math.isinf(value) else level_text(value)
    return f"{text}0" if text and text[-4:-3] == "." else text


def typed_table(columns: Sequence[Any], header: Sequence[str], format: str, declares_types: bool) -> RawTable:
    """The table of a format with named, typed columns. Columns that hold no single values are left out."""
    names, warnings = column_names(header)
    table = pa.table(list(columns), names=names)
    if nested := [column.name for column in table.schema if _is_compound(column.type)]:
        table = table.drop_columns(nested)
        warnings.append(f"Columns of lists, objects or raw bytes are left out: {listing(nested)}.")
    return RawTable(table, format, declares_types=declares_types, warnings=warnings)


def _is_compound(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_compound(kind.value_type)
    types = pa.types
    tests = (types.is_nested, types.is_binary, types.is_large_binary, types.is_binary_view, types.is_interval)
    return any(test(kind) for test in (*tests, types.is_fixed_size_binary))
