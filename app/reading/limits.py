"""How large a table may be. Readers check before they allocate."""

from dataclasses import dataclass

from app.errors import TooLarge
from app.process.budget import need
from app.settings import Settings


@dataclass(frozen=True)
class Limits:
    """The `_setting` fields name what an operator would raise.

    `copies` is how many times its size a table is counted against the request's share of memory. Once is
    enough in a helper process, whose real memory is watched.
    """

    max_bytes: int
    max_rows: int
    max_columns: int
    max_cells: int
    max_json_depth: int
    bytes_setting: str = "TREESERVE_MAX_UPLOAD_BYTES"
    rows_setting: str = "TREESERVE_MAX_ROWS"
    cells_setting: str = "TREESERVE_MAX_CELLS"
    copies: int = 1

    @staticmethod
    def of(settings: Settings) -> "Limits":
        return Limits(
            settings.max_upload_bytes,
            settings.max_rows,
            settings.max_columns,
            settings.max_cells,
            settings.max_json_depth,
        )

    def check_bytes(self, size: int) -> None:
        _check(size, self.max_bytes, "bytes once unpacked", self.bytes_setting)
        need("table", self.copies * size)

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        _check(n_columns, self.max_columns, "columns", "TREESERVE_MAX_COLUMNS")
        _check(n_rows, self.max_rows, "rows", self.rows_setting)
        self.check_cells(n_rows * n_columns)

    def check_cells(self, n_cells: int) -> None:
        _check(n_cells, self.max_cells, "cells", self.cells_setting)
        # A blank or repeated cell takes next to nothing in a file, and as much as any other in memory.
        self.check_bytes(8 * n_cells)


def _check(amount: int, limit: int, unit: str, setting: str) -> None:
    if amount > limit:
        raise TooLarge(f"The table has more than {limit:,} {unit}. Send less, or raise {setting}.")
