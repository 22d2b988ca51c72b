from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

import ensembles
from app.analysis import evaluation, explaining
from app.analysis.schemas import Dependence, DependenceQuery, EvaluationRequest, ExplainQuery, Explanations
from app.auth.scopes import TRAIN, check_scope
from app.auth.service import Scope
from app.errors import Invalid, NotFound
from app.http.dependencies import StorageDep
from app.jobs.dependencies import SubmitDep
from app.jobs.schemas import Job
from app.models.dependencies import LoadedModelDep
from app.predictions.inputs import read_request
from app.predictions.options import PredictQuery
from app.predictions.replies import negotiate
from app.predictions.schemas import REPLIES, ROWS_BODY
from app.process.budget import current_share

# A contribution becomes a Python object, and then text beside its column's name.
BYTES_AN_EXPLAINED_CELL = 200
EXPLAINED: dict[int | str, dict[str, Any]] = {200: REPLIES[200] | {"model": Explanations}}

router = APIRouter(prefix="/models/{ref}", tags=["analysis"])


@router.post("/explain", responses=EXPLAINED, openapi_extra=ROWS_BODY)
async def explain(
    request: Request, loaded: LoadedModelDep, query: Annotated[ExplainQuery, Query()], storage: StorageDep
) -> Response:
    """Each column's contribution to each row's prediction. Takes any body that predict takes."""
    if unknown := request.query_params.keys() - (ExplainQuery.model_fields | PredictQuery.model_fields):
        raise Invalid(f"{min(unknown)}: no such field", field=min(unknown))
    if query.dataset_id is not None:
        check_scope(request, Scope.TRAIN)
    media_type = negotiate(request.headers.get("accept", ""))
    rows = await read_request(request, loaded.model)
    n_cells = min(rows.matrix.size, storage.settings.max_explain_cells)  # more are refused
    await current_share.get().reserve("explanations", BYTES_AN_EXPLAINED_CELL * n_cells)
    reply = await run_in_threadpool(explaining.explain, storage, loaded, rows, query, media_type)
    return reply.as_response()


@router.get("/partial-dependence", dependencies=[TRAIN])
def partial_dependence(
    loaded: LoadedModelDep, query: Annotated[DependenceQuery, Query()], storage: StorageDep
) -> Dependence:
    """The mean prediction as one column sweeps its range and the others keep their values."""
    return explaining.partial_dependence(storage, loaded, query)


@router.get("/leaderboard", dependencies=[TRAIN])
def leaderboard(loaded: LoadedModelDep) -> ensembles.Leaderboard:
    """The trials of the search, or of `auto`, that chose this model; best first."""
    try:
        return ensembles.Leaderboard.model_validate(loaded.model.report.get("leaderboard"))
    except ValidationError:
        raise NotFound(f"{loaded.ref} has no leaderboard: only a search or `auto` makes one.") from None


@router.post("/evaluations", status_code=202, dependencies=[TRAIN])
async def evaluate(
    body: EvaluationRequest, loaded: LoadedModelDep, storage: StorageDep, submit: SubmitDep
) -> Job:
    """Score the model on a dataset that holds its target. The job's `result` is the metrics."""
    return await submit(lambda: evaluation.plan_job(storage, loaded, body))
