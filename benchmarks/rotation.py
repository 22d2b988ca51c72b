"""The rotation forest beside its paper and aeon."""

import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import ensembles
from benchmarks import forests
from benchmarks.harness import DATA, THREADS, Figure, honesty, load_table, score
from tests.environments import python_with

REPEATS = 5
TREES = 50
# The paper and aeon grow each tree on every row, and the paper's C4.5 keeps two rows in a leaf.
EVERY_ROW: dict[str, Any] = {"max_samples": None}
PAPER = EVERY_ROW | {"n_estimators": 10, "group_size": 3, "min_samples_leaf": 2}


def mean_accuracy(
    learner: ensembles.Learner, tables: Iterable[str], n_folds: int, *, same_folds: bool
) -> float:
    """Over tables and repeats. Each repeat has other seeds and, unless `same_folds`, other folds."""
    accuracies = []
    for name in tables:
        X, y, task = load_table(name)
        for repeat in range(REPEATS):
            folds, n_right = KFold(n_folds, shuffle=True, random_state=0 if same_folds else repeat), 0
            for fold, (train, test) in enumerate(folds.split(X)):
                model = learner.train(X.iloc[train], y.iloc[train], task=task, seed=repeat * n_folds + fold)
                n_right += np.count_nonzero(model.predict(X.iloc[test]) == y.iloc[test].to_numpy())
            accuracies.append(100 * n_right / len(y))
    return float(np.mean(accuracies))


def beside_aeon(name: str) -> Iterator[Figure]:
    X, X_test, y, y_test, task, _ = forests.problem(name)
    X, y = X[:20_000], y[:20_000]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(table := Path(folder) / "table.npz", X=X, X_test=X_test, y=y, y_test=y_test)
        command = [
            python_with("aeon>=1.6"),
            "-I",
            Path(__file__).with_name("aeon_rotation.py"),
            table,
            str(TREES),
            str(THREADS),
        ]
        their_seconds, theirs = map(float, subprocess.check_output(command).split())
    for rows, params in (("every row", EVERY_ROW), ("the default 80% of rows", {})):
        started = time.perf_counter()
        learner = ensembles.RotationForest(n_estimators=TREES, **params)
        model = learner.train(X, y, task=task, seed=0, threads=THREADS)
        seconds, ours = time.perf_counter() - started, score(model.predict(X_test), y_test, task)
        yield Figure(
            f"{name}, {TREES} trees on {rows}: seconds (accuracy)",
            f"{seconds:.3g} ({ours:.4f})",
            f"aeon {their_seconds:.3g} ({theirs:.4f})",
            their_seconds / seconds,
            "10 or more, at most 0.003 below" if params else "",
            their_seconds >= 10 * seconds and ours >= theirs - 0.003 if params else None,
        )


def wide_tables() -> Iterator[Figure]:
    """The default beside the paper's search of every component at every node."""
    for name, n_trees in (("prostate", 100), ("mnist", 10)):
        problem, results = forests.problem(name), []
        for max_features in ("auto", "all"):
            started = time.perf_counter()
            learner = ensembles.RotationForest(n_estimators=n_trees, max_features=max_features)
            model = learner.train(problem.X, problem.y, task=problem.task, seed=0, threads=THREADS)
            seconds = time.perf_counter() - started
            results.append((seconds, score(model.predict(problem.X_test), problem.y_test, problem.task)))
        (seconds, ours), (whole_seconds, whole) = results
        yield Figure(
            f"{name}, {problem.X.shape[1]:,} columns, {n_trees} trees: seconds (accuracy)",
            f"{seconds:.3g} ({ours:.4f})",
            f"max_features all {whole_seconds:.3g} ({whole:.4f})",
            whole_seconds / seconds,
        )


def run() -> Iterator[Figure]:
    ensembles.warm_up()
    paper = pd.read_csv(DATA / "rodriguez2006.csv")
    ours = mean_accuracy(ensembles.RotationForest(**PAPER), paper.table, 10, same_folds=False)
    forest = mean_accuracy(ensembles.RandomForest(n_estimators=10), paper.table, 10, same_folds=False)
    yield Figure(
        f"Mean accuracy on the paper's {len(paper)} tables, its settings, {REPEATS} x 10 folds, %",
        f"{ours:.2f}",
        f"paper {paper.rotation_forest.mean():.2f}, our random forest {forest:.2f}",
        target="86.0 or more, and above the forest",
        met=ours >= 86 and ours > forest,
    )
    ours = mean_accuracy(ensembles.RotationForest(n_estimators=10), paper.table, 10, same_folds=False)
    yield Figure("The same with our defaults and 10 trees, %", f"{ours:.2f}")
    peers = pd.read_csv(DATA / "peers_small_sets.csv")
    ours = mean_accuracy(ensembles.RotationForest(n_estimators=TREES), peers.table, 5, same_folds=True)
    theirs = peers.aeon_rotation_50.mean()
    measure = f"Mean accuracy on {len(peers)} small tables, {TREES} trees, {REPEATS} seeds, %"
    yield Figure(
        measure, f"{ours:.2f}", f"aeon {theirs:.2f} (recorded)", None, "at least aeon's", ours >= theirs
    )
    for name in ("letter", "pendigits", "road_surface"):
        yield from beside_aeon(name)
    yield from wide_tables()
    yield from honesty(ensembles.RotationForest())
