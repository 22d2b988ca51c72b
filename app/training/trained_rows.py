"""The record of which rows a version trained on: a 64-bit hash of each, kept in the database.

It stays out of the model file, since whoever held it could test whether a known row was in the data.
"""

import numpy as np

import ensembles
from app.datasets.loading import load_labelled_rows
from app.errors import NotFound
from app.models.service import resolve
from app.models.tables import ModelVersion
from app.storage import Storage
from ensembles.arrays import Flags, Words

_STORED_TYPE = "<u8"


def record_of(data: ensembles.TrainingData) -> bytes:
    return np.sort(ensembles.fingerprints(data)).astype(_STORED_TYPE).tobytes()


def find_with_training(storage: Storage, ref: str) -> ModelVersion:
    """A version with what it keeps of its training, which `find_version` leaves unread."""
    with storage.database.read() as session:
        version = resolve(session, ref)
        session.refresh(version, ["trained_rows", "job_spec", "metrics"])
        return version


def trained_on(
    storage: Storage, version: ModelVersion, model: ensembles.Model, data: ensembles.TrainingData
) -> Flags | None:
    """Which rows of `data` the version trained on. None if that is not known, as for an uploaded file."""
    trained = _fingerprints(storage, version, model)
    return None if trained is None else ensembles.find_trained_on(trained, data)


def tuned_on(version: ModelVersion, dataset_id: str | None) -> list[str]:
    """A warning, if this was the version's validation dataset. Its trees never saw those rows."""
    if version.job_spec is None or version.job_spec.get("validation_dataset_id") != dataset_id:
        return []
    return [
        f"This was the validation dataset of {version.ref}. Any calibration, threshold or winning trial "
        "was chosen on these rows, which flatters it."
    ]


def _fingerprints(storage: Storage, version: ModelVersion, model: ensembles.Model) -> Words | None:
    if version.trained_rows is not None:
        return np.frombuffer(version.trained_rows, _STORED_TYPE)
    if version.dataset_id is None:
        return None
    # A version from before records were kept: its dataset says the same, for as long as that is stored.
    try:
        rows = load_labelled_rows(storage, version.dataset_id, model.schema, model.target)
    except (NotFound, ensembles.InputError):
        return None
    return ensembles.fingerprints(rows)
