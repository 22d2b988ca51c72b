"""A job on flights, with one worker and with two, each with one thread."""

import statistics
import tempfile
import time
from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import Figure, load_table
from tests.servers import Server, train, upload

REPEATS = 5


def run() -> Iterator[Figure]:
    for name, params in (("Default job", {}), ("Job with every feature a split", {"max_features": "all"})):
        runs = [timed_job(workers, params) for _ in range(REPEATS) for workers in (1, 2)]
        seconds, files = zip(*runs, strict=True)
        assert len(set(files)) == 1, "the sharded job gave another model"
        alone, shared = statistics.median(seconds[::2]), statistics.median(seconds[1::2])
        yield Figure(
            f"{name} on flights, sharded over two workers",
            f"{shared:.1f} s ({shared / alone:.2f} of the time)",
            f"one worker {alone:.1f} s",
            alone / shared,
            "at most 0.8 of the time",
            shared / alone <= 0.8,
        )


def timed_job(workers: int, params: dict[str, str]) -> tuple[float, str]:
    """The seconds from POST to success, and the model file's SHA-256."""
    X, y, task = load_table("flights")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, workers=workers, threads=1) as server,
        server.client() as client,
    ):
        dataset = upload(client, pd.concat([X, y], axis=1))
        started = time.perf_counter()
        job = train(client, dataset["id"], y.name, task=task, params=params, seed=0)
        return time.perf_counter() - started, client.get(f"/models/{job['model']}").json()["sha256"]
