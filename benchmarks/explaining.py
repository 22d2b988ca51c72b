"""TreeSHAP beside the shap package on the very same trees; explanations and partial dependence over HTTP."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shap

import ensembles
from benchmarks.harness import THREADS, Figure, as_numbers, best_time, load_table
from ensembles.model.member import Member
from tests.servers import Server, train, upload


def as_shap_tree(member: Member, n_members: int) -> dict[str, Any]:
    """Splits, then leaves, in one numbering."""
    splits, leaves = member.splits, member.leaves
    n_splits, no_child = len(splits.feature), np.full(len(leaves.weight), -1)
    children = np.where(splits.children < 0, n_splits + ~splits.children, splits.children)
    weight = np.r_[np.zeros(n_splits), leaves.weight]
    for split in reversed(range(n_splits)):
        weight[split] = weight[children[split]].sum()
    return {
        "children_left": np.r_[children[:, 0], no_child],
        "children_right": np.r_[children[:, 1], no_child],
        "children_default": np.r_[children[:, 0], no_child],
        "features": np.r_[splits.feature, no_child],
        "thresholds": np.r_[splits.threshold, no_child],
        "values": np.r_[np.zeros(n_splits), leaves.value / n_members][:, None],
        "node_sample_weight": weight,
    }


def against_shap(name: str) -> Iterator[Figure]:
    X, y, task = load_table(name)
    matrix = as_numbers(X).to_numpy()
    model = ensembles.RandomForest().train(matrix, y, task=task, seed=0)
    label = None if model.classes is None else model.classes[1]
    peer = shap.TreeExplainer(
        {"trees": [as_shap_tree(member, len(model.members)) for member in model.members]}
    )
    # The shap package has only one thread.
    for n_rows, threads in ((32, 1), (1, 1), (1, THREADS)):
        rows = matrix[:n_rows]
        explain = partial(ensembles.explain, model, rows, label=label, threads=threads)
        expected = peer.shap_values(rows[:1], check_additivity=False)
        np.testing.assert_allclose(explain().contributions[:1], expected, atol=1e-6 * np.abs(expected).max())
        ours = best_time(explain) / n_rows
        theirs = (
            best_time(partial(peer.shap_values, rows, check_additivity=False), 3 if n_rows == 1 else 1)
            / n_rows
        )
        yield Figure(
            f"TreeSHAP a row, {name}, {model.n_nodes:,} nodes, {n_rows} at a time, threads={threads}",
            f"{1000 * ours:.2f} ms",
            f"shap {1000 * theirs:.2f} ms",
            theirs / ours,
            "at least 3x",
            theirs / ours >= 3,
        )


def over_http(client: Any, name: str, algorithm: str) -> Figure:
    X, y, task = load_table(name)
    model = train(client, upload(client, X.assign(label=y))["id"], "label", task=task, algorithm=algorithm)[
        "model"
    ]
    column = client.get(f"/models/{model}/importances").json()["permutation"][0]["feature"]

    def milliseconds(method: str, route: str, **request: Any) -> str:
        call = partial(client.request, method, f"/models/{model}/{route}", **request)
        return f"{1000 * best_time(lambda: call().raise_for_status(), repeats=2):,.0f}"

    times = [milliseconds("POST", "explain", content=X[:n_rows].to_csv(index=False)) for n_rows in (1, 100)]
    times.append(milliseconds("GET", "partial-dependence", params={"column": column}))
    return Figure(
        f"Explain 1 row, 100 rows; partial dependence: {algorithm}, {name}", "{}, {}; {} ms".format(*times)
    )


def run() -> Iterator[Figure]:
    for name in ("california_housing", "adult"):
        yield from against_shap(name)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, threads=THREADS) as server,
        server.client() as client,
    ):
        for name in ("iris", "adult"):
            for algorithm in ("random_forest", "rotation_forest", "decision_jungle"):
                yield over_http(client, name, algorithm)
