"""The /datasets routes."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_origin

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from app.auth.scopes import TRAIN
from app.datasets import service
from app.datasets.conversion import convert_upload
from app.datasets.schemas import DatasetProfile, DatasetReference, DatasetSummary, UploadOptions
from app.http.dependencies import HelpersDep, Identifier, PagingDep, ScratchDep, StorageDep
from app.http.paging import Page
from app.http.receiving import Upload, receive_upload
from app.reading import refuse_other_formats

router = APIRouter(prefix="/datasets", tags=["datasets"], dependencies=[TRAIN])

# Reading a file takes up to about this many times its size, unless it is compressed.
MEMORY_PER_BYTE = 10

_FILE = {"type": "string", "format": "binary"}
# From the Palmer penguins table (CC0), credited in the examples folder.
_EXAMPLE_COLUMNS = "species island bill_length_mm bill_depth_mm flipper_length_mm body_mass_g sex year"
_EXAMPLE_ROWS = [
    dict(zip(_EXAMPLE_COLUMNS.split(), values, strict=True))
    for values in (
        ("Adelie", "Torgersen", 39.1, 18.7, 181, 3750, "male", 2007),
        ("Adelie", "Torgersen", 39.5, 17.4, 186, 3800, "female", 2007),
        ("Adelie", "Torgersen", 40.3, 18.0, 195, 3250, "female", 2007),
        ("Gentoo", "Biscoe", 46.1, 13.2, 211, 4500, "female", 2007),
        ("Gentoo", "Biscoe", 50.0, 16.3, 230, 5700, "male", 2007),
        ("Gentoo", "Biscoe", 48.7, 14.1, 210, 4450, "female", 2007),
    )
]
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "required": ["file"], "properties": {"file": _FILE}}
        },
        "application/json": {
            "schema": {
                "type": "object",
                "properties": {"rows": {"type": "array", "items": {"type": "object"}}},
            },
            "example": {"rows": _EXAMPLE_ROWS},
        },
        "application/octet-stream": {"schema": _FILE},
    },
}


@router.post("", status_code=201, response_model=DatasetProfile, openapi_extra={"requestBody": _UPLOAD_BODY})
async def upload_dataset(
    request: Request,
    options: Annotated[UploadOptions, Query()],
    storage: StorageDep,
    helpers: HelpersDep,
    folder: ScratchDep,
) -> Response:
    """Store a table: CSV, Excel, Parquet, Arrow, JSON or JSON Lines, plain or packed with gzip.

    Each option replaces a guess, and may be sent as a form field too.
    """
    upload = await receive_upload(request, folder, refuse_other_formats)
    options, table = _with_form_fields(options, upload), folder / "table.parquet"
    assert isinstance(upload.content, Path)
    fields = await helpers.run(
        partial(convert_upload, upload.content, table, options, storage.settings, upload.charset),
        expected_bytes=MEMORY_PER_BYTE * upload.content.stat().st_size,
    )
    dataset = await run_in_threadpool(service.create_dataset, storage, table, fields)
    location = {"Location": f"/datasets/{dataset.id}"}
    return Response(service.profile_json(dataset), 201, location, "application/json")


def _with_form_fields(options: UploadOptions, upload: Upload) -> UploadOptions:
    values: dict[str, Any] = options.model_dump()
    values["name"] = options.name or (upload.filename or "")[-255:]
    for name, value in upload.fields:
        known = UploadOptions.model_fields.get(name)
        if known and get_origin(known.annotation) is list:
            values[name].append(value)
        elif value:
            values[name] = value
    try:
        return UploadOptions.model_validate(values)
    except ValidationError as error:
        raise RequestValidationError(
            [{**one, "loc": ("body", *one["loc"])} for one in error.errors()]
        ) from None


@router.get("")
def list_datasets(paging: PagingDep, storage: StorageDep) -> Page[DatasetSummary]:
    """The datasets, newest first."""
    with storage.database.read() as session:
        return service.list_datasets(session, paging)


@router.get("/{dataset_id}", response_model=DatasetProfile)
def get_dataset(dataset_id: DatasetReference, storage: StorageDep) -> Response:
    """A dataset's profile and first rows."""
    with storage.database.read() as session:
        dataset = service.find_dataset(session, dataset_id)
    return Response(service.profile_json(dataset), media_type="application/json")


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: Identifier, storage: StorageDep) -> None:
    """Delete a dataset, unless a job still needs it. Models trained on it stay."""
    service.delete_dataset(storage, dataset_id)
