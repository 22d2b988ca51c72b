"""What a scoring job takes, and what it reports."""

from pydantic import BaseModel, Field

from app.predictions.options import PredictOptions
from app.training.schemas import DatasetReference


class ScoreRequest(PredictOptions):
    dataset_id: DatasetReference


class ScoreResult(BaseModel):
    n_rows: int
    columns: list[str] = Field(description="The columns of the file at `/jobs/{job_id}/scores`.")
