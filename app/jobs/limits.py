"""How much memory a job may take."""

from pathlib import Path

import psutil

from app.settings import Settings

# Below the whole, so that the job is stopped with a reason before the kernel picks a victim.
DEFAULT_SHARE = 0.8
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def job_memory_limit(settings: Settings) -> int:
    if settings.job_memory_bytes is not None:
        return settings.job_memory_bytes
    stated = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    available = min([psutil.virtual_memory().total, *(int(limit) for limit in stated if limit.isdigit())])
    return int(available * DEFAULT_SHARE)
