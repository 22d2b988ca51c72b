"""From an uploaded file to a stored table and its description. It needs no database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.names import Names
from app.datasets.profile import preview, profile_column
from app.datasets.schemas import UploadOptions
from app.datasets.stored import write_table
from app.reading import Limits, RawTable, lay_out, open_table
from app.reading.types import DatasetType, Hints, type_table
from app.settings import Settings
from ensembles.errors import InputError
from ensembles.parallel import thread_count
from ensembles.schema import is_text, quoted

_MOST_WARNINGS = 30
# With fewer rows a column's work is mostly Python, which threads would only take turns at.
_ROWS_FOR_THREADS = 20_000


def convert_upload(
    source: Path, destination: Path, options: UploadOptions, settings: Settings, charset: str | None = None
) -> dict[str, Any]:
    """Write the typed table to `destination`, and give the fields of the dataset's row.

    `source` is deleted once it is read, to make room. `charset` is the one that the request declared.
    """
    limits = Limits.of(settings)
    raw = lay_out(open_table(source, limits, options, charset), limits, options)
    source.unlink()
    n_rows, n_columns = raw.table.shape
    if not (n_rows and n_columns):
        raise InputError(" ".join(["The file has no rows of data.", *raw.warnings]), field="file")
    is_guessed = raw.encoding == "cp1252" and not (options.encoding or charset)
    if is_guessed and (example := _accented_text(raw.table)):
        raw.warnings.append(
            f"Read as Windows-1252, which gives {quoted(example)}. If its letters look "
            "wrong, set the `encoding` option."
        )

    hints = _hints(raw, options)
    threads = thread_count(settings.threads) if n_rows >= _ROWS_FOR_THREADS else 1
    columns, conventions = type_table(raw, hints, threads)
    with ThreadPoolExecutor(threads) as pool:
        writing = pool.submit(write_table, destination, [hint.name for hint in hints], columns, conventions)
        profiles = list((pool.map if threads > 1 else map)(profile_column, columns, hints))
        writing.result()

    warnings = raw.warnings + [warning for column in columns for warning in column.warnings]
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [
            f"{len(warnings) - _MOST_WARNINGS} more warnings stand beside their columns."
        ]
    return {
        "name": "".join(filter(str.isprintable, options.name or "")) or "dataset",
        "format": raw.format,
        "n_rows": n_rows,
        "n_columns": n_columns,
        "skipped_rows": raw.skipped_rows,
        "warnings": warnings,
        "columns": profiles,
        "preview": preview(columns),
    }


def _accented_text(table: pa.Table) -> str:
    """A name or a cell that another encoding would have read otherwise."""
    for name in table.column_names:
        if not name.isascii():
            return str(name)
    for column in table.columns:
        if is_text(column.type) and (row := pc.index(pc.string_is_ascii(column), False).as_py()) >= 0:
            return str(column[row].as_py())
    return ""


def _hints(raw: RawTable, options: UploadOptions) -> list[Hints]:
    names = Names(raw.table.column_names)
    overrides = (override.rpartition(":") for override in options.types)
    types = {names.find(name, "types"): cast(DatasetType, kind) for name, _, kind in overrides}
    missing = tuple(marker.strip() for marker in options.missing)
    return [
        Hints(name, types.get(name), missing, options.decimal, options.date_order, place=raw.place)
        for name in raw.table.column_names
    ]
