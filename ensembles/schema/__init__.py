"""The one path from values to a feature matrix, at training and at prediction."""

from ensembles.schema.column import Column, ColumnType
from ensembles.schema.dates import parse_dates, to_timestamps
from ensembles.schema.findings import Findings
from ensembles.schema.levels import level_text, parse_levels
from ensembles.schema.names import name_key
from ensembles.schema.numbers import parse_numbers
from ensembles.schema.schema import Encoded, Schema
from ensembles.schema.spelling import MISSING_MARKERS, Parsed, Spelling
from ensembles.schema.target import Target, Task, infer_task
from ensembles.schema.training_data import TrainingData

__all__ = [
    "MISSING_MARKERS",
    "Column",
    "ColumnType",
    "Encoded",
    "Findings",
    "Parsed",
    "Schema",
    "Spelling",
    "Target",
    "Task",
    "TrainingData",
    "infer_task",
    "level_text",
    "name_key",
    "parse_dates",
    "parse_levels",
    "parse_numbers",
    "to_timestamps",
]
