"""Giving memory back to the system. Left alone, glibc keeps much of what NumPy frees."""

import ctypes
import platform

import pyarrow as pa

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before threads start. Each would get its own heap, whose last 64 MiB `malloc_trim` leaves."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
