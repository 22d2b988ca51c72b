"""One predict call, apart from how it arrived."""

from time import perf_counter

from app.http.receiving import Upload
from app.models.cache import LoadedModel
from app.predictions.inputs import Batch, read_batch
from app.predictions.options import PredictQuery
from app.predictions.replies import JSON, Reply, render
from app.predictions.results import Answers, predict, refuse_warnings
from app.process.budget import need
from app.settings import Settings


def answer(
    loaded: LoadedModel, upload: Upload, query: PredictQuery, media_type: str, settings: Settings
) -> Reply:
    batch = read_batch(loaded.model, upload, query, settings)
    if media_type != JSON:  # CSV and Arrow are written from a copy of the answers, column by column
        need("columns", 8 * len(batch.matrix) * loaded.model.target.n_classes)
    return render(media_type, loaded.ref, predict_batch(loaded, batch, settings), batch.ids, batch.warnings)


def predict_batch(loaded: LoadedModel, batch: Batch, settings: Settings) -> Answers:
    """Every route that predicts, in any protocol, comes through here."""
    options = batch.options
    if options.strict:
        refuse_warnings(batch.warnings)
    started = perf_counter()
    result = predict(
        loaded.model,
        batch.matrix,
        threshold=options.threshold,
        interval=options.interval,
        threads=settings.threads,
    )
    loaded.traffic.note_call(loaded.name, len(batch.matrix), perf_counter() - started)
    if loaded.distribution is not None:
        loaded.traffic.count(
            loaded.name,
            loaded.version,
            loaded.distribution,
            batch.matrix,
            result.answers,
            result.chosen,
            batch.findings.unseen_rows,
        )
    return result
