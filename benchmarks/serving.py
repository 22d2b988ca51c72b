"""Requests a second over HTTP, beside ONNX Runtime behind FastAPI and MLServer with scikit-learn.

Each serves a 100-tree forest of wdbc (30 columns) on one core, while wrk runs on another, over loopback.
Ours checks an API key and records metrics. MLServer is installed in an environment of its own.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import skl2onnx
import sklearn
from sklearn.ensemble import RandomForestClassifier

import ensembles
from benchmarks.harness import ROOT, Figure, load_table
from tests.environments import python_with
from tests.servers import Server, free_port, wait_until

TREES, BATCH_ROWS, LARGE_ROWS = 100, 1000, 100_000
ROUNDS, SECONDS, CONNECTIONS = 3, 3, 4
KEY = "a-key-for-the-serving-benchmark"
ARROW = "application/vnd.apache.arrow.stream"
CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE, ON_CLIENT_CORE = (["taskset", "-c", str(core)] for core in (CORES[0], CORES[-1]))
WRK_SCRIPT = """
function init(arguments)
  wrk.method, wrk.body = "POST", io.open(arguments[1], "rb"):read("*a")
end
function done(summary)
  local errors = summary.errors
  local failures = errors.status + errors.connect + errors.read + errors.write
  print(summary.requests / summary.duration * 1e6, failures)
