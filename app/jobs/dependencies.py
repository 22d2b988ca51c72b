"""What every route that starts or waits for a job shares."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Header, Query, Request, Response

from app.http.budgeting import run_when_it_fits
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job, NewJob
from app.jobs.tables import ACTIVE
from app.process.budget import current_share

# Jobs are checked two at a time. On a wide dataset a check is mostly Python, which takes the GIL from
# predictions: eight at once held them up for two seconds.
_CHECKING_THREADS = CapacityLimiter(2)

Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to hold the reply until the job ends.")]


async def wait_for(request: Request, job: Job, seconds: float) -> Job:
    """The job once it has ended, or as it stands after `seconds` or when the server begins to stop."""
    state = request.app.state

    async def follow_to_its_end() -> None:
        nonlocal job
        async with aclosing(state.job_watch.changes(job)) as changes:
            async for changed in changes:
                job = changed

    if seconds and job.status in ACTIVE:
        waits = [asyncio.create_task(follow_to_its_end()), asyncio.create_task(_client_leaving(request))]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
    if job.model:
        await state.models.follow(job.model)
    return job


async def _client_leaving(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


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
        submit = partial(queue.submit, plan, idempotency_key=self._key, request_sha256=digest)
        job = await run_when_it_fits(submit, _CHECKING_THREADS)
        current_share.get().keep_only(0)  # the check is over, and waiting takes no memory
        self._response.headers["Location"] = f"/jobs/{job.id}"
        return await wait_for(request, job, self._wait)


SubmitDep = Annotated[Submit, Depends()]
