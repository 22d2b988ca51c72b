"""Parameters that the routes of every domain share."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from app.http.paging import Paging
from app.storage import Storage

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


async def _storage(request: Request) -> Storage:
    storage: Storage = request.app.state.storage
    return storage


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Paging:
    return Paging(limit, offset)


StorageDep = Annotated[Storage, Depends(_storage)]
PagingDep = Annotated[Paging, Depends(_paging)]
