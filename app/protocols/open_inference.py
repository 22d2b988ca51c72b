"""The Open Inference Protocol's REST routes (KServe V2), with Triton's binary tensors."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Header, Path, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.http.budgeting import compute
from app.http.dependencies import StorageDep
from app.models.cache import LoadedModel
from app.models.dependencies import LoadedModelDep, ModelsDep, RefPath
from app.models.tables import ModelVersion
from app.operations import router as operations
from app.predictions.replies import JSON
from app.predictions.schemas import PENGUIN, Cell
from app.protocols.inference import infer
from app.protocols.tensors import datatype_of

JSON_LENGTH = "Inference-Header-Content-Length"


class InferenceError(BaseModel):
    error: str


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class Tensor(TensorMetadata):
    data: list[Cell] | list[list[Cell]] | None = Field(None, description="Absent when sent as binary.")
    parameters: dict[str, Any] | None = None


class RequestedOutput(BaseModel):
    name: str
    parameters: dict[str, Any] | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    inputs: list[Tensor] = Field(
        description="One of shape [N] for each column, or one of shape [N, columns]."
    )
    outputs: list[RequestedOutput] | None = None
    parameters: dict[str, Any] | None = Field(None, description="`strict`, `threshold` and `interval`.")


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[Tensor]
    parameters: dict[str, str] | None = Field(None, description="`warnings`, if there are any.")


def _inlined(model: type[BaseModel]) -> Any:
    """A model's JSON schema with no references, since FastAPI lists only the models that it parses."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inline, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return definitions[node["$ref"].rpartition("/")[2]]
        return {key: inline(value) for key, value in node.items()}

    return inline(schema)


_EXAMPLE = [
    {"name": name, "datatype": "BYTES" if isinstance(value, str) else "FP64", "shape": [1], "data": [value]}
    for name, value in PENGUIN.items()
]
_BINARY: dict[str, Any] = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_CONTENT = {JSON: {"schema": _inlined(InferenceRequest), "example": {"inputs": _EXAMPLE}}, **_BINARY}
_REFUSED = {"model": InferenceError, "description": "The request failed."}

router = APIRouter(prefix="/v2", tags=["open inference"], responses={"4XX": _REFUSED, "5XX": _REFUSED})


@router.get("")
async def server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(name="treeserve", version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", dependencies=[Depends(operations.ready)])
async def server_ready() -> dict[str, bool]:
    # The specification says `live` here, and clients read `ready`.
    return {"ready": True, "live": True}


async def _loaded_version(
    ref: RefPath, version: Annotated[str, Path(examples=["1"])], models: ModelsDep
) -> LoadedModel:
    return await models.load(f"{ref}:{version}")


def _add_model_routes(path: str, loaded_dependency: Any, suffix: str) -> None:
    """The protocol has each of these twice: for a model, and for one version of it."""

    @router.get(path, name=f"model_metadata{suffix}")
    def metadata(loaded: loaded_dependency, storage: StorageDep) -> ModelMetadata:
        with storage.database.read() as session:
            versions = sorted(session.scalars(select(ModelVersion.version).filter_by(name=loaded.name)))
        return _describe(loaded, versions)

    @router.get(f"{path}/ready", name=f"model_ready{suffix}")
    async def ready(loaded: loaded_dependency) -> dict[str, str | bool]:
        return {"name": loaded.name, "ready": True}

    @router.post(
        f"{path}/infer",
        name=f"model_infer{suffix}",
        responses={200: {"model": InferenceResponse, "content": _BINARY}},
        openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
    )
    async def model_infer(
        request: Request,
        loaded: loaded_dependency,
        storage: StorageDep,
        json_length: Annotated[int | None, Header(alias=JSON_LENGTH, ge=0)] = None,
    ) -> Response:
        encoding = request.headers.get("content-encoding", "").lower()
        body, length = await compute(
            infer, loaded, await request.body(), encoding, json_length, storage.settings
        )
        if length is None:
            return Response(body, media_type=JSON)
        return Response(body, headers={JSON_LENGTH: str(length)}, media_type="application/octet-stream")


def _describe(loaded: LoadedModel, versions: list[int]) -> ModelMetadata:
    model = loaded.model
    inputs = [
        TensorMetadata(name=column.name, datatype="FP64" if column.type == "numeric" else "BYTES", shape=[-1])
        for column in model.schema.columns
    ]
    labels = np.empty(0) if model.classes is None else model.classes
    outputs = [TensorMetadata(name="predict", datatype=datatype_of(labels), shape=[-1])]
    if model.classes is not None:
        outputs.append(TensorMetadata(name="predict_proba", datatype="FP64", shape=[-1, len(labels)]))
    return ModelMetadata(
        name=loaded.name,
        versions=list(map(str, versions)),
        platform=f"treeserve_{model.algorithm}",
        inputs=inputs,
        outputs=outputs,
    )


_add_model_routes("/models/{ref}", LoadedModelDep, "")
_add_model_routes(
    "/models/{ref}/versions/{version}", Annotated[LoadedModel, Depends(_loaded_version)], "_of_version"
)
