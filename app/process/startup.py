"""Starting a long-lived process."""

import ctypes
import gc
import os
import platform
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before any thread starts: each would get its own heap, and keep up to 64 MiB of it for good."""
    if GLIBC:
        GLIBC.mallopt(_M_ARENA_MAX, 1)
    # Arrow then uses that heap too. Its own pools keep up to a GiB of address space, which ulimit counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def allow_many_connections() -> None:
    """The usual limit of 1,024 open files is only a default, which a process may raise for itself."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS calls its highest limit infinite, and refuses that
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def yield_to_parent(niceness: int) -> None:
    """For a process that does another's heavy work. Call before its threads start, which inherit it."""
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, signal.SIG_IGN)  # the parent decides when this process ends
    os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, Linux picks this process


@contextmanager
def importing() -> Iterator[None]:
    """Keep the collector off what imports make, which stays: it would slow the start and stall requests."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
