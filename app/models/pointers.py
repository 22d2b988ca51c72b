"""Which version each reference to a model stands for, read for many models in one query."""

from collections.abc import Collection

import sqlalchemy as sa

from app.models.refs import DEFAULT, LATEST
from app.models.tables import Alias, ModelVersion
from app.storage import Storage

# From a reference, such as `churn@staging`, to the exact one, such as `churn:3`.
Pointers = dict[str, str]


def read_pointers(storage: Storage, versions: Collection[tuple[str, int]]) -> dict[str, Pointers]:
    """For each model in `versions`: its aliases, its latest version, and those given that still exist."""
    found: dict[str, Pointers] = {name: {} for name, _ in versions}
    names, numbers = list(found), {number for _, number in versions}
    stored = sa.select(ModelVersion.name).where(ModelVersion.name.in_(names))
    query = sa.union_all(
        sa.select(Alias.name, Alias.version, Alias.alias).where(Alias.name.in_(names)),
        stored.add_columns(sa.func.max(ModelVersion.version), sa.literal(LATEST)).group_by(ModelVersion.name),
        stored.add_columns(ModelVersion.version, sa.null()).where(ModelVersion.version.in_(numbers)),
    )
    wanted = set(versions)
    with storage.database.read() as session:
        for name, number, alias in session.execute(query):
            exact = f"{name}:{number}"
            if alias is not None:
                found[name][f"{name}@{alias}"] = exact
            if alias == DEFAULT:
                found[name][name] = exact
            if (name, number) in wanted:
                found[name][exact] = exact
    return found
