"""Exports, member views, the command line and the console, each on a small and a large model."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import onnxruntime
import pandas as pd

from benchmarks.harness import THREADS, Figure, best_time, load_table, run_command
from tests.browser import chromium, console, settle, visit
from tests.servers import Server, train

TABLES = ["iris", "adult"]
HELP_SECONDS = 0.5
ONNX_ROWS = 10_000


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, server.client() as client:
        seconds = best_time(partial(run_command, server.url, "--help"), repeats=5)
        yield Figure("treeserve --help", _ms(seconds), target="under 500 ms", met=seconds < HELP_SECONDS)
        for name in TABLES:
            X, y, _ = load_table(name)
            file = Path(folder) / f"{name}.csv"
            pd.concat([X, y], axis=1).to_csv(file, index=False)
            size = f"{name}, {len(X):,} rows"
            for action in ("train", file, "--target", y.name, "--model", name), ("predict", name, file):
                seconds = best_time(partial(run_command, server.url, *action), repeats=2)
                yield Figure(f"treeserve {action[0]}, whole command ({size})", _ms(seconds))
            model = client.get(f"/models/{name}").json()
            yield from _member_views(client, model)
            yield from _onnx(client, model, X)
            for algorithm in "rotation_forest", "decision_jungle":
                job = train(client, model["dataset_id"], y.name, algorithm=algorithm, seed=0)
                yield from _onnx(client, client.get(f"/models/{job['model']}").json(), X)
            yield from _console(server.url, model)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.2g} ms"


def _fetch(client: httpx.Client, url: str, **params: Any) -> httpx.Response:
    return client.get(url, params=params).raise_for_status()


def _member_views(client: httpx.Client, model: dict[str, Any]) -> Iterator[Figure]:
    fetch = partial(_fetch, client, f"/models/{model['ref']}/members/0")
    times = [best_time(partial(fetch, depth=200, format=form)) for form in ("json", "rules", "dot")]
    yield Figure(
        f"A tree to depth 4; whole as JSON, rules, DOT ({fetch().json()['n_nodes']:,} nodes)",
        f"{_ms(best_time(fetch))}; {', '.join(map(_ms, times))}",
    )


def _onnx(client: httpx.Client, model: dict[str, Any], X: pd.DataFrame) -> Iterator[Figure]:
    fetch = partial(_fetch, client, f"/models/{model['ref']}/onnx")
    exported = fetch().content
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(exported, options)
    rows = X.sample(ONNX_ROWS, replace=True, random_state=0)
    feed = {
        each.name: rows[each.name].astype("string").fillna("").to_numpy(object)
        if each.type == "tensor(string)"
        else rows[each.name].to_numpy(float)
        for each in session.get_inputs()
    }
    one_row = best_time(partial(session.run, None, {name: values[:1] for name, values in feed.items()}), 20)
    batch = best_time(partial(session.run, None, feed), repeats=2)
    yield Figure(
        f"ONNX export; then 1 and {ONNX_ROWS:,} rows in ONNX Runtime "
        f"({model['algorithm'].replace('_', ' ')}, {model['n_nodes']:,} nodes)",
        f"{_ms(best_time(fetch, repeats=2))}, {len(exported) / 1e6:.3g} MB; {_ms(one_row)}, {_ms(batch)}",
    )


def _console(url: str, model: dict[str, Any]) -> Iterator[Figure]:
    base = f"#/models/{model['ref']}"
    pages = {
        "profile": f"#/datasets/{model['dataset_id']}",
        "model, first visit": base,
        "structure": f"{base}/structure",
        "versions": f"{base}/versions",
        "model again": f"{base}/overview",
    }
    times = []
    with chromium() as browser, console(browser, url) as page:
        settle(page)
        for title, address in pages.items():
            start = time.perf_counter()
            visit(page, address)
            times.append(f"{title} {_ms(time.perf_counter() - start)}")
    yield Figure(f"Console pages, with every chart drawn ({model['name']})", "; ".join(times))
