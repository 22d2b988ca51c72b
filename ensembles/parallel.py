"""Threads for kernels, which release the GIL."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import TypeVar

from ensembles.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
# Pools are kept between calls, since starting threads takes as long as growing twenty small trees. They are
# listed by process id and size: a forked process inherits this table, but not the threads.
_IDLE_POOLS: dict[tuple[int, int], list[ThreadPoolExecutor]] = {}


@cache
def available_threads() -> int:
    """The cores that this process may use, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def thread_count(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}.", field="threads")
    return threads or available_threads()


def map_in_order(
    function: Callable[[Item], Output], items: Iterable[Item], threads: int | None
) -> Generator[Output]:
    """Like `map`, on threads. Few items run ahead of the reader, so stopping early stops the work."""
    threads = thread_count(threads)
    if threads == 1:
        yield from map(function, items)
        return
    idle = _IDLE_POOLS.setdefault((os.getpid(), threads), [])
    try:
        pool = idle.pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Output]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])
        idle.append(pool)


def batches(items: range, size: int) -> list[range]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
