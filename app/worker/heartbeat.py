"""A worker's sign of life. It has a thread of its own, since any DBOS call may block through an outage."""

import logging
import threading
import time
from contextlib import suppress
from typing import Self

import sqlalchemy as sa

from app.jobs.tables import WorkerRow
from app.storage import Storage

BEATS_PER_TIMEOUT = 6

logger = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, storage: Storage, worker_id: str, memory_bytes: int) -> None:
        self._database = storage.database
        self._timeout = storage.settings.worker_timeout_seconds
        self._id = worker_id
        self._memory_bytes = memory_bytes
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        # Wall time, which unlike the monotonic clock runs on while a laptop sleeps.
        self._last_beat = self._steady_since = time.time()

    def __enter__(self) -> Self:
        self._beat()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        with suppress(sa.exc.OperationalError), self._database.write() as session:
            session.execute(sa.delete(WorkerRow).filter_by(id=self._id))

    def is_steady(self) -> bool:
        """Whether this worker has beaten for a whole timeout, so that any other live one could have too."""
        moment = time.time()
        return moment - self._last_beat < self._timeout / 2 and moment - self._steady_since > self._timeout

    def _keep_beating(self) -> None:
        while not self._stop.wait(self._timeout / BEATS_PER_TIMEOUT):
            try:
                self._beat()
            except sa.exc.SQLAlchemyError:
                logger.warning("heartbeat cannot be written to the database")

    def _beat(self) -> None:
        with self._database.write() as session:
            session.merge(
                WorkerRow(id=self._id, beat_at=self._database.clock(), memory_bytes=self._memory_bytes)
            )
        if time.time() - self._last_beat > self._timeout / 2:
            self._steady_since = time.time()
        self._last_beat = time.time()
