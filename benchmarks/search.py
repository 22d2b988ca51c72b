"""A grid search beside scikit-learn's, and the error that a search reports for labels that are noise."""

import tempfile
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import ensembles
from benchmarks.harness import THREADS, Figure, as_numbers, best_time, load_table
from ensembles.folds import assign_folds
from tests.servers import Server, train, upload

LEAF_SIZES = [1, 2, 5, 10, 20]
# Trials that differ only in their number of trees share them, which the second grid never allows.
GRIDS = {
    "25 and 50 trees": {"n_estimators": [25, 50], "max_features": [2, 4], "min_samples_leaf": LEAF_SIZES},
    "50 trees": {"n_estimators": [50], "max_features": [1, 2, 3, 4], "min_samples_leaf": LEAF_SIZES},
}
FOLDS = 3


def against_grid_search(server: Server, name: str, grid: str, target: float | None) -> Figure:
    """Ours is a whole job over HTTP, which also evaluates the choice; both refit the winner."""
    X, y, task = load_table(name)
    with server.client() as client:
        dataset = upload(client, X.assign(label=y))["id"]
        fields = {"search": {"space": [{"params": GRIDS[grid]}]}, "folds": FOLDS, "seed": 0, "task": task}
        ours = best_time(lambda: train(client, dataset, "label", model=name, **fields), repeats=1)
        error = client.get(f"/models/{name}@latest/leaderboard").json()["trials"][0]["score"]

    folds = PredefinedSplit(assign_folds(ensembles.TrainingData.prepare(X, y, task=task), FOLDS, seed=0))
    # Threads over trees or processes over trials: the first also speeds the refit, and needs no start-up.
    peer = GridSearchCV(RandomForestClassifier(n_jobs=THREADS, random_state=0), GRIDS[grid], cv=folds)
    numbers, labels = as_numbers(X).to_numpy(np.float32), y.factorize()[0]
    theirs = best_time(lambda: peer.fit(numbers, labels), repeats=1)
    return Figure(
        f"Search, 20 forests of {grid} in {FOLDS} folds, {name}",
        f"{ours:.2f} s (best accuracy {1 - error:.4f})",
        f"GridSearchCV {theirs:.2f} s ({peer.best_score_:.4f})",
        theirs / ours,
        f"at least {target:g}x" if target else "",
        theirs / ours >= target if target else None,
    )


def on_coin_flips(n_tables: int = 10) -> Figure:
    params = {"n_estimators": 20, "max_features": [1, 2, 4, 8], "min_samples_leaf": {"low": 1, "high": 50}}
    search = ensembles.Search(space=[{"params": params}], max_trials=50)
    errors = []
    for seed in range(n_tables):
        random = np.random.default_rng(seed)
        data = ensembles.TrainingData.prepare(random.normal(size=(1000, 8)), random.integers(2, size=1000))
        report = ensembles.search(
            search.plan(task="classification", seed=seed), data, seed=seed, threads=THREADS
        ).report
        errors.append((report["metrics"]["error"], report["leaderboard"]["trials"][0]["score"]))
    reported, best = np.mean(errors, axis=0)
    return Figure(
        f"Error reported by a 50-trial search on coin flips, mean of {n_tables} tables",
        f"{reported:.3f}",
        f"the best trial's own score {best:.3f}",
        target="0.5 ± 0.02",
        met=bool(abs(reported - 0.5) <= 0.02),
    )


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, Server(folder, threads=THREADS) as server:
        yield against_grid_search(server, "iris", "50 trees", None)
        for grid in GRIDS:
            yield against_grid_search(server, "adult", grid, 5)
    yield on_coin_flips()
