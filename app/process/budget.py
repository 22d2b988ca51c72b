"""One budget of memory for all the large requests that a server has in hand.

Each request has a share of it. Code that is about to allocate in proportion to its input first calls `need`,
which enlarges the share of the request that it is working for.
"""

import asyncio
import threading
from contextvars import ContextVar

from app.errors import TooLarge, Unavailable
from app.settings import MIB

# A request that needs no more than this is not counted, and so never waits.
SMALL_BYTES = 8 * MIB
WAIT_SECONDS = 60
BUSY = "The server's memory is taken by other large requests. Try again shortly."


class NoRoom(Unavailable):
    """Other requests hold the memory. Whoever catches this may wait for it, and start the work again."""


class MemoryBudget:
    def __init__(self, size: int) -> None:
        self.size = size
        self._held: dict[Share, int] = {}
        self._waiting: dict[Share, asyncio.Future[bool]] = {}  # oldest first
        self._lock = threading.Lock()

    def held_by(self, share: "Share") -> int:
        return self._held.get(share, 0)

    def try_to_grant(self, share: "Share") -> bool:
        """Give a share all that it needs, if there is room. Only this method may be called from a thread."""
        with self._lock:
            others = sum(self._held.values()) - self.held_by(share)
            has_room = others + share.needed <= self.size
            if has_room:
                self._held[share] = share.needed
            return has_room

    async def wait_to_grant(self, share: "Share") -> None:
        granted = self._waiting[share] = asyncio.get_running_loop().create_future()
        try:
            self._serve_waiting()
            await asyncio.wait([granted], timeout=WAIT_SECONDS)
        finally:
            self._waiting.pop(share, None)
        if not (granted.done() and granted.result()):
            raise Unavailable(BUSY)

    def cut(self, share: "Share", n_bytes: int) -> None:
        """Take back all that a share holds beyond this much."""
        if self.held_by(share) > n_bytes:
            with self._lock:
                self._held[share] = n_bytes
                if not n_bytes:
                    del self._held[share]
            self._serve_waiting()

    def _serve_waiting(self) -> None:
        for share in list(self._waiting):
            if self.try_to_grant(share):
                self._waiting.pop(share).set_result(True)
        # If every holder is waiting for more, none will ever give any back. The newest is turned away.
        with self._lock:
            holders = [share for share in self._waiting if share in self._held]
            is_stuck = bool(holders) and len(holders) == len(self._held)
        if is_stuck:
            self._waiting.pop(holders[-1]).set_result(False)


class Share:
    """What one request needs, by purpose. The purpose `body` is for what it has received into memory."""

    __slots__ = ("_budget", "_needs", "needed")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._needs: dict[str, int] = {}
        self.needed = 0

    @property
    def most(self) -> int:
        """The most that one more purpose could be given."""
        return self._budget.size - self._needs.get("body", 0)

    def need(self, purpose: str, n_bytes: int) -> None:
        if n_bytes <= self._needs.get(purpose, 0):
            return
        self._needs[purpose] = n_bytes
        self.needed = sum(self._needs.values())
        if self.needed <= SMALL_BYTES:
            return
        if self.needed > self._budget.size:
            raise TooLarge(
                f"This request needs more than the {self._budget.size / MIB:,.0f} MiB of memory that the "
                "server has for requests. Send less, or raise TREESERVE_REQUEST_MEMORY_BYTES."
            )
        if not self._budget.try_to_grant(self):
            raise NoRoom(BUSY)

    async def wait(self) -> None:
        """After `NoRoom`, wait for what was needed. Meanwhile the request holds only its body."""
        self._budget.cut(self, self._needs.get("body", 0))
        await self._budget.wait_to_grant(self)

    async def reserve(self, purpose: str, n_bytes: int) -> None:
        """As `need`, but waiting for room."""
        try:
            self.need(purpose, n_bytes)
        except NoRoom:
            await self.wait()

    def keep_only(self, n_bytes: int) -> None:
        self._budget.cut(self, n_bytes)


current_share: ContextVar[Share] = ContextVar("current_share")


def need(purpose: str, n_bytes: int) -> None:
    """Say that the current request is about to take this much in all for a purpose. A job has no share."""
    if share := current_share.get(None):
        share.need(purpose, n_bytes)
