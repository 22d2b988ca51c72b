from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Base, now


class ModelName(Base):
    """Outlives the model's versions, so that no number is given out twice."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class ModelVersion(Base):
    __tablename__ = "model_versions"

    name: Mapped[str] = mapped_column(sa.ForeignKey("model_names.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    blob_id: Mapped[str] = mapped_column(sa.ForeignKey("blobs.id"), index=True)
    job_id: Mapped[str | None]
    dataset_id: Mapped[str | None]
    # A version outlives its job and its dataset, so it has its own copy of what it needs from them.
    dataset_name: Mapped[str | None]
    dataset_sha256: Mapped[str | None]
    summary: Mapped[dict[str, Any]]
    # These can be large, so they are read only when asked for.
    input_schema: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    metrics: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    importances: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    job_spec: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    job_warnings: Mapped[list[Any] | None] = mapped_column(deferred=True)
    distribution: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # what drift is measured from
    trained_rows: Mapped[bytes | None] = mapped_column(deferred=True)  # a hash of each
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def ref(self) -> str:
        return f"{self.name}:{self.version}"

    @property
    def positive_class(self) -> Any:
        """None unless there are two classes. In a version that names none, it is the second."""
        classes = self.summary["classes"] or []
        return self.summary.get("positive_class", classes[1]) if len(classes) == 2 else None


class Alias(Base):
    __tablename__ = "model_aliases"
    __table_args__ = (
        sa.ForeignKeyConstraint(["name", "version"], ["model_versions.name", "model_versions.version"]),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class EventRow(Base):
    """One change to a model. It stays when the model is deleted."""

    __tablename__ = "model_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(default=now)
    action: Mapped[str]
    alias: Mapped[str | None]
    version: Mapped[int | None]
    previous_version: Mapped[int | None]
    key: Mapped[str | None]
    forced: Mapped[bool] = mapped_column(default=False)


class TrafficRow(Base):
    """What one server process has counted of the rows that a version was asked about in one hour."""

    __tablename__ = "traffic_counts"
    __table_args__ = (
        sa.ForeignKeyConstraint(
            ["name", "version"], ["model_versions.name", "model_versions.version"], ondelete="CASCADE"
        ),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    hour: Mapped[int] = mapped_column(primary_key=True, index=True)  # since 1970
    writer: Mapped[str] = mapped_column(primary_key=True)
    counts: Mapped[bytes]
