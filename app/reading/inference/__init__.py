"""Cells to typed columns. This package only chooses a type and a spelling; `ensembles.schema` parses."""

from app.reading.inference.choosing import type_column
from app.reading.inference.column import DatasetType, Habits, Hints, TypedColumn
from app.reading.inference.table import retype_column, type_table

__all__ = [
    "DatasetType",
    "Habits",
    "Hints",
    "TypedColumn",
    "retype_column",
    "type_column",
    "type_table",
]
