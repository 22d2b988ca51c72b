"""Routes that show one member of a model, or export the whole."""

from functools import partial
from typing import Annotated, Literal

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, PlainTextResponse
from pydantic import BaseModel, Field

import ensembles
from app.auth.scopes import TRAIN
from app.errors import Invalid, NotFound
from app.exports.layout import Layout, lay_out
from app.exports.onnx_file import MEMORY_PER_MODEL_BYTE, write_onnx
from app.http.dependencies import HelpersDep, ScratchDep, StorageDep
from app.models.dependencies import LoadedModelDep
from app.models.service import find_version
from app.predictions.inputs import read_request
from app.predictions.schemas import ROWS_BODY

router = APIRouter(tags=["models"], dependencies=[TRAIN])
_DOT = "text/vnd.graphviz"
_BYTES = "application/octet-stream"
# Views are made one at a time. The largest takes 130 MB, and is all Python, which takes the GIL from
# predictions.
_VIEWING_THREADS = CapacityLimiter(1)


class RowPath(BaseModel):
    nodes: list[int] = Field(description="The ids of the nodes that the row passes, from the root to a leaf.")


async def _index(
    loaded: LoadedModelDep, index: Annotated[int, Path(ge=0, description="Counts from 0.", examples=[0])]
) -> int:
    if index >= (count := len(loaded.model.members)):
        raise NotFound(f"The members of {loaded.ref} are numbered 0 to {count - 1}.", field="index")
    return index


IndexDep = Annotated[int, Depends(_index)]
TreeQuery = Annotated[int, Query(ge=0, description="Which tree of a boosted member; counts from 0.")]


@router.get(
    "/models/{ref}/members/{index}",
    response_model=ensembles.MemberView | Layout,
    responses={200: {"content": {"text/plain": {}, _DOT: {}}}},
)
async def show_member(
    loaded: LoadedModelDep,
    index: IndexDep,
    tree: TreeQuery = 0,
    form: Annotated[Literal["json", "layout", "rules", "dot"], Query(alias="format")] = "json",
    depth: Annotated[int, Query(description="The splits to show below the root.")] = 4,
    opened: Annotated[
        frozenset[int], Query(alias="open", description="The ids of deeper splits to show as well.")
    ] = frozenset(),
) -> Response:
    """One tree or DAG, with the model's own column names: as JSON, as readable rules, or as Graphviz DOT.

    `layout` is the JSON with a place to draw each node.
    """
    return await run_sync(
        lambda: _render(ensembles.view_member(loaded.model, index, depth, tree=tree, opened=opened), form),
        limiter=_VIEWING_THREADS,
    )


def _render(view: ensembles.MemberView, form: str) -> Response:
    if form == "rules":
        return PlainTextResponse(ensembles.to_rules(view))
    if form == "dot":
        return PlainTextResponse(ensembles.to_dot(view), media_type=_DOT)
    if form == "layout":
        view = lay_out(view)
    return Response(view.model_dump_json(), media_type="application/json")


@router.post("/models/{ref}/members/{index}/path", openapi_extra=ROWS_BODY)
async def follow_row(
    request: Request, loaded: LoadedModelDep, index: IndexDep, tree: TreeQuery = 0
) -> RowPath:
    """The way that one row takes through a tree or DAG. Takes any body that predict takes."""
    matrix = (await read_request(request, loaded.model)).matrix
    if len(matrix) != 1:
        raise Invalid(f"A path is for one row, and the body has {len(matrix):,}.", field="rows")
    return RowPath(
        nodes=await run_in_threadpool(ensembles.row_path, loaded.model, index, matrix[0], tree=tree)
    )


@router.get("/models/{ref}/onnx", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
async def export_onnx(
    loaded: LoadedModelDep, storage: StorageDep, helpers: HelpersDep, folder: ScratchDep
) -> Response:
    """The model as an ONNX file with one input for each column. 422 says why, if it cannot be faithful."""
    model_file, exported = folder / "model", folder / "exported"
    version = await run_in_threadpool(find_version, storage, loaded.ref)
    await run_in_threadpool(storage.blobs.fetch, version.blob_id, model_file)
    expected = MEMORY_PER_MODEL_BYTE * loaded.model.memory_bytes
    await helpers.run(partial(write_onnx, model_file, exported), expected_bytes=expected)
    return FileResponse(exported, media_type=_BYTES, filename=f"{loaded.name}-{loaded.version}.onnx")
