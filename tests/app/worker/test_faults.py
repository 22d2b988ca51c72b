"""Real processes, really killed. `pytest --long` runs 50 jobs through 12 kills on each database."""

import random
import time
from contextlib import ExitStack

import pytest

from tests.app.calls import ended, noisy_table, post_job
from tests.servers import Postgres, Server, Worker, train, upload, wait_until


def fields(number):
    """Every third job is large enough to be sharded."""
    trees = 400 if number % 3 == 0 else 60
    return {"target": "amount", "model": f"job-{number}", "seed": number, "params": {"n_estimators": trees}}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_job_succeeds_once_with_the_undisturbed_model(request, database, tmp_path, client):
    if database == "postgres" and Postgres.programs() is None:
        pytest.skip("Postgres is not installed")
    n_jobs, n_rounds = (50, 4) if request.config.getoption("--long") else (8, 1)
    chance = random.Random(database)
    with ExitStack() as stack:
        url, victims = f"sqlite:///{tmp_path / 'treeserve.db'}", ["worker", "child", "api"] * n_rounds
        if database == "postgres":
            postgres = stack.enter_context(Postgres())
            url, victims = postgres.create_database(), [*victims, "postgres"]
        chance.shuffle(victims)
        shared = {"database_url": url, "worker_timeout_seconds": 2, "shard_cells": 3_000_000, "threads": 1}
        server = Server(tmp_path / "api", workers=0, **shared)
        workers = [Worker(tmp_path / f"worker-{number}", **shared) for number in range(2)]
        for process in (server, *workers):
            stack.callback(process.launch().kill)
        for process in (server, *workers):
            process.wait_ready()
        api = stack.enter_context(server.client())
        dataset = upload(api, noisy_table())["id"]

        ids = []

        def strike(victim, n_posted, delay):
            started = [len(worker.events("job running")) for worker in workers]
            while len(ids) < n_posted:
                ids.append(post_job(api, dataset, **fields(len(ids))))
            # Strike a worker that has just taken work, or the blow could fall on nothing.
            (busy, *_) = wait_until(
                lambda started=started: [
                    worker
                    for worker, before in zip(workers, started, strict=True)
                    if len(worker.events("job running")) > before
                ],
                pause=0.005,
            )
            time.sleep(delay)
            if victim == "child":
                busy.descendants("app.worker.child")[0].kill()
            elif victim == "postgres":
                postgres.stop()
                postgres.start()
            else:
                process = server if victim == "api" else busy
                process.kill()
                process.start()

        def work_was_taken_back():
            for job_id in ids:
                ended(api, job_id)
            return any(worker.events("taking back the work of dead workers") for worker in workers)

        for done, victim in enumerate(victims, 1):
            strike(victim, n_jobs * done / len(victims), chance.uniform(0, 0.08))
        # A quick job can end before the blow falls, so strike until a worker has died with work in hand.
        while not work_was_taken_back():
            assert len(ids) < n_jobs + 20, "no dead worker's job was ever recovered"
            strike("worker", len(ids) + 1, 0)

        calm = upload(client, noisy_table())["id"]
        for number, job_id in enumerate(ids):
            job = ended(api, job_id)
            assert (job["status"], job["model"]) == ("succeeded", f"job-{number}:1"), job["error"]
            (version,) = api.get(f"/models/job-{number}/versions").json()["items"]
            expected = train(client, calm, **fields(number))["model"]
            assert version["sha256"] == client.get(f"/models/{expected}").json()["sha256"]
        assert api.get("/jobs").json()["total"] == len(ids) >= n_jobs
        runs = [(run["job_id"], run["task"]) for worker in workers for run in worker.events("job running")]
        assert any(task is not None for _, task in runs), "no job was sharded"
