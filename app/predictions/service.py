"""One predict call, apart from how it arrived."""

from app.models.cache import LoadedModel
from app.predictions.inputs import Batch, read_batch
from app.predictions.options import PredictQuery
from app.predictions.replies import Reply, render
from app.predictions.results import Result, predict, refuse_warnings
from app.settings import Settings
from ensembles import Model


def answer(
    loaded: LoadedModel, body: bytes, query: PredictQuery, media_type: str, settings: Settings
) -> Reply:
    return reply_to(loaded, read_batch(loaded.model, body, query, settings), media_type, settings)


def reply_to(loaded: LoadedModel, batch: Batch, media_type: str, settings: Settings) -> Reply:
    return render(
        media_type, loaded.ref, predict_batch(loaded.model, batch, settings), batch.ids, batch.warnings
    )


def predict_batch(model: Model, batch: Batch, settings: Settings) -> Result:
    options = batch.options
    if options.strict:
        refuse_warnings(batch.warnings)
    return predict(
        model, batch.matrix, threshold=options.threshold, interval=options.interval, threads=settings.threads
    )
