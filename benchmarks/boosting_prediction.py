"""Predicting a batch with boosted trees, beside LightGBM, XGBoost and ONNX Runtime.

Every model has about 500 trees of 31 leaves, and predicts 50,000 rows on two threads. Categories are integer
codes for all. Each library gets the type of array that it is fastest on, and ONNX Runtime runs LightGBM's
trees.
"""

from collections.abc import Iterator

import lightgbm
import numpy as np
import onnxmltools
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

import ensembles
from benchmarks.boosters import lightgbm_params, our_learner, xgboost_params
from benchmarks.harness import THREADS, Figure, as_numbers, best_time, geometric_mean, load_table
from benchmarks.prediction import onnx_predictor

TABLES = ("adult", "california_housing", "diamonds", "road_surface", "covertype", "pendigits")
N_TREES, N_BAGS, TRAINING_ROWS, BATCH_ROWS = 500, 5, 20_000, 50_000


def measure(name: str) -> Figure:
    table, target, task = load_table(name)
    order = np.random.default_rng(0).permutation(len(table))
    matrix = np.ascontiguousarray(as_numbers(table, keep_blanks=True).to_numpy()[order])
    n_classes = 0 if task == "regression" else target.nunique()
    y = (target.factorize()[0] if n_classes else target.to_numpy())[order][:TRAINING_ROWS]
    X, rows = matrix[:TRAINING_ROWS], np.resize(matrix, (BATCH_ROWS, matrix.shape[1]))
    narrow_rows, n_rounds = rows.astype(np.float32), N_TREES // N_BAGS // (n_classes if n_classes > 2 else 1)

    ours = our_learner(n_bags=N_BAGS, max_iter=n_rounds, n_iter_no_change=None).train(X, y, task=task, seed=0)
    light = lightgbm.train(lightgbm_params(n_classes), lightgbm.Dataset(X, y), N_BAGS * n_rounds)
    extreme = xgboost.train(xgboost_params(n_classes), xgboost.DMatrix(X, y), N_BAGS * n_rounds)
    inputs = [("X", FloatTensorType([None, X.shape[1]]))]
    exported = onnxmltools.convert_lightgbm(light, initial_types=inputs, zipmap=False)
    for output in exported.graph.output:
        output.type.tensor_type.ClearField("shape")  # The converter declares room for one row only.
    onnx = onnx_predictor(exported.SerializeToString(), THREADS)

    seconds = best_time(lambda: ours.predict(rows, threads=THREADS), 5)
    peers = {
        "LightGBM": best_time(lambda: light.predict(rows, num_threads=THREADS)),
        "XGBoost": best_time(lambda: extreme.inplace_predict(narrow_rows)),
        "ONNX Runtime": best_time(lambda: onnx(narrow_rows)),
    }
    listed = ", ".join(f"{peer} {taken * 1e3:.0f}" for peer, taken in peers.items())
    lead = min(peers.values()) / seconds
    return Figure(f"Boosted {name}, ms", f"{seconds * 1e3:.1f}", listed, lead)


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    figures = list(map(measure, TABLES))
    yield from figures
    lead = geometric_mean(figure.ratio or 0 for figure in figures)
    yield Figure("Geometric mean", "", "the fastest peer on each", lead, "2 or more", lead >= 2)
