"""Checking a scoring job, and reading its result."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.loading import columns_for
from app.datasets.names import Names
from app.datasets.service import find_dataset
from app.errors import Conflict, NotFound
from app.jobs import service as jobs
from app.jobs.schemas import NewJob
from app.models.cache import LoadedModel
from app.predictions.csv_writer import write_csv
from app.predictions.results import predict, result_table
from app.scoring.reasons import reason_names
from app.scoring.schemas import ScoreRequest
from app.storage import Storage


def plan_job(storage: Storage, loaded: LoadedModel, request: ScoreRequest) -> NewJob:
    with storage.database.read() as session:
        dataset = find_dataset(session, request.dataset_id)
    schema = loaded.model.schema
    columns_for(schema.names, dataset)
    names = Names([column["name"] for column in dataset.columns])
    keep = list(dict.fromkeys(names.find(name, "keep") for name in request.keep))
    # One blank row meets every check of the options that the real rows would.
    blank_row = np.full((1, len(schema.feature_columns)), np.nan)
    result = predict(loaded.model, blank_row, threshold=request.threshold, interval=request.interval)
    reasons = {name: pa.nulls(1) for pair in reason_names(loaded.model, request.explain) for name in pair}
    result_table(result, {name: pa.nulls(1) for name in keep}, reasons)
    spec = request.model_dump() | {"keep": keep, "dataset_id": dataset.id}
    return NewJob(kind="score", spec=spec, dataset_id=dataset.id, input_model=loaded.ref)


def result_blob(storage: Storage, job_id: str) -> str:
    with storage.database.read() as session:
        job = jobs.find(session, job_id)
    if job.kind != "score":
        raise NotFound(f"This is a {job.kind} job, so it has no scores.")
    if job.blob_id is None:
        raise Conflict(f"The job has no scores: its status is {job.status}.")
    return job.blob_id


def as_csv(scores: BinaryIO) -> Iterator[bytes]:
    with scores, pq.ParquetFile(scores, pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            text = io.BytesIO()
            write_csv(file.read_row_group(group), text, header=group == 0)
            yield text.getvalue()
