from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import DatasetReference
from app.http.dependencies import Identifier
from ensembles.evaluation.report import Label
from ensembles.explaining.explanation import DEFAULT_SAMPLES, Method
from ensembles.schema import ColumnType

RowsFrom = Annotated[
    Identifier | None,
    Field(description="The dataset to draw typical rows from; by default, the one that trained the model."),
]


class ExplainQuery(BaseModel):
    label: str | None = Field(
        None, description="By default the positive one of two classes, or each row's prediction."
    )
    # Never fewer than the default: against a handful of background rows, replies would give those rows away.
    samples: int = Field(
        DEFAULT_SAMPLES,
        ge=DEFAULT_SAMPLES,
        le=256 * DEFAULT_SAMPLES,
        multiple_of=DEFAULT_SAMPLES,
        description="Orders of the columns, for the sampled method. Four times as many halve its error.",
    )
    seed: int = Field(0, ge=0, lt=2**53)
    dataset_id: RowsFrom = None


class RowExplanation(BaseModel):
    prediction: Label
    label: Label | None = Field(description="The class whose probability is explained.")
    value: float = Field(description="The prediction, or that probability: the base plus the contributions.")
    base_value: float
    contributions: dict[str, float]


class Explanations(BaseModel):
    model: str
    method: Method
    explanations: list[RowExplanation]
    ids: dict[str, list[Any]] | None = Field(default=None, description="The columns named by `keep`.")
    warnings: list[str]


class DependenceQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    column: str = Field(examples=["bill_length_mm"])
    points: int = Field(20, ge=2, le=200, description="The most values of the column to try.")
    label: str | None = Field(
        None, description="By default the positive one of two classes, or the ten likeliest."
    )
    dataset_id: RowsFrom = None


class DependenceCurve(BaseModel):
    label: Label | None
    values: list[float]


class Dependence(BaseModel):
    model: str
    column: str
    type: ColumnType
    grid: list[float] | list[str] | list[datetime]
    curves: list[DependenceCurve]
    n_rows: int = Field(description="The rows averaged over.")


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"dataset_id": "penguins.csv@latest"}]}
    )

    dataset_id: DatasetReference
    target: str | None = Field(None, description="By default, the column named as the model's target.")
    weight_column: str | None = None


class EvaluationSpec(BaseModel):
    target: str
    weight_column: str | None
