"""Adding a model file that was made elsewhere."""

from pydantic import ValidationError

import ensembles
from app.errors import Invalid
from app.models.refs import DEFAULT
from app.models.service import add_version, move_alias
from app.storage import Storage
from ensembles import Importances, Metrics


def add_file(
    storage: Storage, content: bytes, *, name: str, promote: bool, force: bool, key: str | None
) -> str:
    """Check the file, store it as the next version, and return that version's reference."""
    model = ensembles.load(content)
    for part, shape in (("metrics", Metrics), ("importances", Importances)):
        try:
            if model.report.get(part) is not None:
                shape.model_validate(model.report[part])
        except ValidationError:
            raise Invalid(f"The model file is not valid: its {part} are malformed.") from None
    with storage.blobs.storing(content) as file, storage.database.write() as session:
        version = add_version(storage, session, model, file, name=name, key=key)
        if promote:
            move_alias(session, version, DEFAULT, key=key, force=force)
        return version.ref
