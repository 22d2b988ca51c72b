"""What was odd about the rows that were encoded, told in a few short warnings however many rows there are."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

EXAMPLES = 3
# What Arrow calls the unnamed index of a pandas DataFrame.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_LISTED = 8
_LONGEST_QUOTE = 60


def name_key(name: str) -> str:
    """A name without its case and stray spaces, which change when a file is saved again."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def quoted(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def listing(values: Sequence[Any]) -> str:
    return _shortened([quoted(value) for value in values[:_LISTED]], len(values))


def _shortened(shown: list[str], total: int) -> str:
    return ", ".join(shown) + (f" and {total - len(shown)} more" if total > len(shown) else "")


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


class Findings:
    """May follow all the chunks of a large table. `expected` names extra fields that need no warning.

    Checking ranges takes a pass over the matrix, which a caller that drops the warnings can save.
    """

    def __init__(self, expected: Collection[str] = (), *, checks_ranges: bool = True) -> None:
        self.expected = expected
        self.checks_ranges = checks_ranges
        self.n_rows = 0
        # Whether some number's text has the other decimal mark, and whether some reads under both.
        self.has_other_mark = self.has_doubtful_number = False
        self.ignored: dict[str, None] = {}
        self.unseen_levels: dict[str, list[str]] = {}
        self.unseen_rows: dict[str, int] = {}
        self.blank_rows: dict[str, int] = {}
        self.far_rows: dict[str, int] = {}
        self.far_examples: dict[str, str] = {}
        self.converted_zones: dict[str, str] = {}

    def note_ignored(self, names: Sequence[str]) -> None:
        expected = set(map(name_key, self.expected))
        unexpected = (name for name in names if name_key(name) not in expected)
        self.ignored.update((name, None) for name in unexpected if not UNNAMED_INDEX.fullmatch(name))

    def note_unseen(self, column: str, level: str) -> None:
        examples = self.unseen_levels.setdefault(column, [])
        if len(examples) < EXAMPLES and level not in examples:
            examples.append(level)

    def warnings(self) -> list[str]:
        warnings = []
        if self.unseen_rows:
            shown = [
                f"{quoted(name)} ({_rows(count)}: {listing(self.unseen_levels[name])})"
                for name, count in list(self.unseen_rows.items())[:_LISTED]
            ]
            columns = _shortened(shown, len(self.unseen_rows))
            warnings.append(f"Levels never seen in training are treated as blank, in {columns}.")
        if self.blank_rows:
            shown = [f"{quoted(name)} ({_rows(n)})" for name, n in list(self.blank_rows.items())[:_LISTED]]
            columns = _shortened(shown, len(self.blank_rows))
            warnings.append(f"Blanks where the training data had none, in {columns}.")
        if self.far_rows:
            shown = [
                f"{quoted(name)} ({_rows(count)}, first {self.far_examples[name]})"
                for name, count in list(self.far_rows.items())[:_LISTED]
            ]
            warnings.append(
                f"Values far outside the training range, in {_shortened(shown, len(self.far_rows))}. "
                "Check their unit: trees answer for them as for the nearest value in training."
            )
        if self.converted_zones:
            shown = [f"{quoted(name)} ({zone})" for name, zone in self.converted_zones.items()][:_LISTED]
            warnings.append(
                "Times whose offset from UTC differs from the training data's were converted to that, in "
                f"{_shortened(shown, len(self.converted_zones))}. A time with no offset is read as written."
            )
        if self.ignored:
            warnings.append(f"Fields that the model does not use are ignored: {listing(list(self.ignored))}.")
        return warnings
