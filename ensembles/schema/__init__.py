"""The one path from values to a feature matrix, at training and at prediction."""

from ensembles.schema.cells import distinct_texts, is_instant, is_text, to_floats, to_values
from ensembles.schema.column import Column, ColumnType
from ensembles.schema.dates import parse_dates, spells_date, to_seconds, to_timestamps, varying_parts, years
from ensembles.schema.findings import UNNAMED_INDEX, Findings, listing, name_key, quoted
from ensembles.schema.input_tables import InputTable
from ensembles.schema.levels import as_typed, level_text, parse_levels
from ensembles.schema.names import match_names
from ensembles.schema.numbers import (
    CURRENCY_SIGNS,
    LARGEST_FRACTION,
    duration_seconds,
    has_percent_signs,
    parse_number,
    parse_numbers,
    spells_number,
)
from ensembles.schema.schema import Encoded, Schema
from ensembles.schema.spelling import (
    DURATION,
    MISSING_MARKERS,
    PERCENT,
    SPELLINGS,
    DecimalMark,
    Parsed,
    Spelling,
)
from ensembles.schema.target import Target, Task, infer_task, task_of_whole_numbers
from ensembles.schema.training_data import TrainingData
from ensembles.schema.zones import clocks_and_offsets, zone_of_offsets, zone_of_type

__all__ = [
    "CURRENCY_SIGNS",
    "DURATION",
    "LARGEST_FRACTION",
    "MISSING_MARKERS",
    "PERCENT",
    "SPELLINGS",
    "UNNAMED_INDEX",
    "Column",
    "ColumnType",
    "DecimalMark",
    "Encoded",
    "Findings",
    "InputTable",
    "Parsed",
    "Schema",
    "Spelling",
    "Target",
    "Task",
    "TrainingData",
    "as_typed",
    "clocks_and_offsets",
    "distinct_texts",
    "duration_seconds",
    "has_percent_signs",
    "infer_task",
    "is_instant",
    "is_text",
    "level_text",
    "listing",
    "match_names",
    "name_key",
    "parse_dates",
    "parse_levels",
    "parse_number",
    "parse_numbers",
    "quoted",
    "spells_date",
    "spells_number",
    "task_of_whole_numbers",
    "to_floats",
    "to_seconds",
    "to_timestamps",
    "to_values",
    "varying_parts",
    "years",
    "zone_of_offsets",
    "zone_of_type",
]
