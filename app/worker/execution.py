"""Calling a job's function, or one of its tasks, and storing what it made."""

import gc
import logging
import pkgutil
from contextlib import ExitStack
from typing import Any

from sqlalchemy.orm import configure_mappers

import ensembles
from app.errors import Unavailable, explain
from app.jobs import service as jobs
from app.jobs.context import FannedOut, JobContext, Outcome
from app.jobs.kinds import KINDS
from app.jobs.tables import JobRow, TaskRow
from app.storage import Storage
from app.storage.database import now
from app.training.publishing import publish

logger = logging.getLogger(__name__)


class Executor:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._functions = {name: pkgutil.resolve_name(kind.run) for name, kind in KINDS.items()}
        self._memos: dict[str, dict[str, Any]] = {}
        configure_mappers()
        ensembles.warm_up(training=True)
        gc.freeze()  # Numba's state is large, and stays

    def forget(self) -> None:
        self._memos = {}

    def execute(self, job_id: str, task: int | None) -> dict[str, Any]:
        """The reply for the worker: empty, an `error` to fail the job with, or `retry`."""
        try:
            self._run(job_id, task)
        except FannedOut:
            return {}
        except jobs.JobEnded:
            pass
        except MemoryError:
            self.forget()
            return {"error": "The job ran out of memory. Try fewer or shallower trees, or fewer rows."}
        except Exception as error:
            self.forget()
            explained = explain(error)
            if isinstance(explained, Unavailable):
                return {"retry": True}
            if explained is None:
                logger.exception("job raised", extra={"fields": {"job_id": job_id}})
                return {"error": f"Something went wrong in the worker ({type(error).__name__}). See its log."}
            return {"error": explained.detail}
        if task is None:
            self.forget()
        return {}

    def _run(self, job_id: str, task: int | None) -> None:
        job, row = self._start(job_id, task)
        self._memos = {job_id: self._memos.get(job_id, {})}
        with self._storage.disk.scratch() as scratch:
            context = JobContext(self._storage, job, scratch=scratch, memo=self._memos[job_id])
            if row is None:
                self._succeed(job_id, self._functions[job.kind](context))
            elif not row.done:
                context.run_task(pkgutil.resolve_name(row.function), row)
                logger.info("task finished", extra={"fields": {"job_id": job_id, "task": task}})

    def _start(self, job_id: str, task: int | None) -> tuple[JobRow, TaskRow | None]:
        with self._storage.database.write() as session:
            job = jobs.lock_active(session, job_id)
            if job.status == "queued":
                job.status, job.started_at = "running", now()
                job.workers = max(1, len(jobs.live_workers(self._storage, session)))
            row = None if task is None else session.get_one(TaskRow, (job_id, task))
        logger.info("job running", extra={"fields": {"job_id": job_id, "task": task}})
        return job, row

    def _succeed(self, job_id: str, outcome: Outcome) -> None:
        storage, model = self._storage, outcome.model
        with ExitStack() as stored:
            file = outcome.file and stored.enter_context(storage.blobs.storing(outcome.file))
            packed = model and model.to_bytes(threads=storage.settings.threads)
            model_file = stored.enter_context(storage.blobs.storing(packed)) if packed else None
            with jobs.ending(storage, job_id, "succeeded") as (session, job):
                job.progress, job.result = 1, outcome.result
                job.warnings = list(dict.fromkeys([*job.warnings, *outcome.warnings]))
                if file:
                    job.blob_id = file.id
                if model and model_file:
                    publish(storage, session, job, model, model_file, outcome.version_columns)
        logger.info("job succeeded", extra={"fields": {"job_id": job_id, "model": job.model}})
