"""What DBOS leaves to its user: noticing dead workers, failing jobs that it gave up on, and tidying."""

import logging
import threading
import time
from typing import Self

import sqlalchemy as sa
from dbos import DBOS

from app.jobs import service as jobs
from app.jobs.tables import WorkerRow
from app.storage import Storage
from app.storage.blobs import SWEEP_SECONDS
from app.worker.heartbeat import Heartbeat

MAX_RECOVERIES = 6
CHECK_SECONDS = 1
TIDY_BATCH = 500

logger = logging.getLogger(__name__)


class Recovery:
    """Every worker runs this, so each part is safe to run twice."""

    def __init__(self, storage: Storage, heartbeat: Heartbeat) -> None:
        self._storage = storage
        self._heartbeat = heartbeat
        self._stop = threading.Event()
        self._sweep_at = time.monotonic()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_checking, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()

    def _keep_checking(self) -> None:
        while not self._stop.wait(CHECK_SECONDS):
            try:
                self._recover_from_dead_workers()
                self._fail_abandoned_jobs()
                if time.monotonic() > self._sweep_at:
                    self._sweep_at = time.monotonic() + SWEEP_SECONDS
                    self._tidy()
            except Exception:
                if not self._stop.is_set():
                    logger.warning("cannot check for dead workers", exc_info=True)

    def _recover_from_dead_workers(self) -> None:
        # A worker has its row before it takes work, so one that holds work and then has no row is gone.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        holders = {workflow.executor_id for workflow in pending if workflow.executor_id}
        with self._storage.database.read() as session:
            known = set(session.scalars(sa.select(WorkerRow.id)))
            silent = known - {worker.id for worker in jobs.live_workers(self._storage, session)}
        if silent and self._heartbeat.is_steady():
            with self._storage.database.write() as session:
                session.execute(sa.delete(WorkerRow).where(WorkerRow.id.in_(silent)))
            known -= silent
        if dead := sorted(holders - known):
            logger.warning("taking back the work of dead workers", extra={"fields": {"worker_ids": dead}})
            DBOS.recover_workflows(dead)

    def _fail_abandoned_jobs(self) -> None:
        given_up = ["MAX_RECOVERY_ATTEMPTS_EXCEEDED", "ERROR"]
        for workflow in DBOS.list_workflows(status=given_up, load_input=False, load_output=False):
            if workflow.status == "ERROR":
                reason = "Something went wrong in the worker. See its log."
            else:
                reason = f"The job's worker died more than {MAX_RECOVERIES} times while running it."
            jobs.fail(self._storage, _job_id(workflow.workflow_id), reason)
            DBOS.delete_workflows([workflow.workflow_id])

    def _tidy(self) -> None:
        self._storage.blobs.sweep()
        while True:
            done = DBOS.list_workflows(
                status="SUCCESS", limit=TIDY_BATCH, load_input=False, load_output=False
            )
            # While a job runs, its finished workflows are what makes enqueueing them again harmless.
            spent = [
                each.workflow_id
                for each in done
                if not jobs.is_active(self._storage, _job_id(each.workflow_id))
            ]
            if not spent:
                return
            DBOS.delete_workflows(spent)


def _job_id(workflow_id: str) -> str:
    return workflow_id.partition("/")[0]
