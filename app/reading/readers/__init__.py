"""Bytes to a table of cells, in any upload format. Text stays text wherever its reading is open."""

from app.reading.readers.cells import Cells
from app.reading.readers.formats import read_cells
from app.reading.readers.json_tables import check_json_depth
from app.reading.readers.limits import Limits
from app.reading.readers.options import ReadOptions
from app.reading.readers.sources import Source

__all__ = [
    "Cells",
    "Limits",
    "ReadOptions",
    "Source",
    "check_json_depth",
    "read_cells",
]
