"""The workers that `treeserve serve` starts, restarts and stops."""

import logging
import subprocess
import threading
from collections.abc import Callable
from typing import Self

from app.settings import Settings
from app.worker.process import Subprocess

RESTART_SECONDS = 1
EXIT_SECONDS = 5

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: list[Subprocess] = []
        self._warmed: set[int] = set()
        self._may_begin = threading.Event()
        self._stopping = threading.Event()
        # Called from another thread whenever one of these workers has run a job, or a part of one.
        self.on_run: Callable[[], object] = lambda: None

    def __enter__(self) -> Self:
        for slot in range(self._settings.workers):
            self._workers.append(self._start())
            threading.Thread(target=self._keep_alive, args=[slot], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.drain()
        for worker in self._workers:
            try:
                worker.process.wait(self._settings.drain_seconds + EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()

    def begin(self) -> None:
        """Let the workers, which have only loaded so far, use the database."""
        self._may_begin.set()

    def are_warm(self) -> bool:
        """Whether each has been warm once. A later restart does not take the API out of service."""
        return len(self._warmed) == len(self._workers)

    def wake(self) -> None:
        """Spare a new job the wait for the workers' next look at the queue."""
        for slot in tuple(self._warmed):
            self._workers[slot].send("wake")

    def drain(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            for worker in self._workers:
                worker.process.terminate()

    def _start(self) -> Subprocess:
        return Subprocess("app.worker.main", self._settings)

    def _keep_alive(self, slot: int) -> None:
        self._may_begin.wait()
        while True:
            worker = self._workers[slot]
            worker.send("wake")
            for message in iter(worker.messages.get, None):
                if message == "warm":
                    self._warmed.add(slot)
                else:
                    self.wake()  # the job may have fanned out
                    self.on_run()
            if self._stopping.wait(RESTART_SECONDS):
                return
            logger.warning(
                "worker died; restarting it", extra={"fields": {"code": worker.process.returncode}}
            )
            self._workers[slot] = self._start()
