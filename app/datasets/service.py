"""Storing, finding and deleting datasets."""

from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from app.datasets.schemas import COLUMN_DEFAULTS, DatasetSummary
from app.datasets.tables import Dataset
from app.errors import NotFound
from app.http.paging import Page, Paging, paged
from app.jobs.service import refuse_if_in_use
from app.storage import Storage


def create_dataset(storage: Storage, table: Path, fields: dict[str, Any]) -> Dataset:
    """Store what `convert_upload` made: a scratch file, and the fields that describe it."""
    with storage.blobs.storing(table) as blob, storage.database.write() as session:
        dataset = Dataset(**fields, blob_id=blob.id, size_bytes=blob.size)
        session.add(dataset)
    return dataset


def find_dataset(session: Session, reference: str) -> Dataset:
    """The dataset with this id or, for `NAME@latest`, the newest with that name."""
    name = reference.removesuffix("@latest")
    if name == reference:
        return get_dataset(session, reference)
    dataset = session.scalar(
        sa.select(Dataset).filter_by(name=name).order_by(Dataset.created_at.desc()).limit(1)
    )
    if dataset is None:
        raise NotFound(f"There is no dataset named {name!r}.", field="dataset_id")
    return dataset


def get_dataset(session: Session, dataset_id: str) -> Dataset:
    dataset = session.get(Dataset, dataset_id)
    if dataset is None:
        raise NotFound(f"No dataset has the id {dataset_id!r}.", field="dataset_id")
    return dataset


def profile_json(dataset: Dataset) -> bytes:
    """A `DatasetProfile`. To validate 20,000 columns as one would stall predictions for half a second."""
    details = {
        "skipped_rows": dataset.skipped_rows,
        "warnings": dataset.warnings,
        "columns": [COLUMN_DEFAULTS | column for column in dataset.columns],
        "preview": dataset.preview,
    }
    return orjson.dumps(DatasetSummary.model_validate(dataset).model_dump(mode="json") | details)


def list_datasets(session: Session, paging: Paging) -> Page[DatasetSummary]:
    query = sa.select(Dataset).options(
        defer(Dataset.columns), defer(Dataset.preview), defer(Dataset.warnings)
    )
    return paged(
        session, query.order_by(Dataset.created_at.desc(), Dataset.id), paging, DatasetSummary.model_validate
    )


def delete_dataset(storage: Storage, dataset_id: str) -> None:
    with storage.blobs.deleting() as (session, blob_ids):
        dataset = get_dataset(session, dataset_id)
        refuse_if_in_use(storage, session, dataset_id=dataset_id)
        session.delete(dataset)
        blob_ids.append(dataset.blob_id)
