"""What the dataset routes take and give."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from app.http.problems import explained
from app.reading import ReadOptions
from app.reading.types import DatasetType
from ensembles.schema import Task

Value = bool | int | float | str
DatasetReference = Annotated[
    str,
    Field(
        pattern=r"^([A-Za-z0-9_-]{1,64}|[^\x00]{1,255}@latest)$",
        description="A dataset's id, or `NAME@latest` for the newest upload with that name.",
    ),
    explained("must be a dataset's id, or NAME@latest"),
]
_TypeOverride = Annotated[
    str,
    StringConstraints(pattern=r"^.+:(numeric|categorical|datetime|text)$"),
    explained("must be COLUMN:TYPE, where TYPE is numeric, categorical, datetime or text"),
]


class UploadOptions(ReadOptions, extra="forbid"):
    name: str | None = Field(default=None, max_length=255, description="By default, the file's name.")
    missing: list[str] = Field(
        default=[],
        max_length=100,
        title="Markers for blanks",
        description="Texts that stand for a blank, such as -999.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, title="Decimal mark", description="A point as in 29.85, or a comma as in 29,85."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="How to read 01/02/2024."
    )
    types: list[_TypeOverride] = Field(
        default=[], title="Column types", description="Column types, each as zip:categorical."
    )


class Frequency(BaseModel):
    value: Value
    count: int


class ColumnProfile(BaseModel):
    name: str
    type: DatasetType
    missing: int
    distinct: int
    min: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | None = None
    top: list[Frequency] = Field(
        default_factory=list, description="The commonest levels, or numbers if there are few."
    )
    calendar_parts: list[str] = Field(
        default_factory=list, description="The features that a date gives beside its instant."
    )
    task: Task | None = Field(default=None, description="The task that a job infers if this is its target.")
    unit: str | None = Field(default=None, description="The currency or unit beside its numbers in the file.")
    placeholders: list[Frequency] = Field(
        default_factory=list,
        description="Numbers such as -9999, which are blanks if this is a regression's target.",
    )
    are_codes: bool = Field(default=False, description="Whole numbers that were taken for categories.")
    left_out: str | None = Field(
        default=None, description="Why a job does not train on this column unless asked to."
    )
    warnings: list[str] = Field(default_factory=list)


# A stored profile has only the fields that apply to its column.
COLUMN_DEFAULTS = ColumnProfile(name="", type="numeric", missing=0, distinct=0).model_dump()


class DatasetSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    format: str
    n_rows: int
    n_columns: int
    size_bytes: int = Field(description="As stored.")
    created_at: datetime


class DatasetProfile(DatasetSummary):
    skipped_rows: int = Field(description="Lines that are not rows of the table. Warnings say which and why.")
    warnings: list[str]
    columns: list[ColumnProfile]
    preview: list[list[Value | None]] = Field(description="The first rows, in the order of `columns`.")
