"""The predict routes. They describe the call for OpenAPI; `fast_path` reaches their function sooner."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from app.http.dependencies import StorageDep
from app.models.cache import ModelCache
from app.models.dependencies import ModelsDep, RefPath
from app.predictions.endpoint import respond
from app.predictions.options import PredictQuery
from app.predictions.schemas import REPLIES, ROWS_BODY
from app.settings import Settings

router = APIRouter(tags=["predictions"])


class ModelQuery(PredictQuery):
    model: str = Field(description="A model reference.", examples=["penguins"])


@router.post("/models/{ref}/predict", responses=REPLIES, openapi_extra=ROWS_BODY)
async def predict(
    request: Request,
    ref: RefPath,
    query: Annotated[PredictQuery, Query()],
    models: ModelsDep,
    storage: StorageDep,
) -> Response:
    """Predict for rows or a file, read through the model's stored schema."""
    return await _respond(request, ref, models, storage.settings)


@router.post("/predict", responses=REPLIES, openapi_extra=ROWS_BODY)
async def predict_with_model(
    request: Request, query: Annotated[ModelQuery, Query()], models: ModelsDep, storage: StorageDep
) -> Response:
    """The same call, with the model named in the query."""
    return await _respond(request, None, models, storage.settings)


async def _respond(request: Request, ref: str | None, models: ModelCache, settings: Settings) -> Response:
    return (await respond(request.scope, request.receive, ref, models, settings)).as_response()
