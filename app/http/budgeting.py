"""Giving each request a share of the memory budget, and running its work on the threads of predictions."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar, TypeVarTuple

import anyio.from_thread
import anyio.lowlevel
import anyio.to_thread
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.process.budget import MemoryBudget, NoRoom, Share, current_share
from app.process.helpers import current_helpers
from app.settings import MIB

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# A body is in memory as the pieces that arrived, then joined, and then parsed, which takes about twice that.
BODY_COPIES = 4
REPLY_PIECE_BYTES = MIB
# Apart from the threads of FastAPI's routes, which a frozen database can hold every one of.
_PREDICTION_THREADS = anyio.CapacityLimiter(32)


class Budgeting:
    """A request holds its share from the first byte that it keeps until its client has taken the reply."""

    def __init__(self, app: ASGIApp, budget: MemoryBudget) -> None:
        self._app = app
        self._budget = budget

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        share = Share(self._budget)
        current_share.set(share)
        n_received = 0

        async def receive_counted() -> Message:
            # By what has arrived and not by what was announced, so that a stalled client holds nothing more.
            nonlocal n_received
            message = await receive()
            if message.get("more_body") and not scope.get("body_goes_to_disk"):
                n_received += len(message["body"])
                await share.reserve("body", BODY_COPIES * n_received)
            return message

        def send_counted(message: Message) -> Awaitable[None]:
            if len(message.get("body", b"")) <= REPLY_PIECE_BYTES:
                return send(message)
            share.keep_only(n_received + len(message["body"]))
            return _send_in_pieces(message, send)

        try:
            await self._app(scope, receive_counted, send_counted)
        finally:
            share.keep_only(0)


async def _send_in_pieces(message: Message, send: Send) -> None:
    """Each piece waits for the client to take the last. Sent whole, the reply would linger uncounted."""
    body = message["body"]
    for start in range(0, len(body), REPLY_PIECE_BYTES):
        await send({**message, "body": body[start : start + REPLY_PIECE_BYTES], "more_body": True})
        await anyio.lowlevel.checkpoint()  # a quick client would otherwise keep the event loop to itself
    await send({**message, "body": b""})


async def compute(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call a function that asks nothing of the database, on a thread.

    If it needs memory that other requests hold, it is called again once there is room. No thread waits.
    """
    return await run_when_it_fits(partial(function, *arguments), _PREDICTION_THREADS)


async def run_when_it_fits(call: Callable[[], Result], threads: anyio.CapacityLimiter) -> Result:
    """Make a call on one of these threads, and again after each `NoRoom` once there is room."""
    while True:
        try:
            return await anyio.to_thread.run_sync(call, limiter=threads)
        except NoRoom:
            pass
        await current_share.get().wait()


def in_helper(call: Callable[[], Result], *, expected_bytes: int) -> Result:
    """For a function under `compute`: have a helper process make a call."""

    async def wait_for_helper() -> Result:
        _PREDICTION_THREADS.total_tokens += 1  # this thread only waits, so another may take its place
        try:
            return await current_helpers.get().run(call, expected_bytes=expected_bytes)
        finally:
            _PREDICTION_THREADS.total_tokens -= 1

    return anyio.from_thread.run(wait_for_helper)
