"""Putting jobs on the DBOS queue, which lives in the same database as their rows."""

import logging
from collections.abc import Callable

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from app.errors import Invalid, QueueFull
from app.jobs.migrating import migrate_queue
from app.jobs.schemas import Job, NewJob
from app.jobs.tables import JobRow
from app.storage import Storage
from app.storage.database import Database
from app.storage.migrating import explaining_refusals

APPLICATION = "treeserve"
# DBOS's default is a hash of the code, which would strand queued jobs at each upgrade.
APPLICATION_VERSION = "1"
QUEUE = "work"
WORKFLOW = "work"
# The tasks of a job that has started have priority 0, and so go first.
NEW_JOB_PRIORITY = 1
POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


def set_up_queue(database: Database) -> None:
    """Create or migrate DBOS's tables. A worker takes one workflow at a time."""
    with explaining_refusals():
        migrate_queue(database)
        _client(database).register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL_SECONDS)


class JobQueue:
    def __init__(
        self,
        storage: Storage,
        *,
        wake_workers: Callable[[], None],
        require_inputs: Callable[[Session, NewJob], None],
    ) -> None:
        self._storage = storage
        self._client = _client(storage.database)
        self._wake_workers, self._require_inputs = wake_workers, require_inputs

    def submit(
        self, plan: Callable[[], NewJob], *, idempotency_key: str | None, request_sha256: str | None
    ) -> Job:
        """Store and enqueue a job in one transaction, or find the job that the key already made."""
        database, limit = self._storage.database, self._storage.settings.max_queued_jobs
        # Before planning too, which would now fail if the job's dataset has since been deleted.
        with database.read() as session:
            if earlier := _earlier_job(session, idempotency_key, request_sha256):
                return earlier
        new = plan()
        with database.write() as session:
            database.lock(session, "submit")
            if earlier := _earlier_job(session, idempotency_key, request_sha256):
                return earlier
            if session.scalars(sa.select(sa.func.count()).where(JobRow.status == "queued")).one() >= limit:
                raise QueueFull(f"{limit} jobs are waiting already. Try again later, or add workers.")
            self._require_inputs(session, new)  # one may have been deleted since the plan was made
            job = JobRow(**vars(new), idempotency_key=idempotency_key, request_sha256=request_sha256)
            session.add(job)
            session.flush()
            self._client.enqueue_in_transaction(
                session,
                {
                    "workflow_name": WORKFLOW,
                    "queue_name": QUEUE,
                    "workflow_id": job.id,
                    "app_version": APPLICATION_VERSION,
                    "priority": NEW_JOB_PRIORITY,
                },
                job.id,
                None,
            )
        self._wake_workers()
        logger.info("job queued", extra={"fields": {"job_id": job.id, "kind": job.kind}})
        return Job.of(job)


def _earlier_job(session: Session, idempotency_key: str | None, request_sha256: str | None) -> Job | None:
    if idempotency_key is None:
        return None
    earlier = session.scalar(sa.select(JobRow).filter_by(idempotency_key=idempotency_key))
    if earlier is not None and earlier.request_sha256 != request_sha256:
        raise Invalid("This key was used for another request.", field="Idempotency-Key")
    return None if earlier is None else Job.of(earlier)


def _client(database: Database) -> DBOSClient:
    return DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
    )
