"""Uploads over HTTP, typed, profiled and stored, beside pandas merely reading the same file.

The large CSV is a business export of 30 columns. Its memory is the sum of the peaks of the API process and
its helper processes, with all that they hold at rest. The wide tables have 200 rows and 20,000 columns.
"""

import gzip
import itertools
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Figure, best_time, peak_memory
from tests.servers import PENGUINS, Server, train, upload

LARGE_BYTES = 500 * 10**6
WIDE_SHAPE = 200, 20_000
SMALL_ROWS, FORMAT_ROWS, EXCEL_ROWS = 50, 200_000, 10_000
FORMATS: dict[str, tuple[Callable[[pd.DataFrame, Path], Any], Callable[[Path], Any]]] = {
    "CSV": (lambda frame, path: _write_csv(frame, path), pd.read_csv),
    "CSV with decimal commas": (
        lambda frame, path: path.write_bytes(
            _write_csv(frame, path).translate(bytes.maketrans(b",.", b";,"))
        ),
        partial(pd.read_csv, sep=";", decimal=","),
    ),
    "gzip": (
        lambda frame, path: path.write_bytes(gzip.compress(_write_csv(frame, path), 1)),
        partial(pd.read_csv, compression="gzip"),
    ),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "Arrow": (pd.DataFrame.to_feather, pd.read_feather),
    "JSON": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
    "JSON Lines": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "Excel": (
        lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
        partial(pd.read_excel, engine="calamine"),
    ),
}


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, server.client() as client:
        path = Path(
            folder, "table.xlsx"
        )  # pandas writes workbooks only under this suffix; ours reads the bytes
        model = train(client, upload(client, PENGUINS)["id"], "species")["model"]
        yield _small_csv(client, path)
        yield from _wide_csv(client, path)
        yield from _large_csv(server, client, path, model)
        for name, (write, read) in FORMATS.items():
            for n_rows in (SMALL_ROWS, EXCEL_ROWS if name == "Excel" else FORMAT_ROWS):
                write(_export(n_rows), path)
                repeats = 5 if n_rows == SMALL_ROWS else 1
                ours = best_time(partial(_send, client, path), repeats)
                peer = best_time(partial(read, path), repeats)
                measure = f"Upload, {name}, {n_rows:,} rows"
                yield Figure(
                    measure,
                    f"{ours * 1000:,.0f} ms",
                    f"pandas reads it in {peer * 1000:,.0f} ms",
                    peer / ours,
                )


