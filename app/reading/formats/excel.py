"""Excel workbooks."""

import datetime as dt
import io
import re
import zipfile
from functools import reduce
from typing import Any
from xml.etree import ElementTree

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

from app.errors import TooLarge
from app.reading.formats.archives import ZIP_DAMAGE, ZIP_START
from app.reading.formats.content import Content, read_all
from app.reading.formats.grid import HEAD_ROWS, Body, Grid, Row
from app.reading.formats.raw_table import column_of
from app.reading.limits import Limits
from app.reading.options import ReadOptions
from ensembles.arrays import Flags, Offsets
from ensembles.errors import InputError
from ensembles.schema import level_text, listing, quoted

# A cell that only has a format closes its own tag, and calamine passes over it.
_FILLED_CELL = rb"""<(?:\w+:)?c [^>]*?\br=["']%s["'][^>]*+(?<!/)>"""
_FAR_COLUMN = re.compile(_FILLED_CELL % rb"([A-Z]{2,3})\d+")
_ROW_NUMBER = re.compile(_FILLED_CELL % rb"[A-Z]+(\d{1,9})")
_FORMULA = re.compile(
    rb"""<c r=["']([A-Z]+\d+)["']([^>]*+)><f\b(?:[^>]*/>|[^>]*+>[^<]*+</f>)(?:<v>([^<]*+)</v>)?"""
)
# calamine holds every cell of a sheet's rectangle, filled or not, in 32 bytes.
_BYTES_A_CELL = 32
# A rectangle may always have this many cells, and past that this many for each one that is filled.
_CELLS_ALLOWED, _CELLS_A_FILLED_CELL = 2**22, 100


def read_excel(content: Content, limits: Limits, options: ReadOptions) -> Grid:
    data = read_all(content)
    try:
        formula_warnings = _inspect_sheets(data, limits) if data.startswith(ZIP_START) else {}
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheet, warnings = _choose_sheet(workbook, options.sheet)
            limits.check_shape(max(0, sheet.height - HEAD_ROWS), sheet.width)
            rows = sheet.to_python(empty_as_none=True)
            _fill_merged_cells(rows, sheet)
    except PasswordError:
        raise InputError("The workbook has a password. Save it without one.", field="file") from None
    except (CalamineError, ElementTree.ParseError, KeyError, *ZIP_DAMAGE) as error:
        raise InputError(f"The workbook is damaged or cut short: {error}.", field="file") from None

    warnings += formula_warnings.get(sheet.name, [])
    lines = np.arange(len(rows)) + (sheet.start or (0, 0))[0] + 1
    head = [[_text(value) for value in row] for row in rows[: HEAD_ROWS + (options.header_row or 0)]]
    if not any(map(any, head)):
        raise InputError(" ".join([f"The sheet {quoted(sheet.name)} is empty.", *warnings]), field="sheet")

    def read_body(first_row: int, header: Row) -> Body:
        body = rows[first_row:]
        columns = [column_of(_uniform([row[at] for row in body]), name) for at, name in enumerate(header)]
        return Body(pa.table(columns, names=[str(at) for at in range(len(columns))]), lines[first_row:])

    def are_records(empty_lines: Offsets) -> Flags:
        """A sheet has no way to write a row of blanks but an empty row."""
        return np.ones(len(empty_lines), np.bool_)

    return Grid("excel", head, lines[: len(head)].tolist(), read_body, are_records, warnings=warnings)


def _inspect_sheets(data: bytes, limits: Limits) -> dict[str, list[str]]:
    """Refuse sheets that calamine would need too much memory for. Gives warnings, by the sheet's name."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        warnings, n_cells = {}, 0
        for name, path in _sheet_paths(archive).items():
            xml = archive.read(path)
            # To choose among the sheets, all are held at once.
            n_cells += _rectangle(xml, name)
            limits.check_bytes(n_cells * _BYTES_A_CELL)
            warnings[name] = _formula_warnings(xml)
    return warnings


def _sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's XML file, by the sheet's name. An .xlsb workbook has none."""
    paths = {path.lower(): path for path in archive.namelist()}
    if "xl/workbook.xml" not in paths:
        return {}
    links = ElementTree.fromstring(archive.read(paths["xl/_rels/workbook.xml.rels"]))
    targets = {
        link.get("Id"): link.get("Target", "").lower().lstrip("/").removeprefix("xl/") for link in links
    }
    sheets = ElementTree.fromstring(archive.read(paths["xl/workbook.xml"])).iterfind(".//{*}sheet")
    return {
        sheet.get("name", ""): paths[path]
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id") and (path := f"xl/{targets.get(link)}") in paths
    }


def _rectangle(xml: bytes, name: str) -> int:
    """At most how many cells a sheet spans. One stray cell in the far corner makes that billions."""
    letters = max(set(_FAR_COLUMN.findall(xml)), key=lambda column: (len(column), column), default=b"Z")
    width = reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)
    rows = _ROW_NUMBER.findall(xml)
    height = max(map(int, set(rows)), default=0)
    if width * height > max(_CELLS_ALLOWED, _CELLS_A_FILLED_CELL * len(rows)):
        far_column = f" and column {letters.decode()}" if width > 26 else ""
        raise TooLarge(
            f"The sheet {quoted(name)} has only {len(rows):,} values, but they reach row {height}"
            f"{far_column}. Delete the stray cells that lie far from its table."
        )
    return int(width * height)


def _formula_warnings(xml: bytes) -> list[str]:
    """A program that writes formulas cannot calculate them. It leaves no result, or 0 for every one."""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    cells = [cell for cell, attributes, result in formulas if not result and b'"str"' not in attributes]
    reading = "blank"
    if len(formulas) > 2 and all(result == b"0" for _, _, result in formulas):
        cells, reading = [cell for cell, _, _ in formulas], "0"
    warning = (
        f"The formulas in {listing([cell.decode() for cell in cells])} seem never to have been calculated, "
        f"and are read as {reading}. Open the workbook in a spreadsheet program and save it again."
    )
    return [warning] if cells else []


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """A merged cell's value goes to each of its rows. Across columns it is a title, and is not spread."""
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        top, bottom, left = top - first_row, bottom - first_row, left - first_column
        if 0 <= top < len(rows) and 0 <= left < sheet.width:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    names = workbook.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if wanted not in names and wanted not in by_number:
            raise InputError(
                f"No sheet is named {quoted(wanted)}. There are {listing(names)}.", field="sheet"
            )
        name = wanted if wanted in names else by_number[wanted]
        return workbook.get_sheet_by_name(name, load_merged_cells=True), []
    sheets = [
        workbook.get_sheet_by_name(about.name, load_merged_cells=True)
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
    return chosen, [warning] if others else []


def _text(value: Any) -> str:
    return str(value) if isinstance(value, dt.timedelta) else level_text(value) or ""


def _uniform(values: list[Any]) -> list[Any]:
    """calamine gives midnight as a date, beside the column's other instants, and 25:00 as a duration."""
    kinds = set(map(type, values))
    if {dt.date, dt.datetime} <= kinds:
        values = [dt.datetime.combine(x, dt.time()) if type(x) is dt.date else x for x in values]
    if dt.timedelta in kinds:
        values = [_since_midnight(x) if isinstance(x, dt.time) else x for x in values]
        if kinds - {dt.timedelta, dt.time, type(None)}:
            values = [f"PT{x.total_seconds():f}S" if isinstance(x, dt.timedelta) else x for x in values]
    return values


def _since_midnight(time: dt.time) -> dt.timedelta:
    return dt.datetime.combine(dt.date.min, time) - dt.datetime.min
