"""The first step: bytes to cells, with one reader for each format. Text stays text."""

from app.reading.formats.archives import is_container, unpack
from app.reading.formats.detection import open_table, refuse_other_formats
from app.reading.formats.grid import Grid
from app.reading.formats.json_tables import JsonRows, decode_json
from app.reading.formats.raw_table import RawTable

__all__ = [
    "Grid",
    "JsonRows",
    "RawTable",
    "decode_json",
    "is_container",
    "open_table",
    "refuse_other_formats",
    "unpack",
]
