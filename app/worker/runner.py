"""Running work in the child process, and watching it: crashes, limits and cancellation."""

import logging
import threading
import time
from contextlib import suppress
from queue import Empty
from typing import Any

import psutil
from sqlalchemy.exc import OperationalError

from app.errors import Unavailable
from app.jobs import service as jobs
from app.jobs.limits import job_memory_limit
from app.settings import MIB
from app.storage import Storage
from app.worker.process import Subprocess

MAX_CRASHES = 4
WATCH_SECONDS = 0.1
# A cancelled job stops by itself at its next progress report, which keeps the child warm.
CANCEL_GRACE_SECONDS = 2
RETRY_SECONDS = 1

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, storage: Storage, child: Subprocess) -> None:
        self._storage = storage
        self._child = child
        self._is_warm = False
        self._turn = threading.Lock()
        self.memory_limit = job_memory_limit(storage.settings)

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    def wait_until_warm(self) -> None:
        if self._child.messages.get() is None:
            raise Unavailable("The training process did not start. The log above says why.")
        self._is_warm = True

    def run(self, job_id: str, task: int | None) -> None:
        """See one run of a job, or one task, through to a stored result or a failed job."""
        crashes = 0
        with self._turn:
            while True:
                if self._is_warm and self._child.process.poll() is not None:
                    self._replace_child()  # it died idle, which is no fault of this job
                reply = self._attempt(job_id, task)
                if reply is None:
                    crashes += 1
                    code = self._child.process.returncode
                    logger.warning(
                        "training process died", extra={"fields": {"job_id": job_id, "code": code}}
                    )
                    self._replace_child()
                    if crashes < MAX_CRASHES:
                        continue
                    reply = {"error": f"The job's process died {crashes} times, last with exit code {code}."}
                if reply.get("retry"):
                    time.sleep(RETRY_SECONDS)
                    continue
                if "error" in reply:
                    self._fail(job_id, reply["error"])
                return

    def _attempt(self, job_id: str, task: int | None) -> dict[str, Any] | None:
        """The child's reply, or None if it died."""
        if not self._is_warm:
            if self._child.messages.get() is None:
                return None
            self._is_warm = True
        self._child.send({"job_id": job_id, "task": task})
        started = checked = time.monotonic()
        cancelled = False
        while True:
            with suppress(Empty):
                reply: dict[str, Any] | None = self._child.messages.get(timeout=WATCH_SECONDS)
                return reply
            if reason := self._broken_limit(time.monotonic() - started):
                self._replace_child()
                return {"error": reason}
            if time.monotonic() - checked > CANCEL_GRACE_SECONDS:
                if cancelled:
                    self._replace_child()
                    return {}
                with suppress(OperationalError):
                    cancelled = not jobs.is_active(self._storage, job_id)
                checked = time.monotonic()

    def _broken_limit(self, seconds: float) -> str | None:
        limit = self._storage.settings.job_seconds
        if seconds > limit:
            return f"The job ran past its limit of {limit:g} seconds (TREESERVE_JOB_SECONDS)."
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(self._child.process.pid).memory_info().rss > self.memory_limit:
                return (
                    f"The job needed more than its limit of {self.memory_limit / MIB:,.0f} MiB of memory "
                    "(TREESERVE_JOB_MEMORY_BYTES). Try fewer or shallower trees, or fewer rows."
                )
        return None

    def _replace_child(self) -> None:
        self._child.kill()
        self._child = Subprocess("app.worker.child", self._storage.settings)
        self._is_warm = False

    def _fail(self, job_id: str, reason: str) -> None:
        logger.info("job failed", extra={"fields": {"job_id": job_id}})  # the reason may quote a row
        while True:
            with suppress(OperationalError):
                return jobs.fail(self._storage, job_id, reason)
            time.sleep(RETRY_SECONDS)
