"""Every setting, read from TREESERVE_* environment variables."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AnyUrl, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 2**20
GIB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TREESERVE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    # Server
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    root_path: str = ""
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    workers: int = Field(default=1, ge=0)
    api_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: float = Field(default=25, ge=0)
    client_timeout_seconds: PositiveFloat = 30
    request_memory_bytes: PositiveInt | None = None

    # Storage
    data_dir: Path = Path("treeserve-data")
    database_url: SecretStr | None = None
    disk_cache_bytes: PositiveInt = 10 * GIB
    model_cache_bytes: PositiveInt | None = None
    drift_days: int = Field(default=30, ge=0, le=3660)

    # Jobs
    threads: PositiveInt | None = None
    max_queued_jobs: PositiveInt = 1000
    job_seconds: PositiveFloat = 6 * 3600
    job_memory_bytes: PositiveInt | None = None
    job_niceness: int = Field(default=10, ge=0, le=19)
    worker_timeout_seconds: PositiveFloat = 15
    shard_cells: PositiveInt = 100_000_000

    # Limits on input
    max_upload_bytes: PositiveInt = 4 * GIB
    max_explain_cells: PositiveInt = 1_000_000
    explain_seconds: PositiveFloat = 120
    max_request_bytes: PositiveInt = 256 * MIB
    max_request_rows: PositiveInt = 1_000_000
    max_request_values: PositiveInt = 30_000_000
    max_rows: PositiveInt = 100_000_000
    max_columns: PositiveInt = 50_000
    max_cells: PositiveInt = 1_000_000_000
    max_classes: PositiveInt = 1000
    max_json_depth: PositiveInt = 32

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets TREESERVE_PORT=tcp://ADDRESS:PORT in every pod beside a Service named treeserve."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("root_path")
    @classmethod
    def _as_prefix(cls, path: str) -> str:
        """`ml`, `/ml` and `/ml/` all give `/ml`."""
        prefix = f"/{path.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", prefix, re.ASCII):
            raise ValueError("it must be a path such as /ml, with no scheme or host")
        return prefix

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, origins: object) -> object:
        """Origins are separated by commas, or given as a JSON list."""
        if not isinstance(origins, str):
            return origins
        return json.loads(origins) if origins.startswith("[") else origins.replace(",", " ").split()

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(origin if origin == "*" else _normalise_origin(origin) for origin in origins)

    def environment(self) -> dict[str, str]:
        """These settings as variables, for a process that this one starts."""
        return {
            f"TREESERVE_{name.upper()}": _as_text(value)
            for name, value in self
            if name in self.model_fields_set and value is not None
        }


def _normalise_origin(origin: str) -> str:
    """In lower case, with no default port and no final slash."""
    if not re.fullmatch(r"[A-Za-z][\w+.-]*://[^/?#@*]+/?", origin):
        raise ValueError(f"{origin!r} is not an origin such as https://app.example.com, with no path")
    return str(AnyUrl(origin)).rstrip("/")


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return ",".join(value) if isinstance(value, tuple) else str(value)
