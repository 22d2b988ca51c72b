"""The predict call as OpenAPI describes it. Bodies are decoded and checked by `inputs`, for speed."""

from typing import Any

from pydantic import BaseModel, Field

from app.predictions.options import PredictOptions
from app.predictions.replies import ARROW_FILE, ARROW_STREAM, CSV, JSON

Label = bool | int | float | str
Cell = Label | None


class Records(PredictOptions):
    """One object a row. Fields are matched by name, and a value that is not known is null."""

    rows: list[dict[str, Cell]]


class ColumnsAndData(PredictOptions):
    """The names once, and then one array a row."""

    columns: list[str]
    data: list[list[Cell]]


class Predictions(BaseModel):
    model: str = Field(description="The exact version that answered.", examples=["penguins:1"])
    predictions: list[Label]
    classes: list[Label] | None = Field(None, description="Classification only, sorted.")
    probabilities: list[list[float]] | None = Field(
        None, description="For each row, in the order of classes."
    )
    lower: list[float] | None = Field(None, description="With `interval`.")
    upper: list[float] | None = Field(None, description="With `interval`.")
    ids: dict[str, list[Any]] | None = Field(None, description="The columns named by `keep`.")
    warnings: list[str]


PENGUIN = {
    "island": "Torgersen",
    "bill_length_mm": 39.1,
    "bill_depth_mm": 18.7,
    "flipper_length_mm": 181,
    "body_mass_g": 3750,
    "sex": "male",
    "year": 2007,
}
_FILE = {"type": "string", "format": "binary"}

ROWS_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "JSON rows, or a file in any format that an upload takes.",
        "content": {
            JSON: {
                "schema": {"oneOf": [Records.model_json_schema(), ColumnsAndData.model_json_schema()]},
                "example": {"rows": [PENGUIN]},
            },
            CSV: {"schema": {"type": "string"}},
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
        },
    }
}
REPLIES: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Predictions,
        "description": "In the format that the Accept header names; JSON by default.",
        "content": {CSV: {"schema": {"type": "string"}}, ARROW_STREAM: {}, ARROW_FILE: {}},
        "headers": {
            "Treeserve-Model": {
                "description": "With CSV and Arrow: the version.",
                "schema": {"type": "string"},
            },
            "Treeserve-Warnings": {
                "description": "With CSV and Arrow: a JSON list.",
                "schema": {"type": "string"},
            },
        },
    }
}
