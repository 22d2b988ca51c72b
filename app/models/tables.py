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
    summary: Mapped[dict[str, Any]]
    # These can be large, so they are read only when asked for.
    input_schema: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    metrics: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    importances: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def ref(self) -> str:
        return f"{self.name}:{self.version}"


class Alias(Base):
    __tablename__ = "model_aliases"
    __table_args__ = (
        sa.ForeignKeyConstraint(["name", "version"], ["model_versions.name", "model_versions.version"]),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
