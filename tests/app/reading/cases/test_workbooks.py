"""Merged cells and formulas in workbooks, as people really save and send them."""

import io
import zipfile

import pytest

from app.errors import TooLarge
from tests.app.reading.cases.files import saved, sheet_of, zipped


@pytest.mark.parametrize(("title", "column"), [([], "A"), ([[], [None, "Sales"], []], "B")])
def test_a_merged_cell_fills_its_rows(read, title, column):
    rows = [
        ["region", "shop", "y"],
        ["north", 1, 5],
        [None, 2, 6],
        [None, 3, 7],
        ["south", 4, 8],
        [None, 5, None],
    ]
    book = sheet_of(title + [[None] * bool(title) + row for row in rows])
    for top, bottom in ((2, 4), (5, 6)):
        book.active.merge_cells(f"{column}{top + len(title)}:{column}{bottom + len(title)}")
    if title:
        book.active.merge_cells("B2:D2")
    reading = read(saved(book))
    assert (reading.values["region"], reading.values["y"][-1]) == (["north"] * 3 + ["south"] * 2, None)


@pytest.mark.parametrize(
    ("result", "reading"), [(b"<v />", "blank"), (b"<v>0</v>", "0"), (b"<v>4</v>", None)]
)
def test_formulas_that_were_never_calculated_are_named(read, result, reading):
    book = sheet_of([["a", "double"], *([row, f"=A{row}*2"] for row in range(2, 8))])
    with zipfile.ZipFile(io.BytesIO(saved(book))) as archive:
        members = {name: archive.read(name).replace(b"<v></v>", b"<v />") for name in archive.namelist()}
    warnings = read(zipped(**{name: xml.replace(b"<v />", result) for name, xml in members.items()})).warnings
    assert (
        f"never to have been calculated, and are read as {reading}" in warnings if reading else not warnings
    )


@pytest.mark.parametrize(
    ("cell", "place"), [("CU1000000", "row 1000000 and column CU"), ("XFD2000", "column XFD")]
)
def test_a_stray_far_cell_is_refused_but_a_far_format_is_not(read, cell, place):
    book = sheet_of([["a", "y"], [1, 2], [3, 4]])
    book.active[cell].number_format = "0.00"
    assert read(saved(book)).values == {"a": [1, 3], "y": [2, 4]}
    book.active[cell] = 1
    with pytest.raises(TooLarge, match=place):
        read(saved(book))
