from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import DatasetReference
from app.models.refs import ModelReference

MAX_MODELS = 10


class ComparisonRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"models": ["penguins", "penguins@latest"], "dataset_id": "dataset@latest"}]
        },
    )

    models: list[ModelReference] = Field(
        min_length=2, max_length=MAX_MODELS, description="Each of the others is compared with the first."
    )
    dataset_id: DatasetReference
    target: str | None = Field(None, description="By default, the column named as the models' target.")


class ComparisonSpec(BaseModel):
    models: list[str] = Field(description="Their exact references.")
    target: str | None = Field(description="Null if the dataset has none, so that only changes are reported.")
