"""The job that scores a model on another dataset."""

import ensembles
from app.analysis.schemas import EvaluationRequest, EvaluationSpec
from app.datasets.loading import columns_for, load_rows
from app.datasets.names import Names
from app.datasets.service import find_dataset
from app.jobs.context import JobContext, Outcome
from app.jobs.schemas import NewJob
from app.models.cache import LoadedModel
from app.models.service import find_version, load_model
from app.storage import Storage


def plan_job(storage: Storage, loaded: LoadedModel, request: EvaluationRequest) -> NewJob:
    with storage.database.read() as session:
        dataset = find_dataset(session, request.dataset_id)
    columns_for(loaded.model.schema.names, dataset)
    names = Names([column["name"] for column in dataset.columns])
    spec = EvaluationSpec(
        target=names.find(request.target or loaded.model.target.name, "target"),
        weight_column=request.weight_column and names.find(request.weight_column, "weight_column"),
    ).model_dump()
    warnings = []
    if find_version(storage, loaded.ref).dataset_id == dataset.id:
        warnings.append("The model was trained on this dataset, so these metrics flatter it.")
    return NewJob(
        kind="evaluate", spec=spec, dataset_id=dataset.id, input_model=loaded.ref, warnings=warnings
    )


def run(job: JobContext) -> Outcome:
    assert job.dataset_id is not None and job.input_model is not None
    model, weight_column = load_model(job.storage, job.input_model), job.spec["weight_column"]
    extra = [job.spec["target"], weight_column] if weight_column else [job.spec["target"]]
    table, n_columns = load_rows(job.storage, job.dataset_id, model.schema, extra), len(model.schema.names)
    metrics = ensembles.evaluate_on(
        model,
        table.select(range(n_columns)),
        table.column(n_columns),
        weights=table.column(n_columns + 1) if weight_column else None,
        threads=job.threads,
        progress=job.progress,
    )
    return Outcome(result=metrics.model_dump(mode="json"))
