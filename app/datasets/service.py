"""Storing, finding and deleting datasets."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import RawIOBase
from pathlib import Path
from typing import cast

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from app.datasets.names import Names
from app.datasets.profile import preview, profile_column
from app.datasets.schemas import DatasetSummary, UploadOptions
from app.datasets.stored import write_table
from app.datasets.tables import Dataset
from app.errors import NotFound
from app.http.paging import Page, Paging, paged
from app.jobs.service import refuse_if_in_use
from app.reading.inference import DatasetType, Hints, plan_condensing, type_table
from app.reading.readers import Cells, Condensing, Limits, Source, read_cells
from app.settings import Settings
from app.storage import Storage
from ensembles.errors import InputError
from ensembles.parallel import thread_count

_MOST_WARNINGS = 30
# With fewer rows a column's work is mostly Python, which threads would only take turns at.
_ROWS_FOR_THREADS = 20_000


def create_dataset(storage: Storage, source: Source, options: UploadOptions) -> Dataset:
    """A file must be a scratch copy: once read, it is deleted to make room for the stored table."""
    cells = read_upload(source, options, storage.settings)
    if isinstance(source, Path):
        source.unlink()
    with (
        storage.blobs.storing_output(partial(convert, cells, options, storage.settings)) as (blob, dataset),
        storage.database.write() as session,
    ):
        dataset.blob_id, dataset.size_bytes = blob.id, blob.size
        session.add(dataset)
    return dataset


def read_upload(source: Source, options: UploadOptions, settings: Settings) -> Cells:
    threads = thread_count(settings.threads)
    condensing = Condensing(lambda rows: plan_condensing(rows, _hints(Cells(rows, "csv"), options)), threads)
    cells = read_cells(source, limits=Limits.of(settings), options=options, condensing=condensing)
    if 0 in cells.table.shape:
        raise InputError(" ".join(["The file has no rows of data.", *cells.warnings]), field="file")
    if cells.encoding == "cp1252" and options.encoding is None:
        cells.warnings.append("Read as Windows-1252. If letters look wrong, set the `encoding` option.")
    return cells


def convert(cells: Cells, options: UploadOptions, settings: Settings, file: RawIOBase) -> Dataset:
    """Write the typed table to `file`, and describe it."""
    n_rows, n_columns = cells.table.shape
    hints = _hints(cells, options)
    threads = thread_count(settings.threads) if n_rows >= _ROWS_FOR_THREADS else 1
    columns, habits = type_table(cells, hints, threads)
    with ThreadPoolExecutor(threads) as pool:
        writing = pool.submit(write_table, file, [hint.name for hint in hints], columns, habits)
        profiles = list((pool.map if threads > 1 else map)(profile_column, columns, hints))
        writing.result()
    warnings = cells.warnings + [warning for column in columns for warning in column.warnings]
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [
            f"{len(warnings) - _MOST_WARNINGS} more warnings stand beside their columns."
        ]
    return Dataset(
        name="".join(filter(str.isprintable, options.name or "")) or "dataset",
        format=cells.format,
        n_rows=n_rows,
        n_columns=n_columns,
        skipped_rows=cells.skipped_rows,
        warnings=warnings,
        columns=[profile.model_dump() for profile in profiles],
        preview=preview(columns),
    )


def _hints(cells: Cells, options: UploadOptions) -> list[Hints]:
    names = Names(cells.table.column_names)
    overrides = (override.rpartition(":") for override in options.types)
    types = {names.find(name, "types"): cast(DatasetType, kind) for name, _, kind in overrides}
    missing = tuple(marker.strip() for marker in options.missing)
    return [
        Hints(name, types.get(name), missing, options.decimal, options.date_order, place=cells.place)
        for name in cells.table.column_names
    ]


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


def list_datasets(session: Session, paging: Paging) -> Page[DatasetSummary]:
    query = sa.select(Dataset).options(
        defer(Dataset.columns), defer(Dataset.preview), defer(Dataset.warnings)
    )
    return paged(
        session, query.order_by(Dataset.created_at.desc(), Dataset.id), paging, DatasetSummary.model_validate
    )


def delete_dataset(storage: Storage, dataset_id: str) -> None:
    with storage.database.write() as session:
        dataset = get_dataset(session, dataset_id)
        refuse_if_in_use(storage, session, dataset_id=dataset_id)
        session.delete(dataset)
    storage.blobs.delete(dataset.blob_id)
