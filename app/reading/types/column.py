"""A column before and after its type is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.arrays import Flags, Offsets
from ensembles.schema import Parsed, Spelling, quoted

DatasetType = Literal["numeric", "categorical", "datetime", "text"]
ArrowColumn: TypeAlias = pa.Array | pa.ChunkedArray
_LONGEST_TEXT = 2**30  # The plain string type holds 2 GiB an array.


@dataclass(frozen=True)
class Hints:
    """What the caller, or the rest of the file, says about a column. `place` names a row in a message."""

    name: str
    type: DatasetType | None = None
    missing: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    digits_are_codes: bool = False
    place: Callable[[int], str] = "row {}".format


@dataclass(frozen=True)
class Conventions:
    """How a file writes numbers and dates: what its upload said, and what its columns leave no doubt of."""

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    marks: frozenset[Literal[".", ","]] = frozenset()
    orders: frozenset[str | None] = frozenset()
    has_semicolons: bool = False


@dataclass
class TypedColumn:
    """`cells` keeps the file's text wherever another reading of it is conceivable.

    `ambiguous` says that another decimal mark or date order fits the column too, and `shows_spelling` that
    it rules the others out. `bad_rows` could not be read, and are blank. `are_codes` marks levels that
    would have been numbers but for looking like codes.
    """

    type: DatasetType
    values: ArrowColumn
    spelling: Spelling = field(default_factory=Spelling)
    cells: "Texts | None" = None
    ambiguous: bool = False
    shows_spelling: bool = False
    are_codes: bool = False
    bad_rows: Offsets = field(default_factory=lambda: np.empty(0, np.int64))
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Texts:
    """A column of text. With `indices`, `values` holds each distinct text once, so it is parsed once."""

    values: ArrowColumn
    indices: np.typing.NDArray[np.int32] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.values if self.indices is None else self.indices)

    def encoded(self) -> "Texts":
        if self.indices is not None:
            return self
        values = self.values.cast(pa.large_string()) if self.values.nbytes > _LONGEST_TEXT else self.values
        coded = pc.dictionary_encode(values, null_encoding="encode")
        coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
        return Texts(coded.dictionary, coded.indices.to_numpy())

    def rows(self, chosen: Flags) -> Offsets:
        """The rows that hold the chosen values."""
        return np.flatnonzero(chosen if self.indices is None else chosen[self.indices])

    def spread(self, values: pa.Array) -> pa.Array:
        """From one item a value to one a row."""
        return values if self.indices is None else values.take(self.indices)

    def column(self) -> ArrowColumn:
        """One text a row, as a dictionary if they repeat enough to be stored so."""
        if self.indices is None or len(self.values) > min(self.n_rows // 10, 2**14):
            return self.spread(self.values)
        return self.as_dictionary()

    def as_dictionary(self) -> pa.DictionaryArray:
        """For encoded texts. A null moves from the values to the indices, where Parquet wants it."""
        is_blank = self.values.is_null().to_numpy(zero_copy_only=False)
        codes = pa.array(np.cumsum(~is_blank, dtype=np.int32) - 1, mask=is_blank)
        return pa.DictionaryArray.from_arrays(self.spread(codes), self.values.drop_null(), safe=False)

    def matching(self, pattern: str) -> Flags:
        found = pc.match_substring_regex(self.values, pattern).fill_null(False)
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def example(self, row: int, hints: Hints) -> str:
        text = self.values[int(row if self.indices is None else self.indices[row])].as_py()
        return f"{quoted(text.strip())} on {hints.place(row)}"


def sample(values: ArrowColumn) -> ArrowColumn:
    """A few cells from all along a column, to rule spellings out cheaply."""
    if len(values) <= 256:
        return values
    step = len(values) // 8
    pieces = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    return pa.concat_arrays([chunk for at in range(8) for chunk in pieces[at * step : at * step + 32].chunks])


def n_read(parsed: Parsed) -> int:
    return len(parsed.values) - int(np.count_nonzero(np.isnan(parsed.values)))
