"""A model's input columns, and the encoding of any table under them."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from ensembles.arrays import Flags, Floats, Ints
from ensembles.errors import InputError, ModelFileError
from ensembles.schema.cells import Cells, as_cells
from ensembles.schema.column import Column, cell_error, learn_column
from ensembles.schema.dates import calendar_part
from ensembles.schema.findings import Findings
from ensembles.schema.input_tables import InputTable, Positions, input_table
from ensembles.schema.levels import UNSEEN
from ensembles.schema.names import check_distinct, match_names
from ensembles.schema.ranges import Bounds, Ranges, StoredRanges, column_extremes
from ensembles.schema.spelling import DateOrder, DecimalMark
from ensembles.schema.stored import read_stored

_Getter = Callable[[Any], Sequence[Any]]


class Encoded(NamedTuple):
    """`matrix` is (rows, features), with NaN for a blank or an unseen level. It may be the input itself."""

    matrix: Floats
    warnings: list[str]


class _Stored(BaseModel, extra="forbid"):
    names: list[str]
    with_blanks: list[int]
    detailed: dict[int, Column]
    ranges: StoredRanges | None = None


def _getter(keys: Sequence[Any]) -> _Getter:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: (row[keys[0]],)


class Schema:
    """Feature j is column j: a number, a level's index or an instant. Calendar parts follow the columns.

    Only the columns that are more than plain numbers are `detailed`, so a wide table costs no work a column.
    Older model files have no `ranges`.
    """

    def __init__(
        self,
        names: Sequence[str],
        detailed: Mapping[int, Column],
        has_blanks: Flags,
        ranges: Ranges | None = None,
    ) -> None:
        self.names = tuple(names)
        self._detailed = dict(sorted(detailed.items()))
        self._has_blanks = has_blanks
        self._ranges = ranges
        self._converted = [
            (at, self._described(at))
            for at, column in self._detailed.items()
            if not column.takes_numbers_as_they_are
        ]
        self._parts = [(at, part) for at, column in self._converted for part in column.parts]
        self._n_features = len(names) + len(self._parts)
        self.feature_columns: Ints = np.arange(self._n_features, dtype=np.int32)
        self.feature_columns[len(names) :] = [at for at, _ in self._parts]
        self.feature_levels: Ints = np.zeros(self._n_features, np.int32)
        for at, column in self._converted:
            self.feature_levels[at] = len(column.levels)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(map(self._described, range(len(self.names))))

    def _described(self, at: int) -> Column:
        column = self._detailed.get(at) or Column(self.names[at])
        low = high = None
        if self._ranges and column.type != "categorical":
            low, high = float(self._ranges.low[at]), float(self._ranges.high[at])
        return replace(column, has_blanks=bool(self._has_blanks[at]), low=low, high=high)

    @property
    def has_ranges(self) -> bool:
        return self._ranges is not None

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return self.names + tuple(f"{self.names[at]}.{part}" for at, part in self._parts)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Schema) and self.to_json() == other.to_json())

    def to_json(self) -> dict[str, Any]:
        with_blanks = np.flatnonzero(self._has_blanks).tolist()
        ranges = self._ranges and self._ranges.stored()
        stored = _Stored(
            names=list(self.names), with_blanks=with_blanks, detailed=self._detailed, ranges=ranges
        )
        return stored.model_dump(mode="json", exclude_defaults=True)

    @staticmethod
    def from_json(document: Any) -> "Schema":
        stored = read_stored(_Stored, document, "schema")
        names, ranges = stored.names, None
        if stored.ranges:
            ranges = Ranges(*(np.array(getattr(stored.ranges, end), np.float64) for end in Ranges._fields))
        if (
            not 0 < len(names) == len(set(names))
            or not all(0 <= at < len(names) for at in (*stored.with_blanks, *stored.detailed))
            or any(len(values) != len(names) for values in ranges or ())
            or any(
                c.name != names[at] or len(set(c.levels)) < len(c.levels) for at, c in stored.detailed.items()
            )
        ):
            raise ModelFileError("The model's schema is not valid: its columns or levels do not agree.")
        has_blanks = np.zeros(len(names), np.bool_)
        has_blanks[stored.with_blanks] = True
        return Schema(names, stored.detailed, has_blanks, ranges)

    def overridden(self, decimal: DecimalMark | None, date_order: DateOrder | None) -> "Schema":
        """This schema for text that the caller says is written otherwise than the training data."""
        detailed = {
            at: replace(column, spelling=column.spelling.overridden(decimal, date_order))
            for at, column in enumerate(self.columns)
        }
        return Schema(self.names, detailed, self._has_blanks, self._ranges)

    @staticmethod
    def learn(source: InputTable) -> tuple["Schema", Floats]:
        """The schema that a training table describes, and the table's matrix under it."""
        if not source.n_columns:
            raise InputError("X has no columns to learn from.", field="X")
        check_distinct(source.names or ())
        names = source.names or [f"{at}" for at in range(source.n_columns)]
        detailed = {}

        def learn(at: int, cells: Cells) -> Floats:
            column, values = learn_column(names[at], cells, source.spelling(at))
            if column != Column(names[at]):
                detailed[at] = column
            return values

        everything = np.ones(len(names), np.bool_)
        matrix = _assemble(source, np.arange(len(names)), everything, len(names), learn)
        schema = Schema(names, detailed, np.zeros(len(names), np.bool_))
        if schema._parts:
            # How many features the dates add is known only now. Column-major, the matrix grows in place.
            features: Any = matrix.base
            features.resize((schema._n_features, source.n_rows), refcheck=False)
            matrix = features.T
        schema = schema._with_ranges_of(matrix)
        schema._add_calendar_parts(matrix)
        return schema, matrix

    def _with_ranges_of(self, matrix: Floats) -> "Schema":
        """This schema with the blanks and the ranges of its training matrix."""
        values = matrix[:, : len(self.names)]
        # A blank makes its column's minimum NaN, so only those columns need another pass.
        low, high = column_extremes(values)
        has_blanks = np.isnan(low)
        for at in np.flatnonzero(has_blanks).tolist():
            low[at], high[at] = np.fmin.reduce(values[:, at]), np.fmax.reduce(values[:, at])
        if np.isinf(low).any() or np.isinf(high).any():
            self._refuse_infinity(values, 0)
        is_category = self.feature_levels[: len(self.names)] > 0
        return Schema(self.names, self._detailed, has_blanks, Ranges.learn(values, low, high, ~is_category))

    def encode(self, table: Any, findings: Findings | None = None) -> Encoded:
        """A DataFrame, an Arrow table or a list of dicts, matched by name; or a 2-D array, by position.

        Values far outside the training range are looked for only if `findings` are given.
        """
        findings = findings or Findings(checks_ranges=False)
        if type(table) is np.ndarray and not self._converted:
            if table.dtype.kind in "biuf" and table.shape[1:] == (self._n_features,):
                return self._finish(table.astype(np.float64, copy=False), findings)
        elif type(table) is list and (not table or isinstance(table[0], dict)):
            return self.encode_records(table, findings)
        return self._encode_source(input_table(table), findings)

    def encode_records(self, records: list[dict[str, Any]], findings: Findings) -> Encoded:
        return self.encode_values(self._record_values(records, findings), len(records), findings)

    def encode_rows(
        self, names: Sequence[str], rows: Sequence[Sequence[Any]], findings: Findings | None = None
    ) -> Encoded:
        """Rows of values under one list of names."""
        findings = findings or Findings()
        for row, values in enumerate(rows, findings.n_rows):
            if not isinstance(values, list | tuple) or len(values) != len(names):
                raise InputError(f"Row {row} is not a list of {len(names)} values, one a column.", row=row)
        in_order = rows if tuple(names) == self.names else map(_getter(self._match(names, findings)), rows)
        return self.encode_values(in_order, len(rows), findings)

    def encode_values(self, rows: Iterable[Sequence[Any]], n_rows: int, findings: Findings) -> Encoded:
        """Rows in column order. `struct` converts a row's numbers in one call, and refuses other values."""
        matrix = np.empty((n_rows, self._n_features))
        pack, converted, row_bytes = self._pack_row, self._converted, 8 * self._n_features
        for row, values in enumerate(rows):
            try:
                numbers = values
                if converted:
                    numbers = list(values)
                    for at, column in converted:
                        numbers[at] = column.read(values[at], findings)
                pack(matrix, row * row_bytes, *numbers)
            except (struct.error, ValueError, OverflowError):
                pack(matrix, row * row_bytes, *self._read_row(values, findings.n_rows + row, findings))
        return self._finish(matrix, findings)

    def encode_columns(self, columns: Mapping[str, Cells], findings: Findings | None = None) -> Encoded:
        cells = list(columns.values())
        n_rows = len(cells[0]) if cells else 0
        for name, values in columns.items():
            if len(values) != n_rows:
                raise InputError(
                    f"Column {name!r} has {len(values)} values; the first has {n_rows}.", field=name
                )
        source = InputTable(list(columns), n_rows, len(cells), cells.__getitem__)
        return self._encode_source(source, findings or Findings())

    def column_features(self, position: int, values: Any) -> Floats:
        """The features of one column alone, in the order in which they stand in the matrix."""
        column = replace(self.columns[position], low=None, high=None)
        alone = Schema([column.name], {0: column}, np.ones(1, np.bool_))
        return alone.encode_columns({column.name: as_cells(values)}).matrix

    def capped(self, matrix: Floats, position: int, highest: float) -> Floats:
        """A copy of encoded rows in which one column is at most `highest`. A date's calendar parts follow."""
        capped = np.array(matrix)
        capped[:, position] = np.minimum(matrix[:, position], highest)
        self._add_calendar_parts(capped)
        return capped

    def _match(self, names: Sequence[str], findings: Findings, row: int | None = None) -> list[int]:
        positions, spare = match_names(self.names, names, row)
        findings.note_ignored(spare)
        return positions

    def _encode_source(self, source: InputTable, findings: Findings) -> Encoded:
        n_columns = len(self.names)
        if source.names is None and source.n_columns != n_columns:
            raise InputError(f"X has {source.n_columns} columns, but the model takes {n_columns}.", field="X")
        in_order = source.names is None or tuple(source.names) == self.names
        positions = np.arange(n_columns) if in_order else np.array(self._match(source.names or (), findings))
        as_they_are = np.ones(n_columns, np.bool_)
        as_they_are[[at for at, _ in self._converted]] = False

        def read(at: int, cells: Cells) -> Floats:
            return self.columns[at].read_all(cells, findings)

        had_other_mark = findings.has_other_mark
        matrix = _assemble(source, positions, as_they_are, self._n_features, read)
        if findings.has_other_mark and not had_other_mark:
            # The columns that were read before the other decimal mark showed itself need a closer look.
            return self._encode_source(source, findings)
        return self._finish(matrix, findings)

    @cached_property
    def _by_name(self) -> _Getter:
        return _getter(self.names)

    @cached_property
    def _pack_row(self) -> Callable[..., None]:
        return struct.Struct(f"{len(self.names)}d").pack_into

    def _record_values(self, records: list[dict[str, Any]], findings: Findings) -> Iterable[Sequence[Any]]:
        """Each record's values in column order. Names are matched once for each set of keys."""
        getters: dict[tuple[str, ...], _Getter] = {}
        for row, record in enumerate(records, findings.n_rows):
            if not isinstance(record, dict):
                raise InputError(f"Row {row} is not an object of column names and values.", row=row)
            if not getters and len(record) == len(self.names):
                try:
                    yield self._by_name(record)
                    continue
                except KeyError:
                    pass
            keys = tuple(record)
            if keys not in getters:
                getters[keys] = _getter([keys[at] for at in self._match(list(map(str, keys)), findings, row)])
            yield getters[keys](record)

    def _read_row(self, values: Sequence[Any], row: int, findings: Findings) -> list[float]:
        numbers = []
        for column, value in zip(self.columns, values, strict=True):
            try:
                numbers.append(column.read(value, findings))
            except ValueError as problem:
                raise cell_error(column.name, row, value, problem) from None
        return numbers

    def _finish(self, matrix: Floats, findings: Findings) -> Encoded:
        values = matrix[:, : len(self.names)] if self._parts else matrix
        if not (findings.checks_ranges and self._ranges):
            self._note_blanks(values, findings)
        elif n_unusual := self._bounds.count_unusual(values):
            n_blanks = self._note_blanks(values, findings)
            if n_unusual > n_blanks:
                self._note_far_values(values, findings)
        if findings.unseen_levels:
            self._blank_unseen_levels(matrix, findings)
        if self._parts:
            self._add_calendar_parts(matrix)
        findings.n_rows += len(matrix)
        return Encoded(matrix, findings.warnings())

    def _note_blanks(self, values: Floats, findings: Findings) -> int:
        """Note those in columns that had none in training, and count all. An infinity is refused."""
        is_finite = np.isfinite(values)
        if np.count_nonzero(is_finite) == is_finite.size:
            return 0
        self._refuse_infinity(values, findings.n_rows)
        blanks = len(values) - is_finite.sum(axis=0)
        for at in np.flatnonzero((blanks > 0) & ~self._has_blanks):
            name = self.names[at]
            findings.blank_rows[name] = findings.blank_rows.get(name, 0) + int(blanks[at])
        return int(blanks.sum())

    def _refuse_infinity(self, values: Floats, first_row: int) -> None:
        if (infinite := np.isinf(values)).any():
            row, at = map(int, np.argwhere(infinite)[0])
            raise cell_error(
                self.names[at], first_row + row, float(values[row, at]), "is not a finite number"
            )

    @cached_property
    def _bounds(self) -> Bounds:
        assert self._ranges
        is_date = np.zeros(len(self.names), np.bool_)
        is_date[[at for at, column in self._converted if column.type == "datetime"]] = True
        return self._ranges.bounds(is_date)

    def _note_far_values(self, values: Floats, findings: Findings) -> None:
        far = self._bounds.find_far(values)
        for at in np.flatnonzero(far.any(axis=0)).tolist():
            column, rows = self.columns[at], np.flatnonzero(far[:, at])
            findings.far_rows[column.name] = findings.far_rows.get(column.name, 0) + len(rows)
            first, low, high = map(column.show, (values[rows[0], at], column.low or 0, column.high or 0))
            findings.far_examples.setdefault(column.name, f"{first}, where training had {low} to {high}")

    def _blank_unseen_levels(self, matrix: Floats, findings: Findings) -> None:
        for at, column in self._converted:
            if column.name in findings.unseen_levels:
                unseen = matrix[:, at] == UNSEEN
                matrix[unseen, at] = math.nan
                count = findings.unseen_rows.get(column.name, 0) + int(np.count_nonzero(unseen))
                findings.unseen_rows[column.name] = count

    def _add_calendar_parts(self, matrix: Floats) -> None:
        for feature, (at, part) in enumerate(self._parts, len(self.names)):
            matrix[:, feature] = calendar_part(matrix[:, at], part)


def _assemble(
    source: InputTable,
    positions: Positions,
    as_they_are: Flags,
    width: int,
    read: Callable[[int, Cells], Floats],
) -> Floats:
    """A matrix whose column j is the source's `positions[j]`: from its block if it can, else by `read`."""
    block = source.block
    in_block = as_they_are & (block.members[positions] if block else False)
    if block and in_block.all():
        return block.take(positions)
    matrix = np.empty((width, source.n_rows)).T
    if block and in_block.any():
        matrix[:, np.flatnonzero(in_block)] = block.take(positions[in_block])
    for at in np.flatnonzero(~in_block).tolist():
        matrix[:, at] = read(at, source.cells(int(positions[at])))
    return matrix
