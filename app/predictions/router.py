"""The predict routes. They describe the call and take multipart forms; `fast_path` answers the rest."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.http.dependencies import StorageDep
from app.models.cache import LoadedModel
from app.models.dependencies import LoadedModelDep, ModelsDep
from app.predictions.inputs import receive_batch
from app.predictions.options import PredictQuery
from app.predictions.replies import negotiate
from app.predictions.schemas import REPLIES, ROWS_BODY
from app.predictions.service import reply_to
from app.settings import Settings

router = APIRouter(tags=["predictions"])


class ModelQuery(PredictQuery):
    model: str = Field(description="A model reference.", examples=["penguins"])


@router.post("/models/{ref}/predict", responses=REPLIES, openapi_extra=ROWS_BODY)
async def predict(
    request: Request, loaded: LoadedModelDep, query: Annotated[PredictQuery, Query()], storage: StorageDep
) -> Response:
    """Predict for rows or a file, read through the model's stored schema."""
    return await _respond(request, loaded, storage.settings)


@router.post("/predict", responses=REPLIES, openapi_extra=ROWS_BODY)
async def predict_with_model(
    request: Request, query: Annotated[ModelQuery, Query()], models: ModelsDep, storage: StorageDep
) -> Response:
    """The same call, with the model named in the query."""
    return await _respond(request, await models.load(query.model), storage.settings)


async def _respond(request: Request, loaded: LoadedModel, settings: Settings) -> Response:
    media_type = negotiate(request.headers.get("accept", ""))
    batch = await receive_batch(request, loaded.model)
    body, headers = await run_in_threadpool(reply_to, loaded, batch, media_type, settings)
    return Response(body, headers={name.decode(): value.decode() for name, value in headers})
