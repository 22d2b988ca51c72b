"""The job that scores a model on another dataset."""

import numpy as np

import ensembles
from app.analysis.schemas import EvaluationRequest, EvaluationSpec
from app.datasets.loading import columns_for, load_labelled_rows
from app.datasets.names import Names
from app.datasets.service import find_dataset
from app.jobs.context import JobContext, Outcome
from app.jobs.schemas import NewJob
from app.models.cache import LoadedModel
from app.models.service import load_version
from app.storage import Storage
from app.training.trained_rows import find_with_training, trained_on, tuned_on


def plan_job(storage: Storage, loaded: LoadedModel, request: EvaluationRequest) -> NewJob:
    with storage.database.read() as session:
        dataset = find_dataset(session, request.dataset_id)
    columns_for(loaded.model.schema.names, dataset)
    names = Names([column["name"] for column in dataset.columns])
    spec = EvaluationSpec(
        target=names.find(request.target or loaded.model.target.name, "target"),
        weight_column=request.weight_column and names.find(request.weight_column, "weight_column"),
    ).model_dump()
    return NewJob(kind="evaluate", spec=spec, dataset_id=dataset.id, input_model=loaded.ref)


def run(job: JobContext) -> Outcome:
    assert job.dataset_id is not None and job.input_model is not None
    version = find_with_training(job.storage, job.input_model)
    model = load_version(job.storage, version)
    data = load_labelled_rows(
        job.storage,
        job.dataset_id,
        model.schema,
        model.target,
        target_column=job.spec["target"],
        weight_column=job.spec["weight_column"],
    )
    is_trained_on = trained_on(job.storage, version, model, data)
    n_trained_on = None if is_trained_on is None else int(is_trained_on.sum())
    warnings = tuned_on(version, job.dataset_id)
    if n_trained_on == data.n_rows:
        metrics = ensembles.Metrics.model_validate(model.report["metrics"])
        warnings.append(
            f"The model was trained on all {data.n_rows:,} rows of this dataset, so none remains to score. "
            "These are the figures of its training job, from the rows that it held out."
        )
        metrics = metrics.model_copy(update={"description": f"{warnings[-1]} {metrics.description}"})
    else:
        if is_trained_on is not None and n_trained_on:
            warnings.append(
                f"The model was trained on {n_trained_on:,} of these {data.n_rows:,} rows, "
                "which were left out of the figures."
            )
            data = data.take(np.flatnonzero(~is_trained_on))
        metrics = ensembles.evaluate_rows(model, data, threads=job.threads, progress=job.progress)
    update = {"n_trained_on": n_trained_on, "warnings": warnings + metrics.warnings}
    return Outcome(result=metrics.model_copy(update=update).model_dump(mode="json"), warnings=warnings)
