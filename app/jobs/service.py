"""Reading, ending and deleting jobs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict, NotFound
from app.http.paging import Page, Paging, paged
from app.jobs.schemas import Job
from app.jobs.tables import ACTIVE, JobRow, JobTotal, TaskRow, WorkerRow
from app.storage import Storage
from app.storage.database import now


class JobEnded(Exception):
    """The job was cancelled, or has ended in another process."""


def find(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    job = session.get(JobRow, job_id, with_for_update=lock or None)
    if job is None:
        raise NotFound(f"There is no job with the id {job_id!r}.")
    return job


def get_job(storage: Storage, job_id: str) -> Job:
    with storage.database.read() as session:
        return Job.of(find(session, job_id))


def changed_jobs(storage: Storage, known: Collection[Job]) -> dict[str, Job | None]:
    """Those of these jobs that have moved on, as they now stand. None stands for a deleted one."""
    summaries = sa.select(JobRow.id, JobRow.status, JobRow.progress)
    with storage.database.read() as session:
        current = set(session.execute(summaries.where(JobRow.id.in_({job.id for job in known}))))
        changed = {job.id for job in known if (job.id, job.status, job.progress) not in current}
        rows = session.scalars(sa.select(JobRow).where(JobRow.id.in_(changed))).all() if changed else []
        return dict.fromkeys(changed) | {row.id: Job.of(row) for row in rows}


def is_active(storage: Storage, job_id: str) -> bool:
    with storage.database.read() as session:
        return session.scalar(sa.select(JobRow.status).filter_by(id=job_id)) in ACTIVE


def list_jobs(storage: Storage, paging: Paging, **filters: str | None) -> Page[Job]:
    query = sa.select(JobRow).order_by(JobRow.created_at.desc(), JobRow.id)
    with storage.database.read() as session:
        given = {name: value for name, value in filters.items() if value is not None}
        return paged(session, query.filter_by(**given), paging, Job.of)


def lock_active(session: Session, job_id: str) -> JobRow:
    job = session.get(JobRow, job_id, with_for_update=True)
    if job is None or job.status not in ACTIVE:
        raise JobEnded
    return job


@contextmanager
def ending(storage: Storage, job_id: str, status: str) -> Iterator[tuple[Session, JobRow]]:
    """The one transaction in which a job ends, and its tasks go. Whoever comes second gets `JobEnded`."""
    with storage.blobs.deleting() as (session, blob_ids):
        job = lock_active(session, job_id)
        yield session, job
        job.status, job.finished_at = status, now()
        deleted = session.scalars(sa.delete(TaskRow).filter_by(job_id=job_id).returning(TaskRow.blob_id))
        blob_ids += filter(None, deleted)
        _add_to_totals(storage, session, job)


def _add_to_totals(storage: Storage, session: Session, job: JobRow) -> None:
    storage.database.lock(session, "job totals")
    total = session.get(JobTotal, (job.kind, job.status))
    if total is None:
        total = JobTotal(kind=job.kind, status=job.status, n_jobs=0, seconds=0)
        session.add(total)
    total.n_jobs += 1
    if job.started_at and job.finished_at:
        # The two times may come from different hosts' clocks.
        total.seconds += max((job.finished_at - job.started_at).total_seconds(), 0)


def fail(storage: Storage, job_id: str, reason: str) -> None:
    try:
        with ending(storage, job_id, "failed") as (_, job):
            job.error = reason
    except JobEnded:
        pass


def cancel(storage: Storage, job_id: str) -> Job:
    try:
        with ending(storage, job_id, "cancelled"):
            pass
    except JobEnded:
        pass
    job = get_job(storage, job_id)
    if job.status != "cancelled":
        raise Conflict(f"The job has already {job.status}.")
    return job


def delete(storage: Storage, job_id: str) -> None:
    with storage.blobs.deleting() as (session, blob_ids):
        job = find(session, job_id, lock=True)
        if job.status in ACTIVE:
            raise Conflict(f"The job is {job.status}. Cancel it first.")
        session.delete(job)
        if job.blob_id:
            blob_ids.append(job.blob_id)


def refuse_if_in_use(
    storage: Storage, session: Session, *, dataset_id: str | None = None, model: str | None = None
) -> None:
    """Raise if an unfinished job needs the dataset, or the model with this exact reference."""
    storage.database.lock(session, "submit")
    active = sa.select(JobRow.id, JobRow.dataset_id, JobRow.input_model, JobRow.spec).where(
        JobRow.status.in_(ACTIVE)
    )
    for job_id, its_dataset, its_model, spec in session.execute(active).all():
        datasets = [its_dataset, spec.get("validation_dataset_id")]
        models = [its_model, *spec.get("models", [])]
        needs_it = dataset_id in datasets if dataset_id else model in models
        if needs_it:
            raise Conflict(f"The job {job_id} is using it. Wait for that job to end, or cancel it.")


def live_workers(storage: Storage, session: Session) -> list[WorkerRow]:
    silent_since = storage.database.clock() - storage.settings.worker_timeout_seconds
    return list(session.scalars(sa.select(WorkerRow).where(WorkerRow.beat_at > silent_since)))
