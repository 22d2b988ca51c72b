"""How much memory a job may take."""

from app.process.limits import available_memory
from app.settings import Settings

# Below the whole, so that the job is stopped with a reason before the kernel picks a victim.
DEFAULT_SHARE = 0.8


def job_memory_limit(settings: Settings) -> int:
    return settings.job_memory_bytes or int(available_memory() * DEFAULT_SHARE)
