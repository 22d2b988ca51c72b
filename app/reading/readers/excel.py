"""Excel workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.reading.readers.cells import Cells, column_of
from app.reading.readers.grid import Grid, tidy
from app.reading.readers.header import HEAD_ROWS, find_layout
from app.reading.readers.limits import Limits
from app.reading.readers.options import ReadOptions
from app.reading.readers.sources import Source, content
from ensembles.errors import InputError
from ensembles.schema import level_text, listing, quoted

_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,3})\d""")
_ROW_NUMBER = re.compile(rb"""row r=["'](\d{1,9})""")
# calamine holds every cell of a sheet's rectangle, filled or not, in 32 bytes.
_BYTES_A_CELL = 32


def read_excel(source: Source, limits: Limits, options: ReadOptions, expected: Sequence[str]) -> Cells:
    data = content(source)
    try:
        if data.startswith(b"PK"):
            _check_archive(data, limits)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheet, warnings = _choose_sheet(workbook, options.sheet)
            limits.check_shape(max(0, sheet.height - HEAD_ROWS), sheet.width)
            rows = sheet.to_python(empty_as_none=True)
    except PasswordError:
        raise InputError("The workbook has a password. Save it without one.", field="file") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"The workbook is damaged or cut short: {error}.", field="file") from None

    lines = np.arange(len(rows)) + (sheet.start or (0, 0))[0] + 1
    head = [[_text(value) for value in row] for row in rows[: HEAD_ROWS + (options.header_row or 0)]]
    if not any(map(any, head)):
        raise InputError(f"The sheet {quoted(sheet.name)} is empty.", field="sheet")
    head_lines = lines[: len(head)].tolist()
    layout = find_layout(head, head_lines, options.header_row, expected)
    header = [""] * sheet.width if layout.header is None else head[layout.header]
    columns = [
        column_of(_uniform([row[at] for row in rows[layout.first_data :]]), name)
        for at, name in enumerate(header)
    ]
    body = pa.table(columns, names=[str(at) for at in range(len(columns))])
    grid = Grid(head, head_lines, layout, header, body, lines[layout.first_data :])
    # A sheet has no way to write a row of blanks but an empty row. To predict, it must keep its place.
    cells = tidy(grid, "excel", options, (lambda empty: np.ones(len(empty), np.bool_)) if expected else None)
    cells.warnings[:0] = warnings
    return cells


def _check_archive(data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.lower().startswith("xl/workbook.") for name in archive.namelist()):
            raise InputError(
                "The file is a zip archive but not an Excel workbook. Send the table that is in it, "
                "or save it as .xlsx or CSV.",
                field="file",
            )
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        sheets = [name for name in archive.namelist() if "worksheets/" in name and name.endswith(".xml")]
        # To choose among the sheets, all are held at once.
        limits.check_bytes(sum(_rectangle(archive.read(name)) for name in sheets) * _BYTES_A_CELL)


def _rectangle(sheet_xml: bytes) -> int:
    """At most how many cells a sheet spans. One stray cell in the far corner makes that billions."""
    letters = max(set(_FAR_COLUMN.findall(sheet_xml)), key=lambda name: (len(name), name), default=b"Z")
    width = reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)
    return int(width * max(map(int, _ROW_NUMBER.findall(sheet_xml)), default=0))


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    names = workbook.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if wanted not in names and wanted not in by_number:
            raise InputError(
                f"No sheet is named {quoted(wanted)}. There are {listing(names)}.", field="sheet"
            )
        name = wanted if wanted in names else by_number[wanted]
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    sheets = [
        workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError("The workbook has no visible sheet with values.", field="file")
    # The first sheet, unless it is a cover or notes: far smaller than another, or a lone column.
    sheets_of_tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    largest = max(sheet.height * sheet.width for sheet in sheets_of_tables)
    chosen = next(sheet for sheet in sheets_of_tables if 5 * sheet.height * sheet.width >= largest)
    others = [sheet.name for sheet in sheets if sheet is not chosen]
    warning = f"Read the sheet {quoted(chosen.name)}, not {listing(others)}; see the `sheet` option."
    return chosen, [warning] * bool(others)


def _text(value: Any) -> str:
    return str(value) if isinstance(value, dt.timedelta) else level_text(value) or ""


def _uniform(values: list[Any]) -> list[Any]:
    """calamine gives midnight as a date, beside the column's other instants, and 25:00 as a duration."""
    kinds = set(map(type, values))
    if {dt.date, dt.datetime} <= kinds:
        values = [dt.datetime.combine(x, dt.time()) if type(x) is dt.date else x for x in values]
    if dt.timedelta in kinds:
        values = [x.total_seconds() if isinstance(x, dt.timedelta) else x for x in values]
    return values
