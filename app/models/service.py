"""Publishing, finding, aliasing and deleting model versions."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

import ensembles
from app.errors import Conflict, Invalid, NotFound
from app.jobs.service import refuse_if_in_use
from app.models.compatibility import Interface, breaking_changes, refuse_if_callers_break
from app.models.history import record
from app.models.refs import DEFAULT, LATEST, parse_ref
from app.models.tables import Alias, EventRow, ModelName, ModelVersion
from app.storage import Storage
from app.storage.blobs import DamagedBlob
from app.storage.chunks import Blob
from ensembles.drift import TrainingDistribution


def resolve(session: Session, ref: str) -> ModelVersion:
    name, version, alias = parse_ref(ref)
    versions = sa.select(ModelVersion).filter_by(name=name).order_by(ModelVersion.version.desc()).limit(1)
    if version is not None:
        query = versions.filter_by(version=version)
    elif alias == LATEST:
        query = versions
    else:
        query = versions.join(Alias).filter_by(alias=alias or DEFAULT)
    if found := session.scalar(query):
        return found
    if latest := session.scalar(versions):
        wanted = f"version {version}" if version else f"alias {alias or DEFAULT!r}"
        raise NotFound(f"The model {name!r} has no {wanted}. Its latest version is {latest.ref}.")
    raise NotFound(f"There is no model named {name!r}.")


def find_version(storage: Storage, ref: str) -> ModelVersion:
    with storage.database.read() as session:
        return resolve(session, ref)


def load_version(storage: Storage, version: ModelVersion) -> ensembles.Model:
    try:
        return ensembles.load(storage.blobs.read(version.blob_id))
    except (ensembles.ModelFileError, DamagedBlob) as error:
        raise Conflict(f"The stored file of {version.ref} is damaged: {error}") from error


def load_model(storage: Storage, ref: str) -> ensembles.Model:
    return load_version(storage, find_version(storage, ref))


def distribution_of(version: ModelVersion) -> TrainingDistribution | None:
    """What the version's drift is measured from. Its session must still be open."""
    return None if version.distribution is None else TrainingDistribution.model_validate(version.distribution)


def load_distribution(storage: Storage, ref: str) -> TrainingDistribution | None:
    with storage.database.read() as session:
        return distribution_of(resolve(session, ref))


def aliased_version(session: Session, name: str, alias: str) -> ModelVersion | None:
    return session.scalar(sa.select(ModelVersion).join(Alias).where(Alias.name == name, Alias.alias == alias))


def version_of(model: ensembles.Model) -> ModelVersion:
    """The part of a version's row that describes the model."""
    metrics = model.report.get("metrics")
    return ModelVersion(
        summary={
            "algorithm": model.algorithm,
            "task": model.task,
            "target": model.target.name,
            "classes": None if model.classes is None else model.classes.tolist(),
            "positive_class": model.positive_class,
            "params": model.params,
            "seed": model.seed,
            "n_members": len(model.members),
            "n_nodes": model.n_nodes,
            "error": metrics and metrics["error"],
        },
        input_schema={
            "columns": [
                {"name": column.name, "type": column.type, "levels": column.levels}
                for column in model.schema.columns
            ]
        },
        metrics=metrics,
        importances=model.report.get("importances"),
    )


def add_version(
    storage: Storage, session: Session, version: ModelVersion, file: Blob, *, name: str, key: str | None
) -> ModelVersion:
    """Add `version_of` a model as the next. It becomes the default if it is the only one. `key` added it."""
    storage.database.lock(session, f"model {name}")
    counter = session.get(ModelName, name) or ModelName(name=name, last_version=0)
    counter.last_version += 1
    session.add(counter)
    is_first = not session.scalar(sa.select(sa.exists().where(ModelVersion.name == name)))
    version.name, version.version, version.blob_id = name, counter.last_version, file.id
    version.summary = version.summary | {"size_bytes": file.size, "sha256": file.sha256}
    session.add(version)
    record(session, EventRow(name=name, action="version_added", version=version.version, key=key))
    if is_first:
        move_alias(session, version, DEFAULT, key=key, force=False)
    return version


def move_alias(session: Session, to: ModelVersion, alias: str, *, key: str | None, force: bool) -> None:
    """Refused, unless forced, if it would break the alias's callers. The caller holds the model's lock."""
    event = EventRow(name=to.name, action="alias_moved", alias=alias, version=to.version, key=key)
    if current := aliased_version(session, to.name, alias):
        if current is to:
            return
        if not force:
            refuse_if_callers_break(current, Interface.of(to), alias=alias)
        event.previous_version = current.version
        event.forced = bool(breaking_changes(Interface.of(current), Interface.of(to)))
    session.merge(Alias(name=to.name, alias=alias, version=to.version))
    record(session, event)


def set_alias(storage: Storage, *, name: str, alias: str, version: int, key: str | None, force: bool) -> None:
    if alias == LATEST:
        raise Invalid("`latest` always means the newest version, and cannot be set.", field="alias")
    with storage.database.write() as session:
        storage.database.lock(session, f"model {name}")
        move_alias(session, resolve(session, f"{name}:{version}"), alias, key=key, force=force)


def delete_alias(storage: Storage, *, name: str, alias: str, key: str | None) -> None:
    with storage.database.write() as session:
        storage.database.lock(session, f"model {name}")
        found = session.get(Alias, (name, alias))
        if found is None:
            raise NotFound(f"The model {name!r} has no alias {alias!r}.")
        _drop_alias(session, found, key)


def _drop_alias(session: Session, row: Alias, key: str | None) -> None:
    session.delete(row)
    event = EventRow(
        name=row.name, action="alias_deleted", alias=row.alias, previous_version=row.version, key=key
    )
    record(session, event)


def delete(storage: Storage, ref: str, *, key: str | None) -> None:
    """Delete one version, or, given a bare name, every version and alias."""
    name, number, alias = parse_ref(ref)
    if alias is not None:
        raise Invalid("Delete a version as NAME:VERSION, or the whole model as NAME.", field="ref")
    with storage.blobs.deleting() as (session, blob_ids):
        storage.database.lock(session, f"model {name}")
        if number is None:
            resolve(session, f"{name}@{LATEST}")
            for row in session.scalars(sa.select(Alias).filter_by(name=name)).all():
                _drop_alias(session, row, key)
            versions = list(session.scalars(sa.select(ModelVersion).filter_by(name=name)))
        else:
            versions = [resolve(session, ref)]
            if held := session.scalar(sa.select(Alias.alias).filter_by(name=name, version=number).limit(1)):
                raise Conflict(f"The alias {held!r} points to {ref}. Move or delete the alias first.")
        for version in versions:
            refuse_if_in_use(storage, session, model=version.ref)
            session.delete(version)
            record(session, EventRow(name=name, action="version_deleted", version=version.version, key=key))
            blob_ids.append(version.blob_id)
