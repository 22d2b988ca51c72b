"""Predicting in Python, a batch and one row, beside oneDAL and ONNX Runtime.

Each library trains its own forest of 100 trees, and ONNX Runtime runs scikit-learn's. The batch is the
held-out fifth of the table, timed as the best of seven runs. The last two tables give very small trees.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnxruntime
import skl2onnx

import ensembles
from benchmarks import forests
from benchmarks.harness import THREADS, Figure, best_time, geometric_mean

TABLES = (
    "letter",
    "adult",
    "california_housing",
    "diamonds",
    "covertype",
    "road_surface",
    "pendigits",
    "kddcup99",
    forests.TINY_TREES,
)
SINGLE_ROWS = 2000
REGRESSION_ROWS = 12_000  # a leaf for each, which takes minutes to convert to ONNX


def onnx_predictor(model: bytes, threads: int) -> Callable[[Any], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    return lambda rows: session.run(None, {"X": rows})


def microseconds_a_row(predict: Callable[[Any], Any], matrix: Any) -> float:
    rows = [row[None] for row in matrix[:SINGLE_ROWS]]
    return best_time(lambda: [predict(row) for row in rows]) / len(rows) * 1e6


def measure(name: str) -> tuple[Figure, Figure]:
    problem = forests.problem(name)
    if problem.task == "regression":
        problem = problem._replace(X=problem.X[:REGRESSION_ROWS], y=problem.y[:REGRESSION_ROWS])
    rows, narrow_rows = problem.X_test, problem.X_test.astype(np.float32)
    ours, onedal = forests.treeserve(problem, 1).model, forests.onedal(problem, 1).model
    options = None if problem.task == "regression" else {"zipmap": False}
    exported = skl2onnx.to_onnx(
        forests.scikit_learn(problem, 1).model, narrow_rows[:1], options=options
    ).SerializeToString()

    seconds = best_time(lambda: ours.predict(rows, threads=THREADS), 7)
    onedal_seconds = best_time(lambda: onedal.predict(rows), 7)
    one_row, onnx_row = (
        microseconds_a_row(ours.predict, rows),
        microseconds_a_row(onnx_predictor(exported, 1), narrow_rows),
    )
    onnx = onnx_predictor(exported, THREADS)
    onnx_seconds = best_time(lambda: onnx(narrow_rows), 7)
    lead = min(onedal_seconds, onnx_seconds) / seconds
    batch = Figure(
        f"{name}, {len(rows):,} rows, ms",
        f"{seconds * 1e3:.1f}",
        f"oneDAL {onedal_seconds * 1e3:.1f}, ONNX Runtime {onnx_seconds * 1e3:.1f}",
        lead,
        "2 or more",
        lead >= 2,
    )
    lead = onnx_row / one_row
    return batch, Figure(
        f"{name}, one row, µs", f"{one_row:.1f}", f"ONNX Runtime {onnx_row:.1f}", lead, "1 or more", lead >= 1
    )


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    batches, single_rows = zip(*map(measure, TABLES), strict=True)
    yield from batches
    lead = geometric_mean(figure.ratio or 0 for figure in batches)
    yield Figure("Batches, geometric mean", "", "the faster peer on each", lead, "3 or more", lead >= 3)
    yield from single_rows
