from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.http.paging import Page


class Version(BaseModel):
    ref: str = Field(description="The exact reference, which always means this version.")
    name: str
    version: int
    aliases: list[str]
    algorithm: str
    task: str
    target: str | None
    classes: list[Any] | None
    positive_class: Any = Field(description="Of two classes, the one that thresholds are about.")
    params: dict[str, Any]
    seed: int | None
    n_members: int
    n_nodes: int
    size_bytes: int
    sha256: str
    error: float | None = Field(description="The estimated error rate or mean squared error.")
    dataset_id: str | None
    dataset_name: str | None
    dataset_sha256: str | None = Field(description="Of the stored table. Equal hashes mean the same data.")
    job_id: str | None
    created_at: datetime


class VersionPage(Page[Version]):
    warnings: list[str] = Field(description="Says so when the versions' errors come from different data.")


class InputColumn(BaseModel):
    name: str
    type: str
    levels: list[str]


class InputSchema(BaseModel):
    columns: list[InputColumn]


class VersionDetail(Version):
    input_schema: InputSchema = Field(serialization_alias="schema")
    settings: dict[str, Any] | None = Field(
        description="Its job's `spec`. Null for an uploaded file, and for a key without the train scope."
    )
    warnings: list[str] | None = Field(description="Its job's warnings. Null when `settings` is.")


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
    force: StrictBool = Field(False, description="Move the alias even if that would break its callers.")


class Event(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    at: datetime
    action: Literal["version_added", "version_deleted", "alias_moved", "alias_deleted"]
    alias: str | None
    version: int | None = Field(description="The version added or deleted, or where the alias moved to.")
    previous_version: int | None = Field(description="The version that the alias pointed to before.")
    key: str | None = Field(description="The name of the API key that asked for the change, if any.")
    forced: bool = Field(description="Whether the move overrode a refusal.")
