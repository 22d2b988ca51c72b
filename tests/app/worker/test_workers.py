"""Shards, limits, crashes, draining and outages. Each server here has settings of its own."""

from collections import Counter

import psutil
import pytest

from app.worker.runner import MAX_CRASHES
from tests.app.calls import (
    ENDLESS,
    PENGUIN,
    ended,
    noisy_table,
    post_job,
    predict,
    problem,
    wait_for_progress,
)
from tests.servers import PENGUINS, Postgres, Server, train, upload, wait_until


def runs(server, job_id):
    """How often the job's own function (None) and each of its tasks began."""
    return Counter(run["task"] for run in server.events("job running") if run["job_id"] == job_id)


def sha256(client, job):
    return client.get(f"/models/{job['model']}").json()["sha256"]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("pair"), workers=2, threads=1, shard_cells=40_000) as server:
        yield server


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "amount", "params": {"n_estimators": 21}},
        {"target": "colour", "params": {"n_estimators": 300, "min_samples_leaf": 7}},
        {"target": "colour", "algorithm": "rotation_forest", "params": {"n_estimators": 5}},
        {"target": "amount", "algorithm": "decision_jungle", "params": {"n_estimators": 4, "max_depth": 6}},
        {"target": "colour", "algorithm": "gradient_boosting", "params": {"max_iter": 16}},
    ],
)
def test_a_sharded_job_gives_the_same_file_as_one_worker(pair, client, fields):
    with pair.client() as api:
        sharded = train(api, upload(api, noisy_table())["id"], seed=5, **fields)
        whole = train(client, upload(client, noisy_table())["id"], seed=5, **fields)
        assert runs(pair, sharded["id"]) == {None: 2, 0: 1, 1: 1}
        assert sha256(api, sharded) == sha256(client, whole)


def test_a_small_job_is_not_sharded(pair):
    with pair.client() as api:
        job = train(api, upload(api, PENGUINS)["id"], "species", params={"n_estimators": 20})
    assert runs(pair, job["id"]) == {None: 1}


def test_a_finished_shard_is_not_redone_when_the_other_dies(pair):
    with pair.client() as api:
        job_id = post_job(
            api, upload(api, noisy_table())["id"], target="amount", params={"n_estimators": 800}
        )
        wait_until(lambda: len(runs(pair, job_id)) == 3, pause=0.005)
        held = pair.descendants("app.worker.child")[0]
        held.suspend()
        try:
            wait_until(lambda: any(task["job_id"] == job_id for task in pair.events("task finished")))
        finally:
            held.kill()
        assert ended(api, job_id)["status"] == "succeeded"
    assert sorted(runs(pair, job_id)[task] for task in (0, 1)) == [1, 2]


def test_a_job_that_keeps_killing_its_process_fails_and_harms_no_other(server, client, penguins):
    doomed = post_job(client, upload(client, noisy_table())["id"], **ENDLESS)
    behind = post_job(client, penguins, target="species")
    for attempt in range(1, MAX_CRASHES + 1):
        wait_until(lambda attempt=attempt: runs(server, doomed)[None] == attempt)
        server.descendants("app.worker.child")[0].kill()
    job = ended(client, doomed)
    assert job["status"] == "failed"
    assert f"died {MAX_CRASHES} times" in job["error"]
    assert ended(client, behind)["status"] == "succeeded"


def test_jobs_are_held_to_their_time_and_memory(server, tmp_path):
    idle = server.descendants("app.worker.child")[0].memory_info().rss
    with (
        Server(tmp_path, job_seconds=1.5, job_memory_bytes=idle + 150 * 2**20) as limited,
        limited.client() as api,
    ):
        small = upload(api, noisy_table())["id"]
        plainly = api.post(
            "/jobs", json={"dataset_id": small, "target": "amount", "params": {"n_estimators": 100_000}}
        )
        assert "needs at least 2," in problem(plainly, 422)["detail"]
        assert "TREESERVE_JOB_SECONDS" in ended(api, post_job(api, small, **ENDLESS))["error"]
        assert train(api, small, "amount", params={"n_estimators": 2})
    with Server(tmp_path, job_memory_bytes=50 * 2**20) as limited, limited.client() as api:
        job_id = post_job(api, small, target="colour", params={"n_estimators": 50_000})
        assert "TREESERVE_JOB_MEMORY_BYTES" in ended(api, job_id)["error"]


def test_sigterm_finishes_the_job_in_hand_and_a_restart_gives_the_same_answers(tmp_path):
    server = Server(tmp_path, drain_seconds=100)
    with server, server.client() as api:
        birds = upload(api, PENGUINS)["id"]
        train(api, birds, "species", model="kept")
        before = predict(api, "kept")
        running = post_job(
            api, upload(api, noisy_table())["id"], target="amount", params={"n_estimators": 1000}
        )
        queued = post_job(api, birds, target="sex")
        wait_until(lambda: runs(server, running))
        family = psutil.Process(server.pid).children(recursive=True)
        assert server.stop() == 0
    wait_until(lambda: all(not each.is_running() or each.status() == "zombie" for each in family))
    assert (runs(server, running), runs(server, queued)) == ({None: 1}, {})

    server.settings["drain_seconds"] = 0
    with server, server.client() as api:
        assert predict(api, "kept") == before
        assert [ended(api, job_id)["status"] for job_id in (running, queued)] == ["succeeded"] * 2
        assert runs(server, running) == {None: 1}
        endless = post_job(api, ended(api, running)["dataset_id"], **ENDLESS)
        wait_for_progress(api, endless)
    # A job that outlasts the drain is handed back, so the next worker need not wait for a timeout.
    server.settings["worker_timeout_seconds"] = 1000
    with server:
        wait_until(lambda: runs(server, endless) == {None: 2})


def test_without_its_database_a_server_says_so_and_goes_on_predicting(tmp_path):
    if Postgres.programs() is None:
        pytest.skip("Postgres is not installed")
    with (
        Postgres() as postgres,
        Server(tmp_path, database_url=postgres.create_database(), api_key="a key for this test") as server,
        server.client() as api,
    ):
        birds = upload(api, PENGUINS)["id"]
        train(api, birds, "species", model="steady")
        before = predict(api, "steady")
        postgres.stop()
        for reply in (
            api.post("/jobs", json={"dataset_id": birds, "target": "sex"}),
            api.post("/datasets", content=PENGUINS.read_bytes()),
            api.post("/models/other/predict", json={"rows": [PENGUIN]}),
        ):
            assert "database" in problem(reply, 503)["detail"]
        wait_until(lambda: "cannot follow" in server.log())
        assert predict(api, "steady") == before
        assert api.get("/health/ready").status_code == 200
        assert "treeserve_database_up 0.0" in api.get("/metrics").text
        postgres.start()
        train(api, birds, "sex")
        assert [api.get(path).json()["total"] for path in ("/datasets", "/jobs")] == [1, 2]
