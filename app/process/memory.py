"""Giving a table's memory back to the system."""

import resource

import pyarrow as pa

from app.process.startup import GLIBC


def use_jemalloc() -> None:
    """For a helper: in a heap that has been used before, a large CSV file's text takes a third more.

    Not under a limit on address space, of which jemalloc keeps what it once took.
    """
    is_unlimited = resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY
    if is_unlimited and "jemalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.jemalloc_memory_pool())


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if GLIBC:  # It keeps much of what NumPy frees.
        GLIBC.malloc_trim(0)
