"""The models that a dataset has trained."""

import sqlalchemy as sa

from app.datasets.service import get_dataset
from app.http.paging import Page, Paging, paged
from app.models.tables import ModelVersion
from app.storage import Storage


def list_trained_on(storage: Storage, dataset_id: str, paging: Paging) -> Page[str]:
    query = sa.select(ModelVersion).filter_by(dataset_id=dataset_id)
    with storage.database.read() as session:
        get_dataset(session, dataset_id)
        return paged(
            session, query.order_by(ModelVersion.name, ModelVersion.version), paging, lambda row: row.ref
        )
