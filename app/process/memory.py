"""Giving a table's memory back to the system."""

import pyarrow as pa

from app.process.startup import GLIBC


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if GLIBC:  # It keeps much of what NumPy frees.
        GLIBC.malloc_trim(0)
