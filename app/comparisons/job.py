"""The job that compares versions on the rows of a dataset that none of them trained on."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

import ensembles
from app.comparisons.schemas import ComparisonSpec
from app.datasets.loading import columns_for, load_rows, open_dataset
from app.errors import Invalid
from app.jobs.context import JobContext, Outcome
from app.models.service import load_version
from app.models.tables import ModelVersion
from app.training.trained_rows import find_with_training, trained_on, tuned_on
from ensembles.arrays import Flags, Floats, Offsets
from ensembles.comparing import answer_rows, compare, stretches_of_time
from ensembles.schema import Schema, TrainingData
from ensembles.schema.input_tables import input_table


class Entrant(NamedTuple):
    """A version, and all the dataset's rows as it reads them. A row with no target has NaN for `y`."""

    version: ModelVersion
    model: ensembles.Model
    rows: TrainingData


def run(job: JobContext) -> Outcome:
    spec = ComparisonSpec(**job.spec)
    entrants = [_load(job, ref, spec.target) for ref in spec.models]
    warnings = _reading_warnings(entrants)
    if spec.target is None:
        kept, n_left_out = np.arange(entrants[0].rows.n_rows), 0
    else:
        kept, n_left_out = _fair_rows(job, entrants, warnings)
    if len(kept) < 2:
        raise Invalid(
            f"A comparison needs two rows or more, and {len(kept)} can be scored. Another {n_left_out:,} are "
            "rows that a version trained on. Compare on rows that are new to all of them."
        )
    answered = []
    for version, model, rows in entrants:
        answered.append(answer_rows(version.ref, model, rows.take(kept), job.threads))
        job.progress(len(answered) / (len(entrants) + 1))
    comparison = compare(answered, clusters=_clusters(job, entrants, kept), n_left_out=n_left_out)
    return Outcome(result=comparison.model_dump(mode="json"), warnings=warnings)


def _load(job: JobContext, ref: str, target: str | None) -> Entrant:
    assert job.dataset_id is not None
    version = find_with_training(job.storage, ref)
    model = load_version(job.storage, version)
    features, labels, _ = load_rows(
        job.storage, job.dataset_id, model.schema, model.task, target_column=target
    )
    matrix, warnings = model.schema.encode(features)
    y = np.full(len(matrix), np.nan) if labels is None else model.target.encode(labels)
    if model.classes is not None and (n_unknown := np.count_nonzero(y < 0)):
        warnings.append(f"Rows with a label that the model never saw count as errors: {n_unknown:,}.")
    rows = TrainingData(model.schema, model.target, matrix, y, None, None, {}, warnings=tuple(warnings))
    return Entrant(version, model, rows)


def _reading_warnings(entrants: list[Entrant]) -> list[str]:
    """A warning that every version gives is listed once. Any other names its version."""
    shared = [
        text for text in entrants[0].rows.warnings if all(text in each.rows.warnings for each in entrants)
    ]
    own = [
        f"{each.version.ref}: {text}"
        for each in entrants
        for text in each.rows.warnings
        if text not in shared
    ]
    return shared + own


def _fair_rows(job: JobContext, entrants: list[Entrant], warnings: list[str]) -> tuple[Offsets, int]:
    """The rows that have a target and are new to every version, and the number that are not new."""
    is_blank = np.any([np.isnan(each.rows.y) for each in entrants], axis=0)
    if is_blank.any():
        warnings.append(f"Rows with a blank target were left out: {np.count_nonzero(is_blank):,}.")
    labelled = np.flatnonzero(~is_blank)
    is_old: Flags = np.zeros(len(labelled), np.bool_)
    for version, model, rows in entrants:
        warnings += tuned_on(version, job.dataset_id)
        flags = trained_on(job.storage, version, model, rows.take(labelled))
        if flags is None:
            warnings.append(
                f"Which rows {version.ref} trained on is not known. Any that are here flatter it."
            )
        else:
            is_old |= flags
    if n_old := int(is_old.sum()):
        warnings.append(f"Rows that one of the versions trained on were left out: {n_old:,}.")
    return labelled[~is_old], n_old


def _clusters(job: JobContext, entrants: list[Entrant], kept: Offsets) -> Offsets | None:
    """Rows that tend to be right or wrong together: those of one entity, or else of one stretch of time."""
    if (groups := _column_in_role(job, entrants, "group_column")) is not None:
        return np.unique(groups[kept], return_inverse=True)[1]
    times = _column_in_role(job, entrants, "time_column")
    return None if times is None else stretches_of_time(times[kept])


def _column_in_role(job: JobContext, entrants: list[Entrant], role: str) -> Floats | None:
    """The dataset's values of the column that a version's job was given, or found, for this role."""
    assert job.dataset_id is not None
    versions = [each.version for each in entrants]
    names = [(each.job_spec or {}).get(role) or (each.metrics or {}).get(role) for each in versions]
    dataset, stored = open_dataset(job.storage, job.dataset_id)
    with stored:
        for name in filter(None, names):
            with suppress(ensembles.InputError):  # The dataset need not have it.
                _, matrix = Schema.learn(input_table(stored.read(columns_for([name], dataset))))
                return matrix[:, 0]
    return None
