"""Routes that show one member of a model, or export the whole."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse

import ensembles
from app.auth.scopes import TRAIN
from app.errors import NotFound
from app.models.dependencies import LoadedModelDep

router = APIRouter(tags=["models"], dependencies=[TRAIN])
_DOT = "text/vnd.graphviz"
_BYTES = "application/octet-stream"


@router.get(
    "/models/{ref}/members/{index}",
    response_model=ensembles.MemberView,
    responses={200: {"content": {"text/plain": {}, _DOT: {}}}},
)
def show_member(
    loaded: LoadedModelDep,
    index: Annotated[int, Path(ge=0, description="Counts from 0.", examples=[0])],
    form: Annotated[Literal["json", "rules", "dot"], Query(alias="format")] = "json",
    depth: Annotated[int, Query(description="The splits to show below the root.")] = 4,
) -> Response:
    """One tree or DAG, with the model's own column names: as JSON, as readable rules, or as Graphviz DOT."""
    if index >= (count := len(loaded.model.members)):
        raise NotFound(f"The members of {loaded.ref} are numbered 0 to {count - 1}.", field="index")
    view = ensembles.view_member(loaded.model, index, depth)
    if form == "rules":
        return PlainTextResponse(ensembles.to_rules(view))
    if form == "dot":
        return PlainTextResponse(ensembles.to_dot(view), media_type=_DOT)
    return Response(view.model_dump_json(), media_type="application/json")


@router.get("/models/{ref}/onnx", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
def export_onnx(loaded: LoadedModelDep) -> Response:
    """The model as an ONNX file with one input for each column. 422 says why, if it cannot be faithful."""
    disposition = f'attachment; filename="{loaded.name}-{loaded.version}.onnx"'
    return Response(
        ensembles.to_onnx(loaded.model), media_type=_BYTES, headers={"Content-Disposition": disposition}
    )
