"""Starting a long-lived process."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before any thread starts: each would get its own heap, and keep up to 64 MiB of it for good."""
    if GLIBC:
        GLIBC.mallopt(_M_ARENA_MAX, 1)


@contextmanager
def importing() -> Iterator[None]:
    """Keep the collector off what imports make, which stays: it would slow the start and stall requests."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
