"""The job that scores a stored dataset, a few rows at a time."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.loading import open_dataset, stored_columns_for
from app.datasets.stored import StoredTable
from app.datasets.tables import Dataset
from app.drift.service import why_no_drift
from app.jobs.context import JobContext, Outcome
from app.models.service import load_distribution, load_model
from app.predictions.limits import row_width
from app.predictions.results import predict, refuse_warnings, result_table
from app.scoring.reasons import background_rows, reason_columns
from app.scoring.schemas import ScoreRequest, ScoreResult
from ensembles import Model, explain
from ensembles.drift import Counts, measure_drift
from ensembles.schema import Findings

_VALUES_AT_ONCE = 2**22


def run(job: JobContext) -> Outcome:
    assert job.input_model is not None
    request = ScoreRequest.model_validate(job.spec)
    model = load_model(job.storage, job.input_model)
    dataset, stored = open_dataset(job.storage, request.dataset_id)
    distribution = load_distribution(job.storage, job.input_model)
    counts = Counts(distribution) if distribution else None
    findings, path = Findings(), job.scratch / "scores.parquet"
    with stored:
        tables = _scores(job, model, dataset, stored, request, findings, counts)
        table: pa.Table | None = next(tables)
        assert table is not None
        names = table.column_names
        labels = [] if model.classes is None else ["prediction"]
        with pq.ParquetWriter(path, table.schema, use_dictionary=labels) as writer:
            while table is not None:
                writer.write_table(table)
                job.progress(findings.n_rows / dataset.n_rows)
                table = next(tables, None)
    result = ScoreResult(
        n_rows=dataset.n_rows,
        columns=names,
        drift=measure_drift(counts) if counts else None,
        why_no_drift=None if counts else why_no_drift(job.input_model),
    )
    return Outcome(result=result.model_dump(mode="json"), file=path, warnings=findings.warnings())


def _scores(
    job: JobContext,
    model: Model,
    dataset: Dataset,
    stored: StoredTable,
    request: ScoreRequest,
    findings: Findings,
    counts: Counts | None,
) -> Iterator[pa.Table]:
    """The result, in pieces. `findings` and `counts` take in each piece's rows."""
    background = background_rows(job, model) if request.explain else None
    features = stored_columns_for(model.schema, dataset, stored)
    n_rows = max(1, _VALUES_AT_ONCE // row_width(model))
    for chunk in stored.chunks([*features, *map(stored.as_written, request.keep)]):
        for start in range(0, chunk.num_rows, n_rows):
            columns = chunk[start : start + n_rows].columns
            rows = pa.table(columns[: len(features)], names=list(model.schema.names))
            rows_before, unseen_before = findings.n_rows, Counter(findings.unseen_rows)
            matrix = model.schema.encode(rows, findings).matrix
            if request.strict:
                refuse_warnings(findings.warnings())
            result = predict(
                model, matrix, threshold=request.threshold, interval=request.interval, threads=job.threads
            )
            if counts:
                counts.add(
                    matrix, result.answers, result.chosen, Counter(findings.unseen_rows) - unseen_before
                )
            reasons = {}
            if request.explain:
                progress = job.stage(rows_before / dataset.n_rows, findings.n_rows / dataset.n_rows)
                explained = explain(
                    model, matrix, background=background, threads=job.threads, progress=progress
                )
                reasons = reason_columns(model, explained.contributions, request.explain)
            ids = map(_spelled_out, columns[len(features) :])
            yield result_table(result, dict(zip(request.keep, ids, strict=True)), reasons)


def _spelled_out(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
