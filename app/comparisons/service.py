"""Checking a comparison, so that a mistake is refused at once and never becomes a failed job."""

from app.comparisons.schemas import ComparisonRequest, ComparisonSpec
from app.datasets.loading import columns_for
from app.datasets.names import Names
from app.datasets.service import find_dataset
from app.datasets.tables import Dataset
from app.errors import Invalid
from app.jobs.schemas import NewJob
from app.models.compatibility import Interface
from app.models.service import resolve
from app.storage import Storage
from ensembles import InputError
from ensembles.schema import name_key, quoted


def plan_job(storage: Storage, request: ComparisonRequest) -> NewJob:
    with storage.database.read() as session:
        dataset = find_dataset(session, request.dataset_id)
        versions = [resolve(session, ref) for ref in request.models]
        interfaces = {version.ref: Interface.of(version) for version in versions}
    first = interfaces[versions[0].ref]
    for ref, other in interfaces.items():
        if other.task != first.task or not (
            request.target or name_key(other.target) == name_key(first.target)
        ):
            raise Invalid(
                f"{versions[0].ref} predicts {quoted(first.target)} by {first.task}, and {ref} predicts "
                f"{quoted(other.target)} by {other.task}, so their answers cannot be compared.",
                field="models",
            )
        try:
            columns_for(list(other.columns), dataset)
        except InputError as error:
            raise Invalid(f"{ref} cannot read this dataset. {error}", field=error.field) from None

    target, warnings = _find_target(dataset, request.target, first.target), []
    if target is None:
        warnings.append(
            f"The dataset has no values of {quoted(request.target or first.target)}, so this comparison "
            "says how the answers change, but not which are better."
        )
    spec = ComparisonSpec(models=[version.ref for version in versions], target=target)
    return NewJob(kind="compare", spec=spec.model_dump(), dataset_id=dataset.id, warnings=warnings)


def _find_target(dataset: Dataset, asked: str | None, usual: str) -> str | None:
    columns = {column["name"]: column for column in dataset.columns}
    try:
        name = Names(list(columns)).find(asked or usual, "target")
    except InputError:
        if asked:
            raise
        return None
    return name if columns[name]["missing"] < dataset.n_rows else None
