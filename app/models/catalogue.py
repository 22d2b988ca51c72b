"""Describing stored models, from their rows alone."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from app.errors import NotFound
from app.http.paging import Page, Paging, paged
from app.models.refs import LATEST
from app.models.schemas import ModelSummary, Version, VersionDetail, VersionPage
from app.models.service import resolve
from app.models.tables import Alias, ModelVersion
from app.storage import Storage


def list_models(storage: Storage, paging: Paging) -> Page[ModelSummary]:
    other = aliased(ModelVersion)
    is_latest = ~sa.exists().where(other.name == ModelVersion.name, other.version > ModelVersion.version)
    query = (
        sa.select(ModelVersion).where(is_latest).order_by(ModelVersion.created_at.desc(), ModelVersion.name)
    )
    with storage.database.read() as session:
        page = paged(session, query, paging, lambda row: row)
        names = [row.name for row in page.items]
        counted = sa.select(ModelVersion.name, sa.func.count()).group_by(ModelVersion.name)
        counts = dict(session.execute(counted.where(ModelVersion.name.in_(names))).all())
        aliases = _aliases(session, names)
    items = [
        ModelSummary(
            **row.summary,
            name=row.name,
            latest_version=row.version,
            n_versions=counts.get(row.name, 0),
            aliases=aliases[row.name],
            created_at=row.created_at,
        )
        for row in page.items
    ]
    return Page(items=items, total=page.total, limit=page.limit, offset=page.offset)


def list_versions(storage: Storage, name: str, paging: Paging) -> VersionPage:
    query = sa.select(ModelVersion).filter_by(name=name).order_by(ModelVersion.version.desc())
    with storage.database.read() as session:
        resolve(session, f"{name}@{LATEST}")
        aliases = _aliases(session, [name])[name]
        page = paged(session, query, paging, lambda row: Version(**_fields(row, aliases)))
    return VersionPage(**dict(page), warnings=_different_data(page.items))


def _different_data(versions: list[Version]) -> list[str]:
    # A version whose data is unknown cannot be assumed to share it with another.
    sources = {each.dataset_sha256 or each.dataset_id or each.sha256 for each in versions}
    if len(sources) <= 1:
        return []
    return [
        "These versions were trained on different data, and each error was measured on a version's own, "
        "so the errors do not say which is better. A comparison scores versions on the same rows."
    ]


def describe(storage: Storage, ref: str) -> VersionDetail:
    with storage.database.read() as session:
        row = resolve(session, ref)
        fields = _fields(row, _aliases(session, [row.name])[row.name])
        details = {"input_schema": row.input_schema, "settings": row.job_spec, "warnings": row.job_warnings}
        return VersionDetail.model_validate(fields | details)


def report(storage: Storage, ref: str, part: str) -> Any:
    """A version's `metrics` or `importances`."""
    with storage.database.read() as session:
        row = resolve(session, ref)
        if (found := getattr(row, part)) is None:
            raise NotFound(f"{row.ref} has no {part}: its file was saved without being evaluated.")
        return found


def _aliases(session: Session, names: list[str]) -> dict[str, dict[str, int]]:
    aliases: dict[str, dict[str, int]] = {name: {} for name in names}
    for row in session.scalars(sa.select(Alias).where(Alias.name.in_(names)).order_by(Alias.alias)):
        aliases[row.name][row.alias] = row.version
    return aliases


def _fields(row: ModelVersion, aliases: dict[str, int]) -> dict[str, Any]:
    return {
        **row.summary,
        **{name: getattr(row, name) for name in Version.model_fields if hasattr(row, name)},
        "aliases": [alias for alias, version in aliases.items() if version == row.version],
    }
