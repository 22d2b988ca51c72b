"""Making a job's model the next version of its name, and the default if the job asks for that."""

from typing import Any

from sqlalchemy.orm import Session

import ensembles
from app.datasets.loading import load_classes
from app.datasets.plan import ColumnPlan
from app.datasets.service import get_dataset
from app.datasets.tables import Dataset
from app.errors import Conflict
from app.jobs.tables import JobRow
from app.models.compatibility import Interface, refuse_if_callers_break
from app.models.refs import DEFAULT
from app.models.service import add_version, aliased_version, move_alias, version_of
from app.storage import Storage
from app.storage.chunks import Blob


def check_promotion(storage: Storage, name: str, dataset: Dataset, plan: ColumnPlan) -> None:
    """Refuse a job at once if its plan already shows that its model could not become the default."""
    classes = load_classes(storage, dataset.id, plan) if plan.task == "classification" else None
    types = {column["name"]: column["type"] for column in dataset.columns} | plan.types
    # A model reads a column of text as a category.
    types = {name: "categorical" if kind == "text" else kind for name, kind in types.items()}
    with storage.database.read() as session:
        if current := aliased_version(session, name, DEFAULT):
            # The job will most likely find the same identifier of entities, and leave it out again.
            identifier = (current.metrics or {}).get("group_column")
            columns = {each: types[each] for each in plan.features if each != identifier}
            planned = Interface(plan.target, plan.task, classes, None, columns)
            refuse_if_callers_break(current, planned, alias=DEFAULT)


def publish(
    storage: Storage,
    session: Session,
    job: JobRow,
    model: ensembles.Model,
    file: Blob,
    columns: dict[str, Any],
) -> None:
    """Called in the transaction that ends the job. `columns` are more of the version's own."""
    assert job.dataset_id is not None
    version = add_version(storage, session, version_of(model), file, name=job.spec["model"], key=job.key_name)
    for column, value in columns.items():
        setattr(version, column, value)
    job.model = version.ref
    if job.spec["promote"]:
        try:
            move_alias(session, version, DEFAULT, key=job.key_name, force=job.spec.get("force", False))
        except Conflict as refusal:
            job.warnings = [*job.warnings, f"{version.ref} was trained but not promoted. {refusal.detail}"]
    dataset = get_dataset(session, job.dataset_id)
    version.job_id, version.job_spec, version.job_warnings = job.id, job.spec, job.warnings
    version.dataset_id, version.dataset_name = dataset.id, dataset.name
    version.dataset_sha256 = session.get_one(Blob, dataset.blob_id).sha256
