"""What every route that starts or waits for a job shares."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from app.jobs import service
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job, NewJob
from app.jobs.tables import ACTIVE

Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to hold the reply until the job ends.")]


async def wait_for(request: Request, job: Job, seconds: float) -> Job:
    """The job once it has ended, or as it stands after `seconds` or when the server begins to stop."""
    state = request.app.state
    if seconds and job.status in ACTIVE:
        # Without its database the server still knows that the job was accepted.
        with suppress(OperationalError):
            await _until_ended(request, job.id, seconds)
            job = await run_in_threadpool(service.get_job, state.storage, job.id)
    if job.model:
        await state.models.follow(job.model)
    return job


async def _until_ended(request: Request, job_id: str, seconds: float) -> None:
    state, started = request.app.state, time.monotonic()
    # This server's own workers send word. For any other's, the pauses add at most this share to the wait.
    share = 0.1 if state.storage.settings.workers else 0.02
    news = asyncio.Event()
    with state.workers.watching(job_id, partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)):
        while (waited := time.monotonic() - started) < seconds and not state.stopping:
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), min(max(waited * share, 0.01), 0.5, seconds - waited))
            news.clear()
            is_active = await run_in_threadpool(service.is_active, state.storage, job_id)
            if not is_active or await request.is_disconnected():
                return


class Submit:
    """Accepts a job: `return await submit(plan)`, where `plan()` checks the request and describes the job."""

    def __init__(
        self,
        request: Request,
        response: Response,
        wait: Wait = 0,
        idempotency_key: Annotated[
            str | None,
            Header(
                pattern=r"^[ -~]{1,255}$", description="Repeating a request with its key gives the same job."
            ),
        ] = None,
    ) -> None:
        self._request, self._response, self._wait, self._key = request, response, wait, idempotency_key

    async def __call__(self, plan: Callable[[], NewJob]) -> Job:
        request, digest = self._request, None
        if self._key is not None:
            digest = hashlib.sha256(request.url.path.encode() + await request.body()).hexdigest()
        queue: JobQueue = request.app.state.queue
        job = await run_in_threadpool(queue.submit, plan, idempotency_key=self._key, request_sha256=digest)
        self._response.headers["Location"] = f"/jobs/{job.id}"
        return await wait_for(request, job, self._wait)


SubmitDep = Annotated[Submit, Depends()]
