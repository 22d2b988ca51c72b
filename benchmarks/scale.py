"""Upload, train and batch-score over HTTP at two sizes, to see that time and memory grow with the rows."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from select import select
from typing import Any, NamedTuple

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import THREADS, Figure, best_time, peak_memory
from tests.servers import Server, train

SMALL_ROWS, LARGE_ROWS, COLUMNS, TREES = 500_000, 5_000_000, 30, 20
BLOCK_ROWS = 50_000
# scikit-learn needs many minutes at this size. Its peak so far is a lower bound: each tree only adds to it.
PEER_SECONDS = 40
PEER_SCRIPT = f"""
import sys, pandas, sklearn.ensemble
table = pandas.read_parquet(sys.argv[1])
y = table.pop("y")
sklearn.ensemble.RandomForestClassifier({TREES}, n_jobs={THREADS}).fit(table, y)
print(flush=True)
sys.stdin.read()
"""


class Cost(NamedTuple):
    seconds: float
    peak: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak / 10**6:,.0f} MB"


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        small, large = (_costs(path, n_rows) for n_rows in (SMALL_ROWS, LARGE_ROWS))
        peer, finished = _peer_peak(path)
    name = f"{LARGE_ROWS:,} rows by {COLUMNS} columns"
    for step, cost in large.items():
        slower, larger = cost.seconds / small[step].seconds, cost.peak / small[step].peak
        yield Figure(
            f"{name}: {step}",
            f"{cost} ({slower:.1f}x and {larger:.1f}x)",
            f"{SMALL_ROWS:,} rows: {small[step]}",
            target="time at most 15x, memory at most 10x",
            met=slower <= 15 and larger <= 10,
        )
    ours = large["train"].peak
    yield Figure(
        f"{name}: peak memory in training",
        f"{ours / 10**6:,.0f} MB",
        f"scikit-learn {peer / 10**6:,.0f} MB" + f" in its first {PEER_SECONDS} s" * (not finished),
        peer / ours,
        "below scikit-learn's",
        ours < peer if finished or ours < peer else None,
    )


def _generate(path: Path, n_rows: int) -> None:
    """Two classes that depend on a few columns, their products, and some noise."""
    random = np.random.default_rng(0)
    schema = pa.schema([*((f"x{number}", pa.float64()) for number in range(COLUMNS)), ("y", pa.int8())])
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
        for _ in range(n_rows // BLOCK_ROWS):
            x = random.normal(size=(COLUMNS, BLOCK_ROWS))
            signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + x[4:10].sum(axis=0) / 4
            y = signal + random.normal(size=BLOCK_ROWS) / 2 > 0
            writer.write_table(pa.table([*x, y.astype(np.int8)], schema))


def _costs(path: Path, n_rows: int) -> dict[str, Cost]:
    """On a fresh server. The peak is that of the process that does the step's work."""
    _generate(path, n_rows)
    made: dict[str, Any] = {}
    with Server(path.parent / str(n_rows), threads=THREADS) as server, server.client() as client:

        def upload() -> None:
            with path.open("rb") as file:
                made["dataset"] = (
                    client.post("/datasets", files={"file": file}).raise_for_status().json()["id"]
                )

        def fit() -> None:
            made["model"] = train(client, made["dataset"], "y", params={"n_estimators": TREES})["model"]

        def child() -> int:
            return int(server.descendants("app.worker.child")[0].pid)

        return {
            "upload": _cost(server.helpers()[0].pid, upload),
            "train": _cost(child(), fit),
            "batch-score": _cost(child(), lambda: _score(client, made["model"], made["dataset"], n_rows)),
        }


def _cost(pid: int, call: Callable[[], None]) -> Cost:
    seconds: list[float] = []
    peak = peak_memory(pid, lambda: seconds.append(best_time(call, 1)))
    return Cost(seconds[0], peak)


def _score(client: httpx.Client, model: str, dataset_id: str, n_rows: int) -> None:
    job = client.post(f"/models/{model}/scores?wait=300", json={"dataset_id": dataset_id}).raise_for_status()
    scores = client.get(f"/jobs/{job.json()['id']}/scores?format=parquet").raise_for_status()
    assert pq.read_metadata(pa.BufferReader(scores.content)).num_rows == n_rows


def _peer_peak(path: Path) -> tuple[int, bool]:
    command = [sys.executable, "-c", PEER_SCRIPT, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        assert peer.stdout is not None
        output, finished = peer.stdout, []
        try:
            peak = peak_memory(peer.pid, lambda: finished.extend(select([output], [], [], PEER_SECONDS)[0]))
        finally:
            peer.kill()
    return peak, bool(finished)
