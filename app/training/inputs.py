"""What a training job works from. Each worker loads it once, and keeps it for the job's other tasks."""

import ensembles
from app.datasets.loading import load_labelled_rows, load_training_data
from app.datasets.plan import ColumnPlan
from app.errors import Invalid
from app.jobs.context import JobContext


def training_data(job: JobContext) -> ensembles.TrainingData:
    if "data" not in job.memo:
        assert job.dataset_id is not None
        job.memo["data"] = load_training_data(job.storage, job.dataset_id, ColumnPlan(**job.spec["plan"]))
    data: ensembles.TrainingData = job.memo["data"]
    return data


def evaluation_options(job: JobContext) -> ensembles.Options:
    if "options" not in job.memo:
        # A job that an earlier release queued has none of these fields.
        spec, validation = job.spec, None
        if dataset_id := spec.get("validation_dataset_id"):
            validation = _validation_rows(job, dataset_id)
        job.memo["options"] = ensembles.Options(
            validation, spec.get("positive_class"), spec.get("threshold"), spec.get("calibrate", True)
        )
    options: ensembles.Options = job.memo["options"]
    return options


def _validation_rows(job: JobContext, dataset_id: str) -> ensembles.TrainingData:
    data, weight_column = training_data(job), ColumnPlan(**job.spec["plan"]).weight_column
    try:
        rows = load_labelled_rows(
            job.storage, dataset_id, data.schema, data.target, weight_column=weight_column
        )
    except ensembles.InputError as error:
        raise Invalid(f"In the validation dataset: {error}", field="validation_dataset_id") from None
    ensembles.Options(rows).new_validation_rows(data)  # which refuses them if too few are new
    return rows
