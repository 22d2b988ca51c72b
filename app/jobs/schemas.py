import pkgutil
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue

from app.jobs.kinds import KINDS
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


@dataclass(frozen=True)
class _TypedByKind:
    """Documents a field as any of the types that the kinds of job declare for it.

    Its value is sent as it was stored, so the jobs of an earlier release read as they did then.
    """

    part: Literal["spec", "result"]

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        names = [getattr(kind, self.part) for kind in KINDS.values()]
        types: list[Any] = [pkgutil.resolve_name(name) if name else None for name in names]
        return handler(TypeAdapter(reduce(or_, types)).core_schema)


class Job(BaseModel):
    id: str
    kind: str = Field(json_schema_extra={"enum": [*KINDS]})
    status: Status
    progress: float = Field(description="From 0 to 1.")
    model: str | None = Field(description="The exact reference of the model that the job trained.")
    error: str | None
    dataset_id: str | None
    input_model: str | None = Field(description="The model that the job scores with or evaluates.")
    spec: Annotated[dict[str, Any], _TypedByKind("spec")] = Field(
        description="What was asked, with defaults and inferences filled in."
    )
    result: Annotated[dict[str, Any] | None, _TypedByKind("result")] = Field(
        description="What a job that has succeeded found. Training has none: see `model`."
    )
    warnings: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: JobRow) -> "Job":
        fields = {name: getattr(row, name) for name in cls.model_fields}
        return cls(**fields)
