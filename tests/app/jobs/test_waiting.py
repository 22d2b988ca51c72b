"""Many clients that wait for jobs, and many loaded models: one query a poll serves them all."""

import asyncio
import json

import pandas as pd
import pytest
import sqlalchemy as sa

import ensembles
from app.jobs.service import cancel, get_job
from app.jobs.tables import JobRow
from app.jobs.watch import JobWatch
from app.models import service as models
from app.models.cache import ModelCache
from app.settings import Settings
from app.storage import Storage
from app.storage.migrating import migrate
from tests.app.calls import ENDLESS, PENGUIN, noisy_table, post_job, predict
from tests.app.sockets import begin, read_json, read_reply
from tests.servers import train, upload


@pytest.fixture
def empty(tmp_path, database_url):
    storage = Storage(Settings(data_dir=tmp_path, database_url=database_url))
    migrate(storage.database)
    yield storage
    storage.database.engine.dispose()


def record_queries(storage):
    queries = []

    @sa.event.listens_for(storage.database.engine, "before_cursor_execute")
    def record(_connection, _cursor, statement, *_):
        if statement.startswith("SELECT"):
            queries.append(statement)

    return queries


def test_500_waiting_clients_hold_up_nothing_and_all_hear_of_the_end(server, client, penguins):
    model = train(client, penguins, "species", params={"n_estimators": 2})["model"]
    job_id = post_job(client, upload(client, noisy_table())["id"], **ENDLESS)
    waiters = [begin(server, "GET", f"/jobs/{job_id}?wait=300") for _ in range(400)]
    streams = [begin(server, "GET", f"/jobs/{job_id}/events") for _ in range(100)]
    assert len(predict(client, model, [PENGUIN] * 300)["predictions"]) == 300
    client.post(f"/jobs/{job_id}/cancel").raise_for_status()
    assert {read_json(waiter)[1]["status"] for waiter in waiters} == {"cancelled"}
    last_events = [read_reply(stream)[1].rpartition(b"data:")[2] for stream in streams]
    assert {json.loads(event)["status"] for event in last_events} == {"cancelled"}


def test_one_query_a_poll_serves_every_watcher(empty):
    with empty.database.write() as session:
        session.add_all(rows := [JobRow(kind="score", spec={}, warnings=[]) for _ in range(50)])
    jobs = [get_job(empty, row.id) for row in rows]

    async def watch_all():
        async def statuses(job):
            return [changed.status async for changed in watch.changes(job)]

        watch, queries = JobWatch(empty), record_queries(empty)
        watchers = [asyncio.create_task(statuses(job)) for job in jobs * 10]
        await asyncio.sleep(0)
        await watch.poll()
        assert len(queries) == 1
        cancel(empty, jobs[0].id)
        await watch.poll()
        watch.close()
        return await asyncio.gather(*watchers)

    assert asyncio.run(watch_all()) == ([["cancelled"]] + [[]] * 49) * 10


def test_one_query_a_poll_follows_every_loaded_model(empty):
    model = ensembles.DecisionTree().train(pd.DataFrame({"x": [0, 1, 2, 3]}), ["a", "a", "b", "b"], seed=0)
    names = [f"model-{number}" for number in range(20)]
    with empty.blobs.storing(model.to_bytes()) as file, empty.database.write() as session:
        for name in [*names, names[0]]:
            models.add_version(empty, session, models.version_of(model), file, name=name, key=None)

    async def load_and_follow():
        cache = ModelCache(empty)
        for name in names:
            await cache.load(name)
        queries = record_queries(empty)
        await cache.refresh()
        assert len(queries) == 1
        models.set_alias(empty, name=names[0], alias="default", version=2, key=None, force=False)
        await cache.refresh()
        return [(await cache.load(ref)).version for ref in (names[0], f"{names[0]}@default", names[1])]

    assert asyncio.run(load_and_follow()) == [2, 2, 1]
