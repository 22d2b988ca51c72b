"""What a scoring job takes."""

from app.dependencies import Identifier
from app.predictions.options import PredictOptions


class ScoreRequest(PredictOptions):
    dataset_id: Identifier