def _export(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Like a business export: an id, a date, amounts (some with blanks), counts and categories."""
    random = np.random.default_rng(seed)
    days = pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")
    columns: dict[str, Any] = {"id": seed * n_rows + np.arange(n_rows), "day": random.choice(days, n_rows)}
    for number in range(16):
        amounts = (random.normal(size=n_rows) * 10 ** (number % 4)).round(4)
        columns[f"amount_{number}"] = np.where(
            random.random(n_rows) < 0.05 * (number % 4 == 0), np.nan, amounts
        )
    for number in range(6):
        columns[f"count_{number}"] = random.integers(0, 4 ** (number + 1), n_rows)
        levels = [f"kind_{level}" for level in range(3 ** (number + 1))]
        columns[f"category_{number}"] = random.choice(levels, n_rows)
    return pd.DataFrame(columns)


def _csv(frame: pd.DataFrame, header: bool) -> bytes:
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), text, options)
    return (",".join(frame.columns) + "\n").encode() * header + bytes(text.getvalue())


def _write_csv(frame: pd.DataFrame, path: Path) -> bytes:
    path.write_bytes(text := _csv(frame, header=True))
    return text


def _send(client: httpx.Client, path: Path) -> None:
    with path.open("rb") as file:
        client.post("/datasets", files={"file": file}).raise_for_status()


def _small_csv(client: httpx.Client, path: Path) -> Figure:
    _write_csv(_export(SMALL_ROWS), path)
    seconds = statistics.median(best_time(partial(_send, client, path), 1) for _ in range(20))
    measure = f"Upload, {path.stat().st_size / 1000:.0f} KB CSV, median"
    return Figure(measure, f"{seconds * 1000:.0f} ms", target="under 100 ms", met=seconds < 0.1)


def _wide_csv(client: httpx.Client, path: Path) -> Iterator[Figure]:
    random = np.random.default_rng(0)
    tables = {
        "measurements": random.normal(size=WIDE_SHAPE).round(4),
        "counts": random.poisson(1, WIDE_SHAPE),
        "genotypes": random.choice(["AA", "AB", "BB"], WIDE_SHAPE),
    }
    header = [f"gene_{number}" for number in range(WIDE_SHAPE[1])]
    for kind, cells in tables.items():
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *cells.tolist()]))
        peer = best_time(partial(pd.read_csv, path), 2)
        ours = best_time(partial(_send, client, path), 2)
        name = f"Upload, CSV of {WIDE_SHAPE[0]} rows and {WIDE_SHAPE[1]:,} columns of {kind}"
        yield Figure(
            name, f"{ours:.2f} s", f"pandas.read_csv {peer:.2f} s", peer / ours, "within 5x", ours <= 5 * peer
        )


def _large_csv(server: Server, client: httpx.Client, path: Path, model: str) -> Iterator[Figure]:
    with path.open("wb") as file:
        for block in itertools.takewhile(lambda _: file.tell() < LARGE_BYTES, itertools.count()):
            file.write(_csv(_export(50_000, seed=block), header=block == 0))
    size = path.stat().st_size
    peer = best_time(partial(pd.read_csv, path), 2)
    ours = best_time(partial(_send, client, path), 2)
    name = f"Upload, {size / 10**6:.0f} MB CSV"
    yield Figure(
        name, f"{ours:.2f} s", f"pandas.read_csv {peer:.2f} s", peer / ours, "within 6x", ours <= 6 * peer
    )
    yield from _memory_and_waits(server, client, path, model, name)
    with path.open("r+b") as file:
        file.write("id,€".encode())  # over "id,day"
    yield from _memory_and_waits(server, client, path, model, f"{name} that holds a €")


def _memory_and_waits(
    server: Server, client: httpx.Client, path: Path, model: str, name: str
) -> Iterator[Figure]:
    size = path.stat().st_size
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        waits = pool.submit(_keep_calling, server, model, done)
        try:
            peak = _peak_of_all(
                [server.pid, *(one.pid for one in server.helpers())], partial(_send, client, path)
            )
        finally:
            done.set()
    memory = f"{peak / 10**6:,.0f} MB, {peak / size:.1f}x the file"
    yield Figure(f"{name}: the server's peak memory", memory, target="under 4x the file", met=peak < 4 * size)
    median, slowest = statistics.median(waits.result()), max(waits.result())
    answers = f"median {median * 1000:.0f} ms, slowest {slowest * 1000:.0f} ms"
    yield Figure(
        f"{name}: /health/live and predict meanwhile", answers, target="each under 1 s", met=slowest < 1
    )


def _peak_of_all(pids: list[int], call: Callable[[], Any]) -> int:
    """The sum of these processes' peaks during one call, though they may not come at once."""
    first, *others = pids
    peaks: list[int] = []
    peaks.append(peak_memory(first, lambda: peaks.append(_peak_of_all(others, call)) if others else call()))
    return sum(peaks)


def _keep_calling(server: Server, model: str, done: threading.Event) -> list[float]:
    row = b"".join(PENGUINS.read_bytes().splitlines(keepends=True)[:2])
    waits = []
    with server.client() as client:
        while not done.wait(0.05):
            waits.append(best_time(lambda: client.get("/health/live").raise_for_status(), 1))
            waits.append(
                best_time(lambda: client.post(f"/models/{model}/predict", content=row).raise_for_status(), 1)
            )
    return waits
