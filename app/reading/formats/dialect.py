"""How a text file separates and quotes its fields, told from its first lines.

General sniffers settle on one column when a file has a title, and on the comma when it has decimal commas.
Scoring each separator by the table that it gives handles both.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from mmap import mmap
from typing import TYPE_CHECKING

from app.reading.formats.grid import COLUMNS_STUDIED, Row, usual_width
from app.reading.values import is_value
from ensembles.errors import InputError
from ensembles.schema import Spelling, spells_number

if TYPE_CHECKING:
    from _csv import Reader

LONGEST_ROW = 2**22
# On a tie the comma loses, since it also stands inside numbers and sentences.
_SEPARATORS = "\t;|,"
# The ASCII unit separator: it splits nothing, so each line is one cell.
_NO_SEPARATOR = "\x1f"
_LINE = re.compile(rb"[^\r\n]{1,%d}(?:\r\n?|\n)?|\r\n?|\n" % LONGEST_ROW)
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_DECIMAL_COMMA = [Spelling(decimal=",")]

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    """`padded` files have spaces before quotes, or line their columns up with runs of spaces."""

    separator: str
    escape: str | None = None
    padded: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.separator,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def rows(self, lines: Sequence[str]) -> list[Row]:
        return [list(map(str.strip, row)) for row in self.reader(lines)]

    def without_padding(self, data: bytes) -> bytes:
        quoted = rb'("(?:[^"]|"")*+")'
        if self.separator == " ":
            return re.sub(quoted + rb"|(?<![^ \r\n]) ++| ++(?![^\r\n])", rb"\1", data)
        return re.sub(quoted + rb'|(?<=%s) ++(?=")' % re.escape(self.separator.encode()), rb"\1", data)


@dataclass(frozen=True)
class Head:
    """The first rows of a file, with the line and the byte at which each starts, and one more of both."""

    rows: list[Row]
    lines: list[int]
    offsets: list[int]


def row_too_long() -> InputError:
    return InputError(
        f"A row is longer than {LONGEST_ROW // 2**21} MiB. Look for a quote that is never closed.",
        field="file",
    )


def first_lines(data: bytes | mmap, start: int, count: int) -> list[str]:
    lines = []
    for match in islice(_LINE.finditer(data, start), count):
        lines.append(match[0].decode(errors="replace"))
        if match.end() > 4 * LONGEST_ROW:
            break
    return lines


def read_head(lines: list[str], start: int, dialect: Dialect) -> Head:
    reader = dialect.reader(lines)
    rows, starts = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)))
        starts.append(reader.line_num)
    if _EXCEL_HINT.fullmatch(lines[0]):
        rows[0] = []
    offsets = list(accumulate((len(line.encode()) for line in lines), initial=start))
    return Head(rows, [line + 1 for line in starts], [offsets[line] for line in starts])


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    if separator is None and (hint := _EXCEL_HINT.fullmatch(lines[0])) and hint[1] in _SEPARATORS:
        separator = hint[1]
    dialect = Dialect(separator or _find_separator([line for line in lines if line.strip()]))
    text = "".join(lines)
    if '\\"' in text and _misquoted(lines, dialect) > _misquoted(lines, replace(dialect, escape="\\")):
        dialect = replace(dialect, escape="\\")
    padded = replace(dialect, padded=True)
    if dialect.separator == " " or (' "' in text and padded.rows(lines) != dialect.rows(lines)):
        return padded
    return dialect


def _misquoted(lines: list[str], dialect: Dialect) -> bool:
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error:
        return True
    return False


def _find_separator(lines: list[str]) -> str:
    text = "".join(lines)
    scores = {mark: _score(Dialect(mark, padded=True).rows(lines)) for mark in _SEPARATORS if mark in text}
    if (
        len(lines) > 1
        and "," not in lines[0]
        and all(spells_number(line.strip(), _DECIMAL_COMMA) for line in lines[1:])
    ):
        return _NO_SEPARATOR  # One name over numbers with a decimal comma.
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    # Spaces also stand between words, so they separate only a table that is mostly numbers.
    rows = [line.split() for line in lines]
    cells = [cell for row in rows for cell in row]
    regular = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    return " " if regular and 2 * sum(map(is_value, cells)) > len(cells) else _NO_SEPARATOR


def _score(rows: list[Row]) -> float:
    """The share of rows of one width, and a little more if the first of those could be names."""
    width = usual_width([row for row in rows if len(row) > 1])
    regular = [row for row in rows if len(row) == width]
    if not width:
        return 0
    share = len(regular) / len(rows)
    named = not any(map(is_value, regular[0][:COLUMNS_STUDIED]))
    if share < 0.5 and len(rows[0]) != width and not (named and rows[-2:] == regular[-2:]):
        return 0
    return share + 0.2 * named
