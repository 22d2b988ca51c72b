from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Version(BaseModel):
    ref: str = Field(description="The exact reference, which always means this version.")
    name: str
    version: int
    aliases: list[str]
    algorithm: str
    task: str
    target: str | None
    classes: list[Any] | None
    params: dict[str, Any]
    seed: int | None
    n_members: int
    n_nodes: int
    size_bytes: int
    sha256: str
    error: float | None = Field(description="The estimated error rate or mean squared error.")
    dataset_id: str | None
    job_id: str | None
    created_at: datetime


class InputColumn(BaseModel):
    name: str
    type: str
    levels: list[str]


class InputSchema(BaseModel):
    columns: list[InputColumn]


class VersionDetail(Version):
    input_schema: InputSchema = Field(serialization_alias="schema")


class ModelSummary(BaseModel):
    """A name, described by its latest version."""

    name: str
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    algorithm: str
    task: str
    target: str | None
    error: float | None
    created_at: datetime


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = Field(ge=1, lt=10**9, strict=True, examples=[1])
