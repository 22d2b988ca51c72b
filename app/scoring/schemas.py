"""What a scoring job takes, and what it reports."""

from pydantic import BaseModel, Field, StrictInt

from app.datasets.schemas import DatasetReference
from app.predictions.options import PredictOptions
from ensembles.drift import Drift


class ScoreRequest(PredictOptions):
    dataset_id: DatasetReference
    explain: StrictInt = Field(0, ge=0, le=1000, description="The number of reasons to give for each row.")


class ScoreResult(BaseModel):
    n_rows: int
    columns: list[str] = Field(description="The columns of the file at `/jobs/{job_id}/scores`.")
    drift: Drift | None = Field(None, description="How the dataset differs from the training rows.")
    why_no_drift: str | None = Field(None, description="If the version cannot report drift, the reason.")
