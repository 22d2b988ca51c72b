"""Adding a model file that was made elsewhere."""

from pathlib import Path

from pydantic import ValidationError

import ensembles
from app.errors import Invalid
from app.models.refs import DEFAULT
from app.models.service import add_version, move_alias, version_of
from app.models.tables import ModelVersion
from app.storage import Storage
from ensembles import Importances, Metrics

# A model takes up to about this many times its file's size while it is opened.
MEMORY_PER_BYTE = 10


def check_file(path: Path) -> ModelVersion:
    """Open the file, which a helper process does, and describe its model."""
    model = ensembles.load(path)
    for part, shape in (("metrics", Metrics), ("importances", Importances)):
        try:
            if model.report.get(part) is not None:
                shape.model_validate(model.report[part])
        except ValidationError:
            raise Invalid(f"The model file is not valid: its {part} are malformed.") from None
    return version_of(model)


def add_file(
    storage: Storage,
    path: Path,
    version: ModelVersion,
    *,
    name: str,
    promote: bool,
    force: bool,
    key: str | None,
) -> str:
    """Store a checked scratch file as the next version, and return that version's reference."""
    with storage.blobs.storing(path) as file, storage.database.write() as session:
        add_version(storage, session, version, file, name=name, key=key)
        if promote:
            move_alias(session, version, DEFAULT, key=key, force=force)
        return version.ref
