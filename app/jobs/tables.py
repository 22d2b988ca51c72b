from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import AnyJson, Base, new_id, now

ACTIVE = ("queued", "running")


class JobRow(Base):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(sa.Double, default=0.0)
    spec: Mapped[dict[str, Any]]
    dataset_id: Mapped[str | None]
    input_model: Mapped[str | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str | None]
    key_name: Mapped[str | None]  # of the API key that asked for a training job, for its model's history
    # Live workers when the job first started. It is kept so that a rerun plans the same tasks.
    workers: Mapped[int] = mapped_column(default=1)

    model: Mapped[str | None]
    result: Mapped[dict[str, Any] | None]
    blob_id: Mapped[str | None] = mapped_column(sa.ForeignKey("blobs.id"), index=True)
    warnings: Mapped[list[Any]]
    error: Mapped[str | None]

    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class JobTotal(Base):
    """How many jobs have ended, and how long they ran. Deleting a job leaves this as it is."""

    __tablename__ = "job_totals"

    kind: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    n_jobs: Mapped[int] = mapped_column(sa.BigInteger)
    seconds: Mapped[float] = mapped_column(sa.Double)


class TaskRow(Base):
    """One piece of a job that has fanned out. The rows go when the job ends."""

    __tablename__ = "job_tasks"

    job_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    function: Mapped[str]
    argument: Mapped[Any] = mapped_column(AnyJson, nullable=True)
    # The job's progress when the fan-out began, and what this task adds to it.
    span_start: Mapped[float] = mapped_column(sa.Double)
    weight: Mapped[float] = mapped_column(sa.Double)
    progress: Mapped[float] = mapped_column(sa.Double, default=0.0)

    done: Mapped[bool] = mapped_column(default=False)
    value: Mapped[Any] = mapped_column(AnyJson, nullable=True)
    blob_id: Mapped[str | None] = mapped_column(sa.ForeignKey("blobs.id"), index=True)


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    beat_at: Mapped[float] = mapped_column(sa.Double)  # by Database.clock
    memory_bytes: Mapped[int] = mapped_column(sa.BigInteger)