end
"""


class Call(NamedTuple):
    url: str
    body: bytes
    headers: dict[str, str]

    def send(self) -> httpx.Response:
        reply = httpx.post(self.url, content=self.body, headers=self.headers, timeout=60, trust_env=False)
        return reply.raise_for_status()


def run() -> Iterator[Figure]:
    X, labels, _ = load_table("wdbc")
    X, y = X.astype(np.float64), pd.factorize(labels, sort=True)[0]
    one, batch = X.head(1), X.sample(BATCH_ROWS, replace=True, random_state=0)
    forest = RandomForestClassifier(TREES, random_state=0).fit(X.to_numpy(), y)
    model = ensembles.RandomForest(n_estimators=TREES).train(X, y, seed=0)

    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        folder = Path(name)
        ours = running.enter_context(Server(folder / "ours", workers=0, api_key=KEY, prefix=ON_SERVER_CORE))
        with ours.client() as client:
            client.post("/models/wdbc/versions", content=model.to_bytes()).raise_for_status()
        predict, infer = f"{ours.url}/models/wdbc/predict", f"{ours.url}/v2/models/wdbc/infer"
        route = running.enter_context(onnx_route(forest, X, folder))
        mlserver = running.enter_context(ml_server(forest, folder))
        calls = {
            "one": json_call(predict, rows=one.to_dict("records")),
            "route one": json_call(route, rows=one.to_dict("records")),
            "mlserver one": json_call(mlserver, inputs=[tensor(one, data=one.to_numpy().ravel().tolist())]),
            "json": json_call(predict, rows=batch.to_dict("records")),
            "route json": json_call(route, rows=batch.to_dict("records")),
            "arrow": arrow_call(predict, batch),
            "tensor": binary_call(infer, batch),
        }
        answers = [np.array(calls[each].send().json()["predictions"]) for each in ("json", "route json")]
        assert np.mean(answers[0] == answers[1]) > 0.98, "the servers do not give like answers"
        rates = dict.fromkeys(calls, 0.0)
        for _ in range(ROUNDS):
            for each, call in calls.items():
                rates[each] = max(rates[each], requests_a_second(call, folder))
        large = json_call(predict, rows=X.sample(LARGE_ROWS, replace=True, random_state=0).to_dict("records"))
        seconds, longest_wait = longest_wait_beside(large, calls["one"])

    for measure, mine, theirs, peer, target in [
        ("/predict, one row", "one", "route one", "ONNX Runtime behind Pydantic", 2),
        ("/predict, one row", "one", "mlserver one", "MLServer with scikit-learn", 30),
        ("/predict, 1,000 rows in JSON", "json", "route json", "ONNX Runtime behind Pydantic", 3),
        ("/predict, 1,000 rows in Arrow", "arrow", "route json", "ONNX Runtime behind Pydantic", 6),
        (
            "/v2 infer, 1,000 rows in a binary tensor",
            "tensor",
            "route json",
            "ONNX Runtime behind Pydantic",
            6,
        ),
    ]:
        ratio = rates[mine] / rates[theirs]
        yield Figure(
            measure,
            f"{rates[mine]:,.0f}/s",
            f"{peer}: {rates[theirs]:,.0f}/s",
            ratio,
            f"{target}x",
            ratio >= target,
        )
    yield Figure(f"/predict, {LARGE_ROWS:,} rows in JSON", f"{seconds:.2f} s")
    yield Figure("Slowest one-row call meanwhile", f"{longest_wait * 1e3:.0f} ms")


def json_call(url: str, **body: Any) -> Call:
    return Call(url, json.dumps(body).encode(), headers("application/json"))


def arrow_call(url: str, rows: pd.DataFrame) -> Call:
    table, sink = pa.Table.from_pandas(rows, preserve_index=False), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Call(url, sink.getvalue(), headers(ARROW) | {"Accept": ARROW})


def binary_call(url: str, rows: pd.DataFrame) -> Call:
    data = rows.to_numpy().tobytes()
    inputs = [tensor(rows, parameters={"binary_data_size": len(data)})]
    header = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    length = {"Inference-Header-Content-Length": str(len(header))}
    return Call(url, header + data, headers("application/octet-stream") | length)


def headers(content_type: str) -> dict[str, str]:
    return {"Content-Type": content_type, "Authorization": f"Bearer {KEY}"}


def tensor(rows: pd.DataFrame, **fields: Any) -> dict[str, Any]:
    return {"name": "X", "datatype": "FP64", "shape": rows.shape, **fields}


def requests_a_second(call: Call, folder: Path) -> float:
    call.send()
    (folder / "body").write_bytes(call.body)
    (folder / "post.lua").write_text(WRK_SCRIPT)
    options = [f"--header={name}: {value}" for name, value in call.headers.items()]
    options += ["--threads=1", f"--connections={CONNECTIONS}", f"--duration={SECONDS}s", "--script=post.lua"]
    command = [*ON_CLIENT_CORE, "wrk", *options, call.url, "--", "body"]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    rate, failures = output.split()[-2:]
    assert failures == "0", f"{failures} requests to {call.url} failed"
    return float(rate)


def longest_wait_beside(large: Call, small: Call) -> tuple[float, float]:
    """The seconds that the large call takes, and those of the slowest small call sent meanwhile."""
    with ThreadPoolExecutor(1) as pool, httpx.Client(headers=small.headers, trust_env=False) as client:
        reply, waits = pool.submit(large.send), []
        while not reply.done():
            waits.append(client.post(small.url, content=small.body).raise_for_status().elapsed)
            time.sleep(0.005)
        return reply.result().elapsed.total_seconds(), max(waits).total_seconds()


@contextmanager
def serving(command: list[Any], ready_url: str, folder: Path) -> Iterator[None]:
    def is_ready() -> bool:
        assert process.poll() is None, (folder / "peers.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready_url, trust_env=False).is_success
        return False

    with (folder / "peers.log").open("ab") as log:
        process = subprocess.Popen([*ON_SERVER_CORE, *command], cwd=ROOT, stdout=log, stderr=log)
    try:
        wait_until(is_ready)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def onnx_route(forest: RandomForestClassifier, X: pd.DataFrame, folder: Path) -> Iterator[str]:
    graph = skl2onnx.to_onnx(forest, X.to_numpy(np.float32)[:1], options={"zipmap": False})
    (folder / "forest.onnx").write_bytes(graph.SerializeToString())
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.onnx_route", folder / "forest.onnx", str(port), *X.columns]
    with serving(command, f"http://127.0.0.1:{port}/docs", folder):
        yield f"http://127.0.0.1:{port}/predict"


@contextmanager
def ml_server(forest: RandomForestClassifier, folder: Path) -> Iterator[str]:
    python = python_with("mlserver>=1.7", "mlserver-sklearn>=1.7", f"scikit-learn=={sklearn.__version__}")
    home = folder / "mlserver"
    home.mkdir()
    joblib.dump(forest, home / "model.joblib")
    ports = {f"{name}_port": free_port() for name in ("http", "grpc", "metrics")}
    # On one core it is fastest with no worker processes and no access log.
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
    settings |= {"metrics_dir": str(home / "metrics"), "environments_dir": str(home / "environments")}
    described = {"name": "wdbc", "implementation": "mlserver_sklearn.SKLearnModel"}
    (home / "settings.json").write_text(json.dumps(settings))
    (home / "model-settings.json").write_text(json.dumps(described | {"parameters": {"uri": "model.joblib"}}))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/wdbc"
    with serving([python.with_name("mlserver"), "start", home], f"{url}/ready", folder):
        yield f"{url}/infer"
