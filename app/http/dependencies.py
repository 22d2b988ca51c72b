"""Parameters that the routes of every domain share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from app.http.paging import Paging
from app.process.helpers import Helpers
from app.storage import Storage

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


async def _storage(request: Request) -> Storage:
    storage: Storage = request.app.state.storage
    return storage


async def _helpers(request: Request) -> Helpers:
    helpers: Helpers = request.app.state.helpers
    return helpers


def _scratch(request: Request) -> Iterator[Path]:
    """A folder that lasts until the reply has been sent."""
    disk = request.app.state.storage.disk
    disk.make_room(2 * int(request.headers.get("content-length", 0)))  # an upload, and what is made of it
    with disk.scratch() as folder:
        yield folder


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Paging:
    return Paging(limit, offset)


StorageDep = Annotated[Storage, Depends(_storage)]
HelpersDep = Annotated[Helpers, Depends(_helpers)]
ScratchDep = Annotated[Path, Depends(_scratch)]
PagingDep = Annotated[Paging, Depends(_paging)]
