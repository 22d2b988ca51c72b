from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.auth.scopes import ADMIN, TRAIN, KeyName, has_scope
from app.auth.service import Scope
from app.http.dependencies import HelpersDep, PagingDep, ScratchDep, StorageDep
from app.http.downloads import BINARY, OCTET_STREAM, download
from app.http.paging import Page
from app.http.receiving import receive_file
from app.models import catalogue, history, service, uploads
from app.models.dependencies import ModelsDep, RefPath
from app.models.refs import Name
from app.models.schemas import AliasTarget, Event, ModelSummary, VersionDetail, VersionPage
from ensembles import Importances, Metrics
from ensembles.model.file import check_model_start

FILE_BODY = {"required": True, "content": {OCTET_STREAM: {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models(storage: StorageDep, paging: PagingDep) -> Page[ModelSummary]:
    """Models, the most recently trained first."""
    return catalogue.list_models(storage, paging)


@router.get("/{ref}")
def get_model(ref: RefPath, request: Request, storage: StorageDep) -> VersionDetail:
    """One version, with the columns that it takes."""
    version = catalogue.describe(storage, ref)
    if has_scope(request, Scope.TRAIN):
        return version
    return version.model_copy(update={"settings": None, "warnings": None})  # They can quote the dataset.


@router.get("/{ref}/metrics", dependencies=[TRAIN], response_model=Metrics)
def get_metrics(ref: RefPath, storage: StorageDep) -> Any:
    return catalogue.report(storage, ref, "metrics")


@router.get("/{ref}/importances", dependencies=[TRAIN], response_model=Importances)
def get_importances(ref: RefPath, storage: StorageDep) -> Any:
    return catalogue.report(storage, ref, "importances")


@router.get("/{ref}/file", dependencies=[TRAIN], response_class=StreamingResponse, responses=BINARY)
def download_model(ref: RefPath, storage: StorageDep) -> StreamingResponse:
    """The model file, for `ensembles.load` or another server."""
    version = service.find_version(storage, ref)
    return download(storage, version.blob_id, f"{version.name}-{version.version}.model")


@router.delete("/{ref}", dependencies=[ADMIN], status_code=204)
async def delete_model(ref: RefPath, storage: StorageDep, models: ModelsDep, key: KeyName) -> None:
    """Delete `NAME:VERSION`, unless an alias or a job holds it; or `NAME`, with all its versions."""
    await run_in_threadpool(service.delete, storage, ref, key=key)
    await models.follow(ref)


@router.get("/{name}/versions")
def list_versions(name: Name, storage: StorageDep, paging: PagingDep) -> VersionPage:
    """A model's versions, newest first."""
    return catalogue.list_versions(storage, name, paging)


@router.get("/{name}/history", dependencies=[TRAIN])
def get_history(name: Name, storage: StorageDep, paging: PagingDep) -> Page[Event]:
    """Every version added or deleted and every alias moved, newest first."""
    return history.list_events(storage, name, paging)


@router.post(
    "/{name}/versions", dependencies=[ADMIN], status_code=201, openapi_extra={"requestBody": FILE_BODY}
)
async def upload_model(
    name: Name,
    request: Request,
    response: Response,
    storage: StorageDep,
    models: ModelsDep,
    helpers: HelpersDep,
    folder: ScratchDep,
    key: KeyName,
    promote: bool = False,
    force: bool = False,
) -> VersionDetail:
    """Add a model file as the next version. `promote` and `force` are as for a training job."""
    path = await receive_file(request, folder, check_start=check_model_start)
    expected = uploads.MEMORY_PER_BYTE * path.stat().st_size
    version = await helpers.run(partial(uploads.check_file, path), expected_bytes=expected)
    ref = await run_in_threadpool(
        uploads.add_file, storage, path, version, name=name, promote=promote, force=force, key=key
    )
    await models.follow(ref)
    response.headers["Location"] = f"/models/{ref}"
    return await run_in_threadpool(catalogue.describe, storage, ref)


@router.put("/{name}/aliases/{alias}", dependencies=[ADMIN])
async def set_alias(
    name: Name, alias: Name, target: AliasTarget, storage: StorageDep, models: ModelsDep, key: KeyName
) -> VersionDetail:
    """Point an alias at a version, which must load. Every server follows within two seconds.

    A move that would break the alias's callers is refused with a 409, unless `force` is set.
    """
    loaded = await models.load(f"{name}:{target.version}")
    await run_in_threadpool(
        service.set_alias,
        storage,
        name=name,
        alias=alias,
        version=target.version,
        key=key,
        force=target.force,
    )
    await models.follow(name)
    return await run_in_threadpool(catalogue.describe, storage, loaded.ref)


@router.delete("/{name}/aliases/{alias}", dependencies=[ADMIN], status_code=204)
async def delete_alias(name: Name, alias: Name, storage: StorageDep, models: ModelsDep, key: KeyName) -> None:
    await run_in_threadpool(service.delete_alias, storage, name=name, alias=alias, key=key)
    await models.follow(name)
