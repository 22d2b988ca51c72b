"""Giving a table's memory back to the system."""

import pyarrow as pa

from app.process.startup import GLIBC


def use_jemalloc() -> None:
    """Arrow's default pool asks for huge pages, so Linux slowly fills in what it has released."""
    if "jemalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.jemalloc_memory_pool())


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if GLIBC:  # It keeps much of what NumPy frees.
        GLIBC.malloc_trim(0)
