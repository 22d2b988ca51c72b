from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.jobs.tables import JobRow

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class NewJob:
    """A job that has passed its checks. Its dataset and input model cannot be deleted until it ends."""

    kind: str
    spec: dict[str, Any]
    dataset_id: str | None = None
    input_model: str | None = None
    warnings: list[str] = field(default_factory=list)
    key_name: str | None = None


class Job(BaseModel):
    id: str
    kind: str
    status: Status
    progress: float = Field(description="From 0 to 1.")
    model: str | None = Field(description="The exact reference of the model that the job trained.")
    error: str | None
    dataset_id: str | None
    input_model: str | None = Field(description="The model that the job scores with or evaluates.")
    spec: dict[str, Any] = Field(description="What was asked, with defaults and inferences filled in.")
    result: dict[str, Any] | None

    warnings: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: JobRow) -> "Job":
        fields = {name: getattr(row, name) for name in cls.model_fields}
        return cls(**fields)
