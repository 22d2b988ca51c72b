"""The record of every version added or deleted and every alias moved."""

import logging

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.http.paging import Page, Paging, paged
from app.models.schemas import Event
from app.models.tables import EventRow, ModelName
from app.storage import Storage

logger = logging.getLogger(__name__)


def record(session: Session, event: EventRow) -> None:
    """Store the event with the change that it describes, and log it once that change is committed."""
    session.add(event)
    session.flush()
    fields = {"model": event.name, **Event.model_validate(event).model_dump(exclude={"at"})}
    sa.event.listen(
        session, "after_commit", lambda _: logger.info("model changed", extra={"fields": fields}), once=True
    )


def list_events(storage: Storage, name: str, paging: Paging) -> Page[Event]:
    query = sa.select(EventRow).filter_by(name=name).order_by(EventRow.id.desc())
    with storage.database.read() as session:
        if session.get(ModelName, name) is None:
            raise NotFound(f"There has never been a model named {name!r}.")
        return paged(session, query, paging, Event.model_validate)
