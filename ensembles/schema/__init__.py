"""The one path from values to a feature matrix, at training and at prediction."""

from ensembles.schema.cells import distinct_texts, is_instant, is_text, to_floats, to_values
from ensembles.schema.column import Column, ColumnType
from ensembles.schema.dates import parse_dates, spells_date, to_seconds, to_timestamps, varying_parts
from ensembles.schema.findings import Findings, listing, name_key, quoted
from ensembles.schema.levels import as_typed, level_text, parse_levels
from ensembles.schema.names import match_names
from ensembles.schema.numbers import parse_numbers, spells_number
from ensembles.schema.schema import Encoded, Schema
from ensembles.schema.sources import Source
from ensembles.schema.spelling import MISSING_MARKERS, SPELLINGS, DecimalMark, Parsed, Spelling
from ensembles.schema.target import Target, Task, infer_task
from ensembles.schema.training_data import TrainingData

__all__ = [
    "MISSING_MARKERS",
    "SPELLINGS",
    "Column",
    "ColumnType",
    "DecimalMark",
    "Encoded",
    "Findings",
    "Parsed",
    "Schema",
    "Source",
    "Spelling",
    "Target",
    "Task",
    "TrainingData",
    "as_typed",
    "distinct_texts",
    "infer_task",
    "is_instant",
    "is_text",
    "level_text",
    "listing",
    "match_names",
    "name_key",
    "parse_dates",
    "parse_levels",
    "parse_numbers",
    "quoted",
    "spells_date",
    "spells_number",
    "to_floats",
    "to_seconds",
    "to_timestamps",
    "to_values",
    "varying_parts",
]
