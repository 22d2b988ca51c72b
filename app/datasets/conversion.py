"""From an uploaded file to a stored table and its description. It needs no database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from app.datasets.names import Names
from app.datasets.profile import preview, profile_column
from app.datasets.schemas import UploadOptions
from app.datasets.stored import write_table
from app.reading.inference import DatasetType, Hints, type_table
from app.reading.readers import Cells, Limits, read_cells
from app.settings import Settings
from ensembles.errors import InputError
from ensembles.parallel import thread_count

_MOST_WARNINGS = 30
# With fewer rows a column's work is mostly Python, which threads would only take turns at.
_ROWS_FOR_THREADS = 20_000


def convert_upload(
    source: Path, destination: Path, options: UploadOptions, settings: Settings, charset: str | None = None
) -> dict[str, Any]:
    """Write the typed table to `destination`, and give the fields of the dataset's row.

    `source` is deleted once it is read, to make room. `charset` is the one that the request declared.
    """
    cells = read_cells(source, limits=Limits.of(settings), options=options)
    source.unlink()
    n_rows, n_columns = cells.table.shape
    if not (n_rows and n_columns):
        raise InputError(" ".join(["The file has no rows of data.", *cells.warnings]), field="file")
    if cells.encoding == "cp1252" and options.encoding is None:
        cells.warnings.append("Read as Windows-1252. If letters look wrong, set the `encoding` option.")

    hints = _hints(cells, options)
    threads = thread_count(settings.threads) if n_rows >= _ROWS_FOR_THREADS else 1
    columns, habits = type_table(cells, hints, threads)
    with ThreadPoolExecutor(threads) as pool:
        writing = pool.submit(write_table, destination, [hint.name for hint in hints], columns, habits)
        profiles = list((pool.map if threads > 1 else map)(profile_column, columns, hints))
        writing.result()

    warnings = cells.warnings + [warning for column in columns for warning in column.warnings]
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [
            f"{len(warnings) - _MOST_WARNINGS} more warnings stand beside their columns."
        ]
    return {
        "name": "".join(filter(str.isprintable, options.name or "")) or "dataset",
        "format": cells.format,
        "n_rows": n_rows,
        "n_columns": n_columns,
        "skipped_rows": cells.skipped_rows,
        "warnings": warnings,
        "columns": [profile.model_dump() for profile in profiles],
        "preview": preview(columns),
    }


def _hints(cells: Cells, options: UploadOptions) -> list[Hints]:
    names = Names(cells.table.column_names)
    overrides = (override.rpartition(":") for override in options.types)
    types = {names.find(name, "types"): cast(DatasetType, kind) for name, _, kind in overrides}
    missing = tuple(marker.strip() for marker in options.missing)
    return [
        Hints(name, types.get(name), missing, options.decimal, options.date_order, place=cells.place)
        for name in cells.table.column_names
    ]
