"""The type of a training job's `spec`. It extends the request, so a new field is declared only there."""

from typing import TYPE_CHECKING, Literal

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from app.datasets.plan import ColumnPlan
from app.training.schemas import Algorithm, TrainRequest

if TYPE_CHECKING:
    AlgorithmOrSearch = str
else:
    AlgorithmOrSearch = Literal[Algorithm, "search"]


class TrainSpec(TrainRequest):
    """A training job's request, with its target, task, model name, seed and parameters filled in."""

    model_config = ConfigDict(json_schema_extra=None)

    dataset_id: SkipJsonSchema[str] = ""  # the job holds it, beside its spec
    algorithm: AlgorithmOrSearch
    plan: ColumnPlan = Field(description="The columns that are trained on, and those that are left out.")
