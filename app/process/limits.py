"""How much memory this process, and work on its behalf, may take."""

import resource
from pathlib import Path

import psutil

from app.settings import GIB, Settings

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    """The least of the host's memory, the container's limit and this process's own limits."""
    of_container = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    of_process = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits = [int(limit) for limit in of_container if limit.isdigit()]
    limits += [limit for limit in of_process if limit != resource.RLIM_INFINITY]
    return min([psutil.virtual_memory().total, *limits])


def request_memory_limit(settings: Settings) -> int:
    """By default half, which leaves the rest to the server itself and its loaded models."""
    return settings.request_memory_bytes or available_memory() // 2


def model_cache_limit(settings: Settings) -> int:
    """By default a quarter, up to 2 GiB. A cache that the memory cannot hold would never drop a model."""
    return settings.model_cache_bytes or min(2 * GIB, available_memory() // 4)
