"""One page of a collection."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

Item = TypeVar("Item")


class Paging(NamedTuple):
    limit: int
    offset: int


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


def paged(
    session: Session, query: sa.Select[Any], paging: Paging, convert: Callable[[Any], Item]
) -> Page[Item]:
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    rows = session.scalars(query.limit(paging.limit).offset(paging.offset))
    items = [convert(row) for row in rows]
    return Page(items=items, total=session.scalar(count) or 0, limit=paging.limit, offset=paging.offset)
