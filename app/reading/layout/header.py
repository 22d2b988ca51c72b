"""Finding the column names among the first rows of a text file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from app.reading.formats.grid import COLUMNS_STUDIED, Row, usual_width
from app.reading.values import is_value, is_word
from ensembles.errors import InputError
from ensembles.schema import name_key


@dataclass(frozen=True)
class Layout:
    """Positions among the rows: of the header, if there is one, and of the first row of data."""

    header: int | None
    first_data: int
    guessed_no_header: bool = False


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], header_row: int | None, expected: Sequence[str]
) -> Layout:
    """`rows` are trimmed cells, and `lines` their line numbers."""
    if header_row == 0:
        return Layout(None, 0)
    if header_row is not None:
        if header_row not in lines or not any(rows[lines.index(header_row)]):
            raise InputError(f"header_row is {header_row}, but that line holds no names.", field="header_row")
        return Layout(lines.index(header_row), lines.index(header_row) + 1)
    if expected and (header := _row_naming(rows, expected)) is not None:
        return Layout(header, header + 1)
    head = _Head([row[:COLUMNS_STUDIED] for row in rows])
    if expected and all(map(str.isdigit, expected)) and not head.has_labels(head.first_full):
        return Layout(None, head.first_of_data())
    return head.guess()


def fit_header(head: Sequence[Row], layout: Layout) -> Row:
    """One name for each field of the data; blank where there is none."""
    rows = [row for row in head[layout.first_data :] if any(row)]
    width = usual_width(rows)
    if layout.header is None:
        return [""] * max(width, 1)
    header = head[layout.header]
    regular = [row for row in rows if len(row) == width]
    if width > len(header) and not any(any(row[len(header) :]) for row in regular):
        return header + [""] * (width - len(header))
    if 0 < width < len(header) and not any(header[width:]):
        return header[:width]
    # R's write.table gives its row numbers no name and no separator in the header.
    if width == len(header) + 1 > 2 and all(row[0] == str(number) for number, row in enumerate(rows, 1)):
        return ["", *header] if len(rows) > 2 else header
    return header


def _row_naming(rows: Sequence[Row], expected: Sequence[str]) -> int | None:
    wanted = set(map(name_key, expected))
    # Data may well hold some of the names 0, 1, 2, so those count only all together and in their places.
    if all(map(str.isdigit, expected)):
        first = next((at for at, row in enumerate(rows) if any(row)), 0)
        are_positions = wanted <= set(map(str, range(len(rows[first]))))
        is_header = wanted <= set(rows[first]) and (not are_positions or _counts_up(rows[first], least=1))
        return first if is_header else None
    found = (
        at for at, row in enumerate(rows) if 2 * len(wanted.intersection(map(name_key, row))) > len(wanted)
    )
    return next(found, None)


def _counts_up(row: Row, least: int) -> bool:
    """Whether the row's numbers are names: 0, 1, 2 as pandas writes them, years, or wavelengths."""
    values = [cell for cell in row if is_value(cell)]
    if len(values) < least or not all(cell.isascii() and cell.isdigit() for cell in values):
        return False
    numbers = [int(cell) for cell in values]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) >= 5 or all(1800 <= number <= 2200 for number in numbers):
        return len(steps) == 1 and min(steps) > 0
    return steps <= {1} and numbers[:1] == [0]


