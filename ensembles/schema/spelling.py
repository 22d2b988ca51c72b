"""How a column's values are written as text. It is settled once, from the whole column, and then stored."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, TypeAdapter

from ensembles.arrays import Flags, Floats
from ensembles.schema.cells import distinct_texts

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd", "time"]

# Blank among numbers and dates, in any case. Among categories these can be levels: NA is Namibia.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "missing"}
    | {"?", "-", "--", ".", "\\n"}
)
_METADATA_KEY = b"treeserve.spelling"
# Two units that are more than a word beside the number: 12% is 0.12, and PT2H is 7,200 seconds.
PERCENT, DURATION = "%", "duration"


class Parsed(NamedTuple):
    """A column of text, read. `values` is NaN where a cell is blank, or `bad`: it could not be read.

    `is_bare` says that no number has a unit or any other formatting. `offsets` are the times' offsets from
    UTC in seconds, with NaN where a time has none.
    """

    values: Floats
    bad: Flags
    is_bare: bool = False
    offsets: Floats | None = None


@dataclass(frozen=True)
class Spelling:
    """Model files and datasets store this, so each default is how values were read before its field existed.

    - `missing` lists the column's own markers for a blank.
    - `thousands` is set only where the column used one.
    - `unit` is the currency or unit that stands beside the numbers.
    - With no `date_order`, a date is read only if its day and month cannot be confused. "time" says that
      18.00.00 is a time of day.
    - `last_year` is the latest that a year of two digits can stand for; None means 2068, as in POSIX.
    - `zone` is the clock that the times are on: see `zones.py`.
    """

    missing: tuple[str, ...] = ()
    decimal: DecimalMark = "."
    thousands: Literal["", ",", ".", " ", "'"] = ""
    date_order: DateOrder | None = None
    unit: Annotated[str, Field(max_length=40)] = ""
    last_year: Annotated[int, Field(ge=0, le=10_100)] | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        if self.decimal == self.thousands:
            raise ValueError("the decimal mark and the thousands separator must differ")

    @staticmethod
    def of(field: pa.Field) -> "Spelling | None":
        stored = (field.metadata or {}).get(_METADATA_KEY)
        return _JSON.validate_json(stored) if stored else None

    def attach(self, field: pa.Field) -> pa.Field:
        """The field with this spelling in its metadata, which Parquet keeps and training reads."""
        return field.with_metadata({**(field.metadata or {}), _METADATA_KEY: _as_json(self)})

    def overridden(self, decimal: DecimalMark | None, date_order: DateOrder | None) -> "Spelling":
        spelling = self
        if decimal:
            spelling = replace(spelling, decimal=decimal, thousands="." if decimal == "," else ",")
        if date_order and self.date_order != "time":
            spelling = replace(spelling, date_order=date_order)
        return spelling

    def with_markers(self, cells: pa.Array | pa.ChunkedArray, parsed: Parsed) -> "Spelling":
        """With the texts that these cells have for a blank among its own."""
        blank = np.isnan(parsed.values)
        markers = []
        if np.count_nonzero(blank) > cells.null_count:
            markers = distinct_texts(cells, blank & ~parsed.bad).to_pylist()
        return replace(self, missing=tuple(sorted({*self.missing, *markers} - {""})))

    def is_blank(self, text: str) -> bool:
        """Whether trimmed text stands for no value, in a column of numbers or dates."""
        return text in self.missing or text.lower() in MISSING_MARKERS

    def without_blanks(self, cells: pa.Array) -> pa.Array:
        """`is_blank` for a whole column: the cells trimmed, and null where blank."""
        cells = pc.utf8_trim_whitespace(cells)
        blank = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_MARKERS, cells.type))
        if self.missing:
            blank = pc.or_(blank, pc.is_in(cells, pa.array(self.missing, cells.type)))
        return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


PLAIN = Spelling()
# Every way in which numbers are written, the likeliest first.
SPELLINGS = (
    PLAIN,
    Spelling(decimal=","),
    Spelling(decimal=".", thousands=","),
    Spelling(decimal=",", thousands="."),
    Spelling(decimal=".", thousands=" "),
    Spelling(decimal=",", thousands=" "),
    Spelling(decimal=".", thousands="'"),
)
_JSON = TypeAdapter(Spelling)


@lru_cache(maxsize=64)
def _as_json(spelling: Spelling) -> bytes:
    """The columns of a wide table share a few spellings."""
    return _JSON.dump_json(spelling, exclude_defaults=True)
