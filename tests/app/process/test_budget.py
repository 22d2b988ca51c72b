"""The rules by which requests share the memory budget."""

import asyncio

import pytest

from app.errors import TooLarge, Unavailable
from app.process import budget
from app.process.budget import SMALL_BYTES, MemoryBudget, NoRoom, Share
from app.settings import MIB


def shares(count):
    whole = MemoryBudget(100 * MIB)
    return [Share(whole) for _ in range(count)]


async def started(reserving):
    task = asyncio.create_task(reserving)
    await asyncio.sleep(0.01)
    return task


def test_a_small_request_needs_no_room_and_one_above_the_whole_budget_is_refused():
    greedy, small, large = shares(3)
    greedy.need("rows", 100 * MIB)
    small.need("rows", SMALL_BYTES)
    with pytest.raises(NoRoom):
        large.need("rows", SMALL_BYTES + 1)
    with pytest.raises(TooLarge, match="TREESERVE_REQUEST_MEMORY_BYTES"):
        greedy.need("body", 1)


def test_a_request_waits_until_another_gives_memory_back():
    async def scenario():
        first, second = shares(2)
        await first.reserve("rows", 70 * MIB)
        waiting = await started(second.reserve("rows", 70 * MIB))
        first.keep_only(31 * MIB)
        await asyncio.sleep(0.01)
        assert not waiting.done()
        first.keep_only(30 * MIB)
        await waiting

    asyncio.run(scenario())


def test_a_request_does_not_wait_for_ever(monkeypatch):
    monkeypatch.setattr(budget, "WAIT_SECONDS", 0.01)
    first, second = shares(2)
    first.need("rows", 70 * MIB)
    with pytest.raises(Unavailable) as raised:
        asyncio.run(second.reserve("rows", 70 * MIB))
    assert "Retry-After" in raised.value.headers


def test_of_requests_that_wait_for_each_other_the_newest_is_turned_away():
    async def scenario():
        older, newer = shares(2)
        for share in (older, newer):
            await share.reserve("body", 40 * MIB)
        waiting = await started(older.reserve("rows", 40 * MIB))
        with pytest.raises(Unavailable):
            await newer.reserve("rows", 40 * MIB)
        newer.keep_only(0)
        await waiting

    asyncio.run(scenario())
