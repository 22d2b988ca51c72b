"""Every setting, read from TREESERVE_* environment variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20
GIB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TREESERVE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    # Server
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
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
    model_cache_bytes: PositiveInt = 2 * GIB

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

    def environment(self) -> dict[str, str]:
        """These settings as variables, for a process that this one starts."""
        return {
            f"TREESERVE_{name.upper()}": value.get_secret_value()
            if isinstance(value, SecretStr)
            else str(value)
            for name, value in self
            if name in self.model_fields_set and value is not None
        }
