"""A minute of one-row predictions on loopback, while jobs train and the alias in use moves."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import psutil

from app.settings import Settings
from benchmarks.harness import Figure, load_table
from tests.servers import Server, train, upload

SECONDS, CONNECTIONS, MOVE_SECONDS = 60, 4, 2
KEY = "a-key-for-the-load-benchmark"
WRK_SCRIPT = """
function init(arguments)
  wrk.method, wrk.body = "POST", arguments[1]
end
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.status + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, failures, latency:percentile(99) / 1000)
end
"""


def run() -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, api_key=KEY, job_niceness=Settings().job_niceness) as server,
        server.client() as client,
    ):
        X, y, _ = load_table("adult")
        adult = upload(client, pd.concat([X, y], axis=1))["id"]
        for _ in range(2):
            train(client, adult, y.name, model="served")
        body = json.dumps({"rows": json.loads(X.head(1).to_json(orient="records"))})
        X, y, task = load_table("flights")
        heavy = {
            "dataset_id": upload(client, pd.concat([X, y], axis=1))["id"],
            "target": y.name,
            "task": task,
        }

        script = Path(folder, "load.lua")
        script.write_text(WRK_SCRIPT)
        headers = ["-H", f"Authorization: Bearer {KEY}", "-H", "Content-Type: application/json"]
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", str(script), *headers]
        memory = []
        with subprocess.Popen(
            ["wrk", *options, f"{server.url}/models/served/predict", "--", body],
            stdout=subprocess.PIPE,
            text=True,
        ) as wrk:
            while wrk.poll() is None:
                if not client.get("/jobs", params={"status": "queued"}).json()["total"]:
                    client.post("/jobs", json=heavy).raise_for_status()
                client.put(
                    "/models/served/aliases/default", json={"version": len(memory) % 2 + 1}
                ).raise_for_status()
                time.sleep(MOVE_SECONDS)
                memory.append(psutil.Process(server.pid).memory_info().rss / 2**20)
            requests, failures, p99 = map(float, wrk.communicate()[0].splitlines()[-1].split())
        assert not client.get("/jobs", params={"status": "failed"}).json()["total"]

    measure = f"Under load for {SECONDS} s, while training"
    yield Figure(
        f"{measure}: failures", f"{failures:.0f} of {requests:,.0f}", target="none", met=not failures
    )
    yield Figure(f"{measure}: one-row p99", f"{p99:.1f} ms", target="under 10 ms", met=p99 < 10)
    # By the third reading both versions are loaded.
    early, middle, late = memory[2], memory[len(memory) // 2], memory[-1]
    readings = f"{early:.0f}, {middle:.0f}, {late:.0f} MiB"
    is_flat = max(middle, late) < 1.02 * early
    yield Figure(
        f"{measure}: memory at start, middle and end", readings, target="flat, within 2%", met=is_flat
    )
