"""Helper processes, for the work of a request that could stall the server or take all its memory.

A helper runs one call at a time at low priority, and stays warm between calls. The server counts what the
helper takes against the request's share of memory, and kills the helper if the share cannot grow.
"""

import asyncio
import gc
import importlib
import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from typing import Self, TypeVar

import psutil

from app.errors import ServiceError, Unavailable, explain
from app.process.budget import MemoryBudget, Share, current_share
from app.process.limits import request_memory_limit
from app.process.logs import configure_logging, request_id
from app.process.startup import importing, use_one_heap, yield_to_parent
from app.settings import GIB, MIB, Settings

Result = TypeVar("Result")

WATCH_SECONDS = 0.02
# Calls that are expected to need more than this leave one helper free for smaller ones.
LARGE_BYTES = 32 * MIB
# A helper may grow by this much uncounted, since even a tiny file can make it load a library.
LEEWAY_BYTES = 64 * MIB

logger = logging.getLogger(__name__)


class Helpers:
    """The first helper starts at once, and the others when they are first needed."""

    def __init__(self, settings: Settings, modules: Sequence[str]) -> None:
        cores = settings.threads or os.cpu_count() or 1
        count = max(2, min(cores // 4, request_memory_limit(settings) // GIB))
        self._start = partial(_Helper, settings, modules)
        self._idle: list[_Helper] = []
        self._turns, self._large_turns = asyncio.Semaphore(count), asyncio.Semaphore(count - 1)

    def __enter__(self) -> Self:
        self._idle.append(self._start())
        current_helpers.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._idle:
            helper.kill(wait=True)  # A pool that is still closing as Python exits can print a traceback.

    async def warm_up(self) -> None:
        await asyncio.gather(*(helper.wait_until_warm() for helper in self._idle), return_exceptions=True)

    async def run(self, call: Callable[[], Result], *, expected_bytes: int) -> Result:
        """Make a picklable call for the current request, once there is a helper and this much memory."""
        share = current_share.get()
        async with self._large_turns if expected_bytes > LARGE_BYTES else nullcontext():
            # A mere guess does not take the whole budget, for which predictions would then have to wait.
            await share.reserve("helper", min(expected_bytes, share.most * 3 // 4))
            async with self._turns:
                helper = self._take()
                try:
                    return await helper.run(call, share)
                except BrokenExecutor:
                    logger.warning("helper process died")
                    raise Unavailable(
                        "The process that was working on this request died, perhaps for lack of memory. "
                        "Try again, or send less."
                    ) from None
                finally:
                    self._idle.append(helper if helper.is_alive() else self._start())

    def _take(self) -> "_Helper":
        while self._idle:
            if (helper := self._idle.pop()).is_alive():
                return helper
            helper.kill()
        return self._start()


# The server's helpers, for code that is too far from a route to be handed them.
current_helpers: ContextVar[Helpers] = ContextVar("current_helpers")


class _Helper:
    """A pool of one process, since a death in a larger pool would fail every call that it has in hand."""

    def __init__(self, settings: Settings, modules: Sequence[str]) -> None:
        others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._warming = self._pool.submit(_prepare, settings, modules)
        (self._process,) = set(multiprocessing.active_children()) - others
        self._is_killed = False

    def is_alive(self) -> bool:
        return not self._is_killed and self._process.is_alive()

    def kill(self, *, wait: bool = False) -> None:
        self._is_killed = True
        self._process.kill()
        self._pool.shutdown(wait=wait)

    async def wait_until_warm(self) -> None:
        await asyncio.shield(asyncio.wrap_future(self._warming))

    async def run(self, call: Callable[[], Result], share: Share) -> Result:
        try:
            await self.wait_until_warm()
            at_rest = self._memory()
            running = asyncio.wrap_future(self._pool.submit(_call, call, share.most, request_id.get()))
            try:
                while not (await asyncio.wait([running], timeout=WATCH_SECONDS))[0]:
                    if not self.is_alive():
                        raise BrokenExecutor  # the pool misses a death in the middle of a reply
                    share.need("helper", self._memory() - at_rest - LEEWAY_BYTES)
            finally:
                running.cancel()
        except BaseException:  # it took too much memory, or the server is stopping
            self.kill()
            raise
        if isinstance(running.exception(), BrokenExecutor | MemoryError):
            self.kill()
        return running.result()

    def _memory(self) -> int:
        """Resident bytes, apart from mapped files, which the system can drop."""
        with suppress(psutil.NoSuchProcess):
            memory = psutil.Process(self._process.pid).memory_info()
            return int(memory.rss - getattr(memory, "shared", 0))
        return 0


# What follows runs in the helper.


def _prepare(settings: Settings, modules: Sequence[str]) -> None:
    use_one_heap()
    yield_to_parent(settings.job_niceness)
    configure_logging(settings.log_level)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with importing():
        for module in modules:
            importlib.import_module(module)
    from app.process.memory import use_jemalloc  # not above: the server starts a helper before Arrow loads

    use_jemalloc()
    gc.set_threshold(100_000)  # A wide table makes many objects and no cycles.


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _call(call: Callable[[], Result], most_bytes: int, for_request: str | None) -> Result:
    from app.process.memory import release_memory  # not above: the server starts a helper before Arrow loads

    request_id.set(for_request)
    current_share.set(Share(MemoryBudget(most_bytes)))  # so that a reader can refuse before it allocates
    try:
        return call()
    except MemoryError:
        raise MemoryError from None
    except Exception as error:
        if explained := explain(error):
            raise explained from None
        logger.exception("helper raised")  # here, since a traceback does not travel
        raise ServiceError("Something went wrong in the server. Its log has the request's id.") from None
    finally:
        release_memory()
