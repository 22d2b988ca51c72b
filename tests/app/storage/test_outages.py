"""A Postgres that is read-only or frozen, and a host that freezes inside a transaction."""

import time
from contextlib import contextmanager

import psutil
import psycopg
import pytest
import sqlalchemy as sa

from app.jobs.service import lock_active
from app.settings import Settings
from app.storage.database import Database
from tests.app.calls import ENDLESS, PENGUIN, ended, noisy_table, post_job, predict, problem
from tests.app.sockets import begin, read_reply
from tests.servers import PENGUINS, Postgres, Server, train, upload, wait_until

TIMEOUT_SECONDS = 2


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With a Postgres of its own, since these tests disturb the whole cluster."""
    if Postgres.programs() is None:
        pytest.skip("Postgres is not installed")
    with Postgres() as postgres:
        settings = {"database_url": postgres.create_database(), "worker_timeout_seconds": TIMEOUT_SECONDS}
        with Server(tmp_path_factory.mktemp("outages"), drain_seconds=0, **settings) as running:
            yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        yield connected


@contextmanager
def read_only(url):
    def switch(value):
        connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        connection.execute("SELECT pg_reload_conf()")
        wait_until(lambda: connection.execute("SHOW transaction_read_only").fetchone() == (value,))

    with psycopg.connect(url, autocommit=True) as connection:
        switch("on")
        try:
            yield
        finally:
            switch("off")


@contextmanager
def frozen(url):
    with psycopg.connect(url) as connection:
        postmaster = psutil.Process(connection.info.backend_pid).parent()
        postmaster.suspend()
        processes = postmaster.children()
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in (*processes, postmaster):
                process.resume()


@pytest.mark.long
def test_while_postgres_is_read_only_writes_get_503_and_the_job_in_hand_finishes(server, client):
    dataset = upload(client, noisy_table())["id"]
    job_id = post_job(client, dataset, target="amount", params={"n_estimators": 300})
    wait_until(lambda: any(run["job_id"] == job_id for run in server.events("job running")), pause=0.002)
    (child,) = server.descendants("app.worker.child")
    child.suspend()  # so that the job cannot end before the failover begins
    with read_only(server.settings["database_url"]):
        child.resume()
        problem(client.post("/datasets", content=PENGUINS.read_bytes()), 503)
        problem(client.post("/jobs", json={"dataset_id": dataset, "target": "colour"}), 503)
        time.sleep(3)
        assert client.get(f"/jobs/{job_id}").json()["status"] == "running"
    assert ended(client, job_id)["status"] == "succeeded"
    train(client, dataset, "colour", params={"n_estimators": 2})


def test_a_read_only_postgres_is_an_outage_that_callers_retry(server, client):
    with read_only(server.settings["database_url"]):
        assert client.get("/jobs").status_code == 200
        problem(client.post("/datasets", content=PENGUINS.read_bytes()), 503)
    wait_until(lambda: client.post("/datasets", content=PENGUINS.read_bytes()).status_code == 201)


def test_loaded_models_answer_by_any_reference_while_postgres_is_frozen(server, client):
    train(client, upload(client, PENGUINS)["id"], "species", model="steady")
    expected = predict(client, "steady:1", [PENGUIN] * 50)
    with frozen(server.settings["database_url"]):
        reads = [begin(server, "GET", "/datasets") for _ in range(150)]
        assert client.get("/health/live").status_code == 200
        for ref in ("steady", "steady@default", "steady@latest", "steady:1"):
            assert predict(client, ref, [PENGUIN] * 50) == expected
        for path, request in [
            ("/models/steady/predict", {"files": {"file": PENGUINS.read_bytes()}}),
            ("/models/steady/invocations", {"json": {"dataframe_records": [PENGUIN] * 50}}),
        ]:
            assert client.post(path, timeout=20, **request).status_code == 200
    assert {read_reply(read)[0] for read in reads} <= {200, 503}


def test_postgres_ends_the_transaction_of_a_frozen_host(server, client):
    job_id = post_job(client, upload(client, noisy_table())["id"], **ENDLESS)
    url = server.settings["database_url"]
    of_frozen_host = Database(Settings(database_url=url, worker_timeout_seconds=TIMEOUT_SECONDS / 4))
    with pytest.raises(sa.exc.OperationalError), of_frozen_host.write() as session:
        lock_active(session, job_id)
        assert client.post(f"/jobs/{job_id}/cancel", timeout=20).json()["status"] == "cancelled"
    of_frozen_host.engine.dispose()
