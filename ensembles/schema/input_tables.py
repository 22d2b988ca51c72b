"""DataFrames, Arrow tables and 2-D arrays, seen as one kind of thing: named columns of cells."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ensembles.arrays import Flags, Floats
from ensembles.errors import InputError
from ensembles.schema.cells import Cells, as_cells, select
from ensembles.schema.spelling import Spelling

Positions = np.typing.NDArray[np.intp]
# Reaching one column of a DataFrame costs as much as copying this many numbers.
_SHORT_COLUMN = 20_000


class Block(NamedTuple):
    """The columns that hold plain numbers and can be had in one step, however many there are."""

    members: Flags
    take: Callable[[Positions], Floats]


class InputTable(NamedTuple):
    """`names` is None for an array, whose columns go by position. Only a dataset's have a `spelling`."""

    names: Sequence[str] | None
    n_rows: int
    n_columns: int
    cells: Callable[[int], Cells]
    block: Block | None = None
    spelling: Callable[[int], Spelling | None] = lambda position: None

    def select(self, rows: Flags) -> "InputTable":
        block = self.block
        return self._replace(
            n_rows=int(np.count_nonzero(rows)),
            cells=lambda position: select(self.cells(position), rows),
            block=block and Block(block.members, lambda positions: block.take(positions)[rows]),
        )

    def without(self, position: int) -> "InputTable":
        others = [at for at in range(self.n_columns) if at != position]
        return InputTable(
            self.names and [self.names[at] for at in others],
            self.n_rows,
            len(others),
            lambda at: self.cells(others[at]),
            spelling=lambda at: self.spelling(others[at]),
        )


def input_table(table: Any) -> InputTable:
    if isinstance(table, InputTable):
        return table
    if isinstance(table, pa.Table | pa.RecordBatch):
        return InputTable(
            table.column_names,
            table.num_rows,
            table.num_columns,
            lambda position: as_cells(table.column(position)),
            spelling=lambda position: Spelling.of(table.field(position)),
        )
    if hasattr(table, "iloc") and table.ndim == 2:
        return _of_frame(table)
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns"):
        return input_table(pa.table(table))
    return _of_array(table)


def _is_whole(positions: Positions, n_columns: int) -> bool:
    return len(positions) == n_columns and bool((positions == np.arange(n_columns)).all())


def _of_frame(frame: Any) -> InputTable:
    n_rows, n_columns = frame.shape
    dtypes = frame.dtypes.tolist()
    plain = {dtype for dtype in set(dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"}
    members = np.fromiter(map(plain.__contains__, dtypes), np.bool_, n_columns)

    def take(positions: Positions) -> Floats:
        columns = frame if _is_whole(positions, n_columns) else frame.take(positions, axis=1)
        numbers: Floats = columns.to_numpy(np.float64)
        return numbers

    # Beside other columns, a block of tall ones would only be a second copy.
    block = Block(members, take) if n_rows < _SHORT_COLUMN or members.all() else None
    names = list(map(str, frame.columns.tolist()))
    return InputTable(names, n_rows, n_columns, lambda position: as_cells(frame.iloc[:, position]), block)


def _of_array(table: Any) -> InputTable:
    # Left to choose, NumPy would turn the numbers of a mixed list into text.
    array = np.asarray(table, object if isinstance(table, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            f"X must be a table or a 2-D array with rows of equal length; this has {array.ndim} dimensions. "
            "Reshape your data: one row is [[...]].",
            field="X",
        )
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported.", field="X")
    n_rows, n_columns = array.shape

    def take(positions: Positions) -> Floats:
        return (array if _is_whole(positions, n_columns) else array[:, positions]).astype(float, copy=False)

    block = Block(np.ones(n_columns, np.bool_), take) if array.dtype.kind in "biuf" else None
    return InputTable(None, n_rows, n_columns, lambda position: as_cells(array[:, position]), block)
