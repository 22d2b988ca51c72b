"""The accuracy of `auto` on the small tables, on the folds that the peers' reference figures used."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import ensembles
from benchmarks.harness import DATA, THREADS, Figure, load_table, score


def held_out_and_reported(name: str) -> tuple[float, float]:
    X, y, task = load_table(name)
    accuracies = []
    for seen, held in KFold(5, shuffle=True, random_state=0).split(X):
        data = ensembles.TrainingData.prepare(X.iloc[seen], y.iloc[seen], task=task)
        plan = ensembles.auto_plan(task=task, n_rows=data.n_rows, n_features=data.matrix.shape[1])
        model = ensembles.search(plan, data, seed=0, threads=1)
        accuracies.append(
            (score(model.predict(X.iloc[held]), y.iloc[held], task), model.report["metrics"]["accuracy"])
        )
    return tuple(100 * np.mean(accuracies, axis=0))


def run() -> Iterator[Figure]:
    peers = pd.read_csv(DATA / "peers_small_sets.csv", index_col="table")
    # Processes, since much of the work on so few rows holds the GIL.
    with ProcessPoolExecutor(THREADS, get_context("spawn")) as pool:
        held_out, reported = np.mean(list(pool.map(held_out_and_reported, peers.index)), axis=0)
    sklearn, ydf, aeon = peers[["sklearn_forest", "ydf_forest", "aeon_rotation_50"]].mean()
    yield Figure(
        f"`auto`, mean accuracy on {len(peers)} small tables",
        f"{held_out:.2f}% (it reports {reported:.2f}%)",
        f"scikit-learn {sklearn:.1f}%, aeon {aeon:.1f}%, YDF {ydf:.1f}%",
        target="at least 86.4%",
        met=bool(held_out >= 86.4),
    )
