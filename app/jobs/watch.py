"""One poll of the database for every job that a client waits on, however many clients there are."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field

from fastapi.concurrency import run_in_threadpool

from app.jobs.schemas import Job
from app.jobs.service import changed_jobs
from app.jobs.tables import ACTIVE
from app.storage import Storage

# Between these bounds, the pause between polls adds at most this share to the newest client's wait.
PAUSE_SHARE = 0.05
SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.5

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Watcher:
    job: Job
    is_deleted: bool = False
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class JobWatch:
    """Used from the event loop only."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._watchers: set[_Watcher] = set()
        self._newest_since = time.monotonic()
        self._poll_now = asyncio.Event()
        self._is_closed = False

    async def changes(self, job: Job) -> AsyncGenerator[Job]:
        """The job each time that it changes, until it ends or the server begins to stop."""
        watcher = _Watcher(job)
        if not self._watchers:
            self.wake()
        self._watchers.add(watcher)
        self._newest_since = time.monotonic()
        try:
            while job.status in ACTIVE and not watcher.is_deleted and not self._is_closed:
                await watcher.has_news.wait()
                watcher.has_news.clear()
                if watcher.job != job:
                    yield (job := watcher.job)
        finally:
            self._watchers.remove(watcher)

    def wake(self) -> None:
        """Poll at once, since a job has probably changed."""
        self._poll_now.set()

    def close(self) -> None:
        self._is_closed = True
        for watcher in self._watchers:
            watcher.has_news.set()

    async def keep_polling(self) -> None:
        """Through an outage the clients go on waiting, and then get the job as it was last seen."""
        failing = False
        while True:
            pause = PAUSE_SHARE * (time.monotonic() - self._newest_since)
            pause = min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._poll_now.wait(), pause if self._watchers else None)
            self._poll_now.clear()
            try:
                await self.poll()
                failing = False
            except Exception:
                if not failing:
                    logger.exception("cannot follow jobs")
                failing = True

    async def poll(self) -> None:
        # A client that comes during the query may have seen a later state than the query does.
        if not (watchers := list(self._watchers)):
            return
        changed = await run_in_threadpool(changed_jobs, self._storage, [watcher.job for watcher in watchers])
        for watcher in watchers:
            if watcher.job.id in changed:
                job = changed[watcher.job.id]
                watcher.job, watcher.is_deleted = job or watcher.job, job is None
                watcher.has_news.set()
