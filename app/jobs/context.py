"""What a running job can call: progress, and fanning out into tasks."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

import ensembles
from app.jobs.service import lock_active
from app.jobs.tables import JobRow, TaskRow
from app.storage import Storage
from ensembles.progress import Progress, portion

REPORT_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a job made. A model becomes a version under the name in `spec["model"]`."""

    result: dict[str, Any] | None = None
    file: Path | None = None
    model: ensembles.Model | None = None
    version_columns: dict[str, Any] = field(default_factory=dict)  # what the version keeps beside its model
    warnings: list[str] = field(default_factory=list)


class TaskResult(NamedTuple):
    value: Any = None  # JSON
    data: bytes | None = None


Task = Callable[["JobContext", Any], TaskResult]


class FannedOut(BaseException):
    """Leaves a job's function so that its worker is free for the tasks. No job should catch it."""


class JobContext:
    def __init__(self, storage: Storage, job: JobRow, *, scratch: Path, memo: dict[str, Any]) -> None:
        assert job.started_at is not None
        self.storage = storage
        self.id = job.id
        self.spec = job.spec
        self.dataset_id = job.dataset_id
        self.input_model = job.input_model
        self.started_at = job.started_at
        self.workers = job.workers
        self.threads = storage.settings.threads
        self.scratch = scratch
        self.memo = memo  # outlives this context, while the process stays with the job
        self._task: TaskRow | None = None
        self._n_tasks = 0
        self._reported_at = time.monotonic()

    @property
    def position(self) -> int | None:
        """Of the task in hand, among the job's tasks."""
        return None if self._task is None else self._task.position

    def progress(self, share: float) -> None:
        """Report the share done of this job, or of this task. It raises once the job is cancelled."""
        if time.monotonic() - self._reported_at >= REPORT_SECONDS:
            # Work in hand goes on through an outage.
            with suppress(sa.exc.OperationalError):
                self._report(share)
            self._reported_at = time.monotonic()

    def stage(self, start: float, end: float) -> Progress:
        return portion(self.progress, start, end)

    def map(
        self, task: Task, arguments: Sequence[Any], *, span: tuple[float, float] = (0, 1)
    ) -> list[TaskResult]:
        """Run a module-level function on each JSON argument, across workers if there are several.

        The job's function is then called again from the top, and gets the stored results here. So it must
        make the same calls each time, each with a span of its own.
        No task that has finished is run again, whatever dies.
        """
        rows = self._plan(task, arguments, span)
        unfinished = [row for row in rows if not row.done]
        if self.workers > 1 and len(unfinished) > 1:
            raise FannedOut
        fresh = {row.position: self.run_task(task, row) for row in unfinished}
        return [fresh.get(row.position) or self._stored_result(row) for row in rows]

    def run_task(self, task: Task, row: TaskRow) -> TaskResult:
        self._task = row
        result = task(self, row.argument)
        self.progress(1)
        self._task = None
        with ExitStack() as stack:
            blob = (
                None if result.data is None else stack.enter_context(self.storage.blobs.storing(result.data))
            )
            with self.storage.database.write() as session:
                lock_active(session, self.id)
                finish = sa.update(TaskRow).filter_by(job_id=self.id, position=row.position, done=False)
                session.execute(
                    finish.values(done=True, progress=1, value=result.value, blob_id=blob and blob.id)
                )
        return result

    def _plan(self, task: Task, arguments: Sequence[Any], span: tuple[float, float]) -> Sequence[TaskRow]:
        # Tasks that are stored stand, even if another release would now divide the work otherwise.
        first, these = self._n_tasks, sa.select(TaskRow).filter_by(job_id=self.id, span_start=span[0])
        with self.storage.database.write() as session:
            lock_active(session, self.id)
            if session.scalar(these.limit(1)) is None:
                session.add_all(
                    TaskRow(
                        job_id=self.id,
                        position=position,
                        function=f"{task.__module__}:{task.__qualname__}",
                        argument=argument,
                        span_start=span[0],
                        weight=(span[1] - span[0]) / len(arguments),
                    )
                    for position, argument in enumerate(arguments, first)
                )
                session.flush()
                session.expunge_all()  # so that arguments come back as JSON, as they do on a rerun
            rows = session.scalars(these.order_by(TaskRow.position)).all()
        self._n_tasks += len(rows)
        return rows

    def _stored_result(self, row: TaskRow) -> TaskResult:
        return TaskResult(row.value, self.storage.blobs.read(row.blob_id) if row.blob_id else None)

    def _report(self, share: float) -> None:
        with self.storage.database.write() as session:
            job = lock_active(session, self.id)
            if (task := self._task) is not None:
                session.execute(
                    sa.update(TaskRow)
                    .filter_by(job_id=self.id, position=task.position)
                    .values(progress=share)
                )
                added = sa.select(sa.func.sum(TaskRow.weight * TaskRow.progress))
                siblings = added.where(TaskRow.job_id == self.id, TaskRow.span_start == task.span_start)
                share = task.span_start + session.scalars(siblings).one()
            job.progress = min(max(job.progress, share), 0.99)
