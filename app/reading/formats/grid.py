"""A text file or a sheet: lines of cells, among which the header is still to be found."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from ensembles.arrays import Flags, Offsets
from ensembles.errors import InputError
from ensembles.schema import listing, quoted

HEAD_ROWS = 60
# Enough to tell names from values; more would only slow a wide table down.
COLUMNS_STUDIED = 256
Row = list[str]


class MalformedLine(NamedTuple):
    """A line whose number of fields is not the table's."""

    line: int
    n_fields: int
    text: str


class Body(NamedTuple):
    """The rows from the first row of data on, and the line on which each starts.

    `null_text` is what the file has where the table has a null.
    """

    table: pa.Table
    lines: Offsets
    malformed: Sequence[MalformedLine] = ()
    null_text: str = ""


@dataclass
class Grid:
    """`head` holds the first rows as trimmed text, and `head_lines` their line numbers.

    `read_body` takes the position of the first row of data in `head`, and the header. `are_records` tells
    which of some lines with no values are how this format writes a row of blanks. `undecodable_lines` hold
    bytes that the encoding has no character for.
    """

    format: str
    head: list[Row]
    head_lines: list[int]
    read_body: Callable[[int, Row], Body]
    are_records: Callable[[Offsets], Flags]
    separator: str | None = None
    encoding: str | None = None
    undecodable_lines: Sequence[int] = ()
    warnings: list[str] = field(default_factory=list)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; on a tie, the first to occur."""
    widths = Counter(len(row) for row in rows if any(row))
    return widths.most_common(1)[0][0] if widths else 0


def malformed_error(lines: Sequence[MalformedLine], width: int) -> InputError:
    line, n_fields, text = lines[0]
    fields = "1 field" if n_fields == 1 else f"{n_fields} fields"
    others = f" Also malformed: {listing([other.line for other in lines[1:]])}." if lines[1:] else ""
    return InputError(
        f"Line {line} has {fields} where the table has {width}: {quoted(text)}.{others} Correct the file, "
        f"or pass skip_lines={line} or skip_malformed=true to leave such lines out.",
        field="file",
    )
