"""Starting the server, listing many jobs, and loading a model."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from app.jobs.tables import JobRow
from app.settings import Settings
from app.storage import Storage
from benchmarks.harness import Figure, best_time, load_table
from tests.servers import Server, train, upload

N_JOBS = 10_000


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, environment={"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))})
        first = start_time(server)
        assert "compiling" in server.log()
        yield Figure("First start, compiling", f"{first:.0f} s", target="under 60 s", met=first < 60)
        later = min(start_time(server) for _ in range(3))
        yield Figure("Later start, to ready", f"{later:.1f} s", target="under 5 s", met=later < 5)

        with server, server.client() as client:
            for name in ("iris", "covertype"):
                X, y, task = load_table(name)
                dataset = upload(
                    client, pd.concat([X, y], axis=1).sample(min(len(y), 100_000), random_state=0)
                )
                job = train(client, dataset["id"], y.name, task=task)
                model = client.get(f"/models/{job['model']}").json()
                call = partial(
                    client.post,
                    f"/models/{job['model']}/predict",
                    json={"rows": X.head(1).to_dict("records")},
                )
                seconds = best_time(lambda call=call: call().raise_for_status(), 1)
                size = f"{model['n_nodes']:,} nodes, {model['size_bytes'] / 1e6:.2f} MB"
                yield Figure(
                    f"First prediction, loading the {name} model ({size})", f"{seconds * 1e3:.0f} ms"
                )

            with Storage(Settings(data_dir=Path(folder))).database.write() as session:
                copy = {
                    name: job[name] for name in ("kind", "status", "spec", "warnings", "dataset_id", "model")
                }
                session.add_all(JobRow(**copy) for _ in range(N_JOBS - 2))

            def pages(offsets: range, limit: int) -> None:
                for offset in offsets:
                    client.get("/jobs", params={"offset": offset, "limit": limit}).raise_for_status()

            one, every = (
                best_time(lambda: pages(range(1), 100)),
                best_time(lambda: pages(range(0, N_JOBS, 1000), 1000)),
            )
            yield Figure(f"Listing a page of 100 from {N_JOBS:,} jobs", f"{one * 1e3:.0f} ms")
            yield Figure(f"Listing all {N_JOBS:,} jobs", f"{every:.2f} s")


def start_time(server: Server) -> float:
    seconds = best_time(server.start, 1)
    server.stop()
    return seconds
