"""MLflow's scoring protocol, with /models/{ref} as the base URL."""

from collections.abc import Sequence
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.http.budgeting import compute
from app.http.dependencies import StorageDep
from app.http.receiving import Upload, charset_of
from app.models.cache import LoadedModel
from app.models.dependencies import LoadedModelDep
from app.predictions.inputs import Batch, read_batch
from app.predictions.json_rows import encode_json_rows
from app.predictions.limits import check_size, request_limits
from app.predictions.options import PredictOptions, PredictQuery, validated
from app.predictions.replies import CSV, JSON, to_json, warnings_header
from app.predictions.schemas import PENGUIN, Cell, Label
from app.predictions.service import predict_batch
from app.reading import JsonRows, decode_json
from app.settings import Settings
from ensembles import Model
from ensembles.arrays import Floats
from ensembles.schema import Findings


class MlflowError(BaseModel):
    error_code: str
    message: str


class MlflowPredictions(BaseModel):
    predictions: list[Label]


class MlflowRequest(BaseModel):
    """Exactly one of the first four fields."""

    dataframe_records: list[dict[str, Cell]] | None = None
    dataframe_split: dict[str, list[Any]] | None = Field(None, description="`columns` and `data`.")
    instances: list[dict[str, Cell] | list[Cell]] | None = None
    inputs: dict[str, list[Cell] | Cell] | list[dict[str, Cell] | list[Cell]] | None = None
    params: dict[str, Any] | None = Field(None, description="`strict` and `threshold`.")


class _Split(msgspec.Struct):
    data: list[msgspec.Raw]
    columns: list[str | int] | None = None


class _Body(msgspec.Struct):
    dataframe_records: list[msgspec.Raw] | None = None
    dataframe_split: _Split | None = None
    instances: list[msgspec.Raw] | dict[str, Any] | None = None
    inputs: list[msgspec.Raw] | dict[str, Any] | None = None
    params: dict[str, Any] | None = None


_BODY = msgspec.json.Decoder(_Body)
_REFUSED = {"model": MlflowError, "description": "The request failed."}
_CONTENT = {
    JSON: {"schema": MlflowRequest.model_json_schema(), "example": {"dataframe_records": [PENGUIN]}},
    CSV: {"schema": {"type": "string"}},
}

router = APIRouter(prefix="/models/{ref}", tags=["mlflow"], responses={"4XX": _REFUSED, "5XX": _REFUSED})


@router.get("/ping", response_class=PlainTextResponse)
@router.get("/health", response_class=PlainTextResponse, name="model_health")
async def ping(loaded: LoadedModelDep) -> str:
    """200 once the model is loaded."""
    return "\n"


@router.post(
    "/invocations",
    responses={200: {"model": MlflowPredictions}},
    openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
)
async def invocations(request: Request, loaded: LoadedModelDep, storage: StorageDep) -> Response:
    """Predict as an MLflow model server does. Warnings come in the Treeserve-Warnings header."""
    content_type = request.headers.get("content-type", "")
    return await compute(_invoke, loaded, await request.body(), content_type, storage.settings)


def _invoke(loaded: LoadedModel, body: bytes, content_type: str, settings: Settings) -> Response:
    if content_type.startswith(CSV):
        upload = Upload(body, charset_of(content_type))
        batch = read_batch(loaded.model, upload, validated(PredictQuery, {}), settings)
    else:
        batch = _read_json(loaded.model, body, settings)
    content = to_json({"predictions": predict_batch(loaded, batch, settings).predictions})
    return Response(content, 200, {"Treeserve-Warnings": warnings_header(batch.warnings).decode()}, JSON)


def _read_json(model: Model, content: bytes, settings: Settings) -> Batch:
    body = decode_json(content, _BODY.decode, request_limits(settings))
    forms = [body.dataframe_records, body.dataframe_split, body.instances, body.inputs]
    sent = [form for form in forms if form is not None]
    if len(sent) != 1:
        raise Invalid("Send exactly one of dataframe_records, dataframe_split, instances and inputs.")
    params = body.params or {}
    options = validated(
        PredictOptions, {name: params[name] for name in params.keys() & {"strict", "threshold"}}
    )
    findings = Findings()
    matrix = _encode(model, sent[0], findings, settings)
    return Batch(matrix, findings.warnings(), findings, {}, options)


def _encode(
    model: Model, form: list[msgspec.Raw] | _Split | dict[str, Any], findings: Findings, settings: Settings
) -> Floats:
    schema = model.schema
    if isinstance(form, dict):
        columns = {name: values if isinstance(values, list) else [values] for name, values in form.items()}
        check_size(max(map(len, columns.values()), default=0), model, settings)
        return schema.encode_columns(columns, findings).matrix
    # Arrays with no names are in the order of the model's columns.
    names: Sequence[str] | None
    if isinstance(form, _Split):
        rows, names = form.data, schema.names if form.columns is None else list(map(str, form.columns))
    else:
        rows, names = form, schema.names if form and bytes(form[0]).startswith(b"[") else None
    check_size(len(rows), model, settings)
    return encode_json_rows(schema, JsonRows(rows, names), findings)
