"""The one DBOS workflow: run a job or one of its tasks, then enqueue whatever that made ready.

A job that fans out does not wait in a worker for its tasks. It ends, its tasks become child workflows, and
the last of them to finish enqueues the job again. Workflow ids are fixed, so enqueueing twice is harmless.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID, error

from app.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW
from app.jobs.tables import TaskRow
from app.storage import Storage
from app.storage.database import new_id
from app.worker.heartbeat import Heartbeat
from app.worker.recovery import MAX_RECOVERIES, Recovery
from app.worker.runner import RETRY_SECONDS, Runner

# About how long DBOS takes to record that a workflow has ended, after which this worker has room again.
SETTLE_SECONDS = 0.02

logger = logging.getLogger(__name__)


@contextmanager
def running(storage: Storage, runner: Runner, *, on_run: Callable[[str], object]) -> Iterator[None]:
    """`on_run` hears a job's id after each run of it, and again once whatever follows is on the queue."""
    worker_id = new_id()
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_url": storage.database.url.render_as_string(),
            "system_database_engine": storage.database.engine,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    _register(storage, runner, on_run)
    with Heartbeat(storage, worker_id, runner.memory_limit) as heartbeat:
        DBOS.launch()
        with Recovery(storage, heartbeat):
            logger.info("worker ready", extra={"fields": {"worker_id": worker_id}})
            yield
        # What is unfinished after this is recovered by another worker, once the heartbeat's row has gone.
        DBOS.destroy(
            workflow_completion_timeout_sec=int(storage.settings.drain_seconds) if runner.is_busy else 0
        )


def wake() -> None:
    with suppress(error.DBOSException):  # not launched yet, or stopping
        DBOS.wake_queue(QUEUE)


def _register(storage: Storage, runner: Runner, on_run: Callable[[str], object]) -> None:
    @DBOS.step(name="run")
    def run(job_id: str, task: int | None) -> dict[str, int | None]:
        runner.run(job_id, task)
        on_run(job_id)
        while True:
            with suppress(sa.exc.OperationalError):
                return _next_workflows(storage, job_id, task)
            time.sleep(RETRY_SECONDS)

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MAX_RECOVERIES)
    def work(job_id: str, task: int | None) -> None:
        for workflow_id, next_task in run(job_id, task).items():
            with SetWorkflowID(workflow_id):
                DBOS.enqueue_workflow(QUEUE, work, job_id, next_task)
        on_run(job_id)
        threading.Timer(SETTLE_SECONDS, wake).start()


def _next_workflows(storage: Storage, job_id: str, task: int | None) -> dict[str, int | None]:
    """Workflow ids, each with its task; None stands for the job's own function."""
    with storage.database.read() as session:
        tasks = session.execute(sa.select(TaskRow.position, TaskRow.done).filter_by(job_id=job_id)).all()
    unfinished = sorted(position for position, done in tasks if not done)
    if unfinished:
        return {f"{job_id}/task/{position}": position for position in unfinished} if task is None else {}
    # A job that has ended has no tasks.
    return {f"{job_id}/after/{len(tasks)}": None} if tasks else {}