class _Head:
    """The first rows, and which of their columns hold numbers or dates."""

    def __init__(self, rows: list[Row]) -> None:
        self.width = max(map(len, rows))
        self.rows = [row + [""] * (self.width - len(row)) for row in rows]
        self.lengths = [len(row) for row in rows]
        self.filled = [sum(map(bool, row)) for row in rows]
        self.present = [at for at, count in enumerate(self.filled) if count]
        # Titles are at the top, so the lower rows show what data looks like.
        body = [self.rows[at] for at in self.present[len(self.present) // 2 :]]
        columns = list(zip(*body, strict=True))
        self.value_columns = [
            at for at, cells in enumerate(columns) if sum(map(is_value, cells)) > sum(map(is_word, cells))
        ]
        self.text_columns = [
            at
            for at, cells in enumerate(columns)
            if at not in self.value_columns and any(map(is_word, cells))
        ]
        self.used = len(self.value_columns) + len(self.text_columns)
        self.first_full = next((at for at in self.present if not self._is_note(at)), self.present[0])

    def guess(self) -> Layout:
        first = self.first_full
        if self.has_labels(first) or self._has_numbered_names(first) or self._names_a_text_table(first):
            labels = self._label_rows_from(first)
            # Group names and units have gaps and repeats, and codes such as X1 are shorter than real names.
            header = max(labels, key=lambda at: (len(set(self.rows[at]) - {""}), len("".join(self.rows[at]))))
            return Layout(header, labels[-1] + 1)
        above = [at for at in self.present if at < first]
        if above and self.has_labels(above[-1]) and self.filled[above[-1]] > 1:
            return Layout(above[-1], above[-1] + 1)
        return Layout(None, self.first_of_data(), guessed_no_header=True)

    def first_of_data(self) -> int:
        """With no header, only lines of words alone are titles: a sparse row with a number is data."""
        above = (at for at in self.present if at < self.first_full)
        return next((at for at in above if self._count(at)[1]), self.first_full)

    def has_labels(self, at: int) -> bool:
        words, values = self._count(at)
        return words > 0 and words >= values

    def _label_rows_from(self, first: int) -> list[int]:
        """A row of names and those right below it that are no data either: more names, or units."""
        labels = [first]
        for at in range(first + 1, min(first + 4, len(self.rows) - 1)):
            words, values = self._count(at)
            texts = [self.rows[at][column] for column in self.text_columns]
            above = [self.rows[at - 1][column] for column in (*self.value_columns, *self.text_columns)]
            # One word among the numbers could be a mistyped cell, so it needs a second sign.
            sure = words > 1 or len(set(above) - {""}) < self.used - 1 or (self.used > 2 and not any(texts))
            no_units = set(self.rows[at]) - {""} == {"-"}
            if not no_units and (values or not words or not sure or self._recurring(at)):
                break
            labels.append(at)
        return labels

    def _count(self, at: int) -> tuple[int, int]:
        """The words and the values that a row has in the columns of values."""
        cells = [self.rows[at][column] for column in self.value_columns]
        return sum(map(is_word, cells)), sum(map(is_value, cells))

    def _is_note(self, at: int) -> bool:
        row = self.rows[at]
        if row[0].startswith("```") or (row[0].startswith("#") and self.lengths[at] < self.used):
            return True
        if self.filled[at] < self.used:
            # pandas leaves the index unnamed, so ",price" is a whole header.
            unnamed_index = not row[0] and self.filled[at] == self.used - 1
            return not unnamed_index and self.filled[at] <= max(2, self.used // 2) and self._names_follow(at)
        # In a narrow table a title fills its row, and only the empty line below it sets it apart.
        gap = next(
            (after for after in range(at, min(at + 8, len(self.rows) - 1)) if not self.filled[after]), 0
        )
        return (
            self.used <= 2
            and gap > 0
            and self.has_labels(gap + 1)
            and self.rows[gap + 1] not in self.rows[:gap]
        )

    def _names_follow(self, at: int) -> bool:
        """False for a header with blank names right above its data."""
        following = next((after for after in self.present if after > at), None)
        if following is None:
            return False
        return self.filled[at] == 1 or self.filled[following] < self.used or not self._count(following)[1]

    def _has_numbered_names(self, at: int) -> bool:
        following = [after for after in self.present if after > at][:2]
        if _counts_up(self.rows[at], least=2):
            return not any(_counts_up(self.rows[after], least=2) for after in following)
        # A name over numbers, beside names that are numbers themselves: id, 10, 20.
        return self._count(at)[0] > 0 and not self._recurring(at)

    def _names_a_text_table(self, at: int) -> bool:
        return not self._count(at)[1] and 2 * self._recurring(at) <= len(self.text_columns)

    def _recurring(self, at: int) -> int:
        """How many of a row's texts come again in their columns, as levels do and names do not."""
        row = self.rows[at]
        below = [other for other in self.rows[at + 1 :] if other != row or self.width == 1]
        return sum(
            bool(row[column]) and any(other[column] == row[column] for other in below)
            for column in self.text_columns
        )
