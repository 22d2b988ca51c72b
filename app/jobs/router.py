from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.sse import EventSourceResponse

from app.auth.scopes import TRAIN
from app.http.dependencies import Identifier, PagingDep, StorageDep
from app.http.paging import Page
from app.jobs import service
from app.jobs.dependencies import Wait, wait_for
from app.jobs.schemas import Job, Status

router = APIRouter(prefix="/jobs", tags=["jobs"], dependencies=[TRAIN])


def _job(job_id: Identifier, storage: StorageDep) -> Job:
    return service.get_job(storage, job_id)


JobDep = Annotated[Job, Depends(_job)]


@router.get("")
def list_jobs(
    storage: StorageDep,
    paging: PagingDep,
    status: Status | None = None,
    kind: Identifier | None = None,
    dataset_id: Identifier | None = None,
) -> Page[Job]:
    """Jobs, newest first."""
    return service.list_jobs(storage, paging, status=status, kind=kind, dataset_id=dataset_id)


@router.get("/{job_id}")
async def get_job(job: JobDep, request: Request, wait: Wait = 0) -> Job:
    return await wait_for(request, job, wait)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: JobDep, request: Request) -> AsyncIterator[Job]:
    """Server-sent events: the job now, and again whenever it changes, until it ends."""
    yield job
    async with aclosing(request.app.state.job_watch.changes(job)) as changes:
        async for changed in changes:
            yield await wait_for(request, changed, 0)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: Identifier, storage: StorageDep) -> Job:
    return service.cancel(storage, job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: Identifier, storage: StorageDep) -> None:
    """Forget a job that has ended. A model that it trained stays."""
    service.delete(storage, job_id)
