"""Where a text file's cells are allocated, and giving memory back to the system."""

import pyarrow as pa

# Columns are allocated in turns, a block at a time, and freed one by one as they are typed. jemalloc gives
# such memory back, where Arrow's default allocator keeps it.
TEXT_POOL = (
    pa.jemalloc_memory_pool() if "jemalloc" in pa.supported_memory_backends() else pa.default_memory_pool()
)


def release_memory() -> None:
    for pool in (TEXT_POOL, pa.default_memory_pool()):
        pool.release_unused()
