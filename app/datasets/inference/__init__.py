"""Cells to typed columns. This package only chooses a type and a spelling; `ensembles.schema` parses."""

from app.datasets.inference.column import DatasetType, Hints, TypedColumn
from app.datasets.inference.table import type_column, type_table

__all__ = ["DatasetType", "Hints", "TypedColumn", "type_column", "type_table"]
