"""Bytes to a table of cells, in any upload format. Text stays text wherever its reading is open."""

from app.datasets.readers.cells import Cells
from app.datasets.readers.condensing import CODED_TEXT, Condensing
from app.datasets.readers.formats import read_cells
from app.datasets.readers.json_tables import check_json_depth
from app.datasets.readers.limits import Limits
from app.datasets.readers.options import ReadOptions
from app.datasets.readers.sources import Source

__all__ = [
    "CODED_TEXT",
    "Cells",
    "Condensing",
    "Limits",
    "ReadOptions",
    "Source",
    "check_json_depth",
    "read_cells",
]
