"""The third step: each column's type and spelling. It only chooses them; `ensembles.schema` parses."""

from app.reading.types.choosing import type_column
from app.reading.types.column import Conventions, DatasetType, Hints, TypedColumn
from app.reading.types.table import retype_column, type_table

__all__ = [
    "Conventions",
    "DatasetType",
    "Hints",
    "TypedColumn",
    "retype_column",
    "type_column",
    "type_table",
]
