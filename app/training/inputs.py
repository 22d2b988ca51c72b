"""What a training job works from. Each worker loads it once, and keeps it for the job's other tasks."""

import ensembles
from app.datasets.loading import load_labelled_rows, load_training_data
from app.datasets.plan import ColumnPlan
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
            data, weight_column = training_data(job), ColumnPlan(**spec["plan"]).weight_column
            validation = load_labelled_rows(
                job.storage, dataset_id, data.schema, data.target, weight_column=weight_column
            )
        job.memo["options"] = ensembles.Options(
            validation, spec.get("positive_class"), spec.get("threshold"), spec.get("calibrate", True)
        )
    options: ensembles.Options = job.memo["options"]
    return options
