"""What a scoring job takes."""

from app.predictions.options import PredictOptions
from app.training.schemas import DatasetReference


class ScoreRequest(PredictOptions):
    dataset_id: DatasetReference
