"""Predictions while the server is under strain, and what waiting clients and loaded models cost.

For the memory figures, each of the server's processes is limited to 2 GiB of address space. All the requests
of `tests/heavy_requests.py` arrive at once, while wrk sends one-row predictions on four connections, each
with a pause of 2 ms between calls. wrk's percentiles allow for the calls that a stall kept it from sending.

For the waiting figures, 400 clients wait on queued jobs with `?wait=300`, and 100 follow their events. Each
client has a job of its own. That server has no worker, so that the jobs stay queued.
"""

import signal
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.harness import Figure, best_time, peak_memory
from tests import heavy_requests as heavy
from tests.app.calls import post_job
from tests.app.sockets import begin
from tests.servers import PENGUINS, Server, upload

N_WAITERS, N_STREAMS, N_MODELS, IDLE_SECONDS = 400, 100, 300, 5
WRK_SCRIPT = """
wrk.method, wrk.body = "POST", '{"rows": [{"x": 4}]}'
function delay() return 2 end
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.status + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, failures, latency:percentile(99) / 1000, latency.max / 1000)
end
"""


def run() -> Iterator[Figure]:
    for figures in (under_heavy_requests, with_waiting_clients):
        with tempfile.TemporaryDirectory() as folder:
            yield from figures(Path(folder))


def under_heavy_requests(folder: Path) -> Iterator[Figure]:
    # None leaves the niceness at the product's default.
    with Server(folder, prefix=heavy.WITH_2_GIB, job_niceness=None) as server, server.client() as client:
        requests, statuses = heavy.heavy_requests(client), []
        client.post("/models/small/versions", content=heavy.model_with_classes(3).to_bytes())
        client.get("/models/small/ping").raise_for_status()
        (folder / "load.lua").write_text(WRK_SCRIPT)
        command = [
            "wrk",
            "-t1",
            "-c4",
            "-d600s",
            "-s",
            folder / "load.lua",
            f"{server.url}/models/small/predict",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                peak = peak_memory(server.pid, lambda: statuses.extend(heavy.send_together(client, requests)))
            finally:
                wrk.send_signal(signal.SIGINT)
            n_calls, n_failed, p99, slowest = map(float, wrk.communicate()[0].splitlines()[-1].split())

    measure = f"{len(requests)} heavy requests at once, with 2 GiB"
    yield Figure(
        f"{measure}: failed predictions", f"{n_failed:.0f} of {n_calls:,.0f}", target="none", met=not n_failed
    )
    yield Figure(f"{measure}: one-row p99", f"{p99:.1f} ms", target="under 50 ms", met=p99 < 50)
    yield Figure(f"{measure}: slowest one-row call", f"{slowest:.0f} ms")
    yield Figure(f"{measure}: the API's peak memory", f"{peak / 2**20:,.0f} MiB")
    replies = Counter(zip((request.name for request in requests), statuses, strict=True))
    listed = "; ".join(f"{name}: {count} x {status}" for (name, status), count in replies.items())
    yield Figure(f"{measure}: their replies", listed)


def with_waiting_clients(folder: Path) -> Iterator[Figure]:
    with Server(folder, workers=0, job_niceness=None) as server, server.client() as client:
        small_table = PENGUINS.read_bytes()[:10_000].rpartition(b"\n")[0]
        seconds = median_time(lambda: upload(client, small_table), 21)
        yield Figure("A 10 KB upload", f"{seconds * 1e3:.0f} ms", target="under 100 ms", met=seconds < 0.1)

        model, rows = heavy.model_with_classes(3).to_bytes(), heavy.rows_of_x(300)
        client.post("/models/small/versions", content=model).raise_for_status()

        def predict() -> None:
            client.post("/models/small/predict", content=rows).raise_for_status()

        dataset = upload(client, PENGUINS)["id"]
        jobs = [post_job(client, dataset, target="species") for _ in range(N_WAITERS + N_STREAMS)]
        paths = [f"/jobs/{job}?wait=300" for job in jobs[:N_WAITERS]]
        paths += [f"/jobs/{job}/events" for job in jobs[N_WAITERS:]]
        usual = median_time(predict, 1000)
        with ExitStack() as connections:
            for path in paths:
                connections.enter_context(begin(server, "GET", path))
            time.sleep(IDLE_SECONDS)  # the server polls more often while its clients are new
            busy, share = median_time(predict, 1000), idle_share(server)
        measure = f"With {len(paths)} waiting clients"
        yield Figure(
            f"{measure}: a 300-row prediction",
            f"{busy * 1e3:.2f} ms",
            f"with none: {usual * 1e3:.2f} ms",
            busy / usual,
            "at most 2x",
            busy <= 2 * usual,
        )
        yield Figure(f"{measure}: share of a core", f"{share:.1%}", target="under 5%", met=share < 0.05)

        for number in range(N_MODELS):
            client.post(f"/models/model-{number}/versions", content=model).raise_for_status()
            client.get(f"/models/model-{number}/ping").raise_for_status()
        yield Figure(f"With {N_MODELS} loaded models: share of a core", f"{idle_share(server):.1%}")


def median_time(call: Callable[[], object], repeats: int) -> float:
    return statistics.median(best_time(call, 1) for _ in range(repeats))


def idle_share(server: Server) -> float:
    """Of one core, for the API process and its helpers together."""
    processes = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    return (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_SECONDS
