"""One random forest, with the same settings, in each library."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ensembles
from benchmarks.harness import THREADS, as_numbers, best_time, load_table, score, split

TINY_TREES = "tiny_trees"


class Problem(NamedTuple):
    """A table as every library takes it: a matrix of numbers, and classes numbered from 0."""

    X: Any
    X_test: Any
    y: Any
    y_test: Any
    task: Any
    settings: dict[str, Any]


class Trained(NamedTuple):
    seconds: float
    score: float
    model: Any = None


def _table_of_tiny_trees() -> tuple[pd.DataFrame, pd.Series, str]:
    """58,000 rows of 9 integers, whose classes a few rules decide. Fixed costs then count the most."""
    spreads = [12, 70, 9, 30, 20, 200, 13, 20, 25]
    X = np.rint(np.random.default_rng(0).normal(size=(58_000, 9)) * spreads)
    rules = [X[:, 1] > 190, (X[:, 0] > 10) & (X[:, 8] > 12), X[:, 0] > 10, (X[:, 6] < -17) & (X[:, 1] > 0)]
    return pd.DataFrame(X).add_prefix("x"), pd.Series(np.select(rules, [1, 2, 3, 4])), "classification"


def problem(name: str, n_trees: int = 100, min_samples_leaf: int = 1) -> Problem:
    """Leaves of one row by default, since the libraries count a larger leaf's repeated rows differently."""
    X, y, task = _table_of_tiny_trees() if name == TINY_TREES else load_table(name)
    is_regression = task == "regression"
    y = y.astype(float) if is_regression else pd.Series(pd.factorize(y)[0])
    max_features = max(X.shape[1] // 3, 1) if is_regression else math.isqrt(X.shape[1])
    settings = {"n_estimators": n_trees, "max_features": max_features, "min_samples_leaf": min_samples_leaf}
    X_train, X_test, y_train, y_test = map(np.ascontiguousarray, split(as_numbers(X), y))
    return Problem(X_train, X_test, y_train, y_test, task, settings)


def _timed(train: Any, problem: Problem, repeats: int) -> Trained:
    models: dict[str, Any] = {}
    seconds = best_time(lambda: models.update(last=train()), repeats)
    return Trained(
        seconds, score(models["last"].predict(problem.X_test), problem.y_test, problem.task), models["last"]
    )


def treeserve(problem: Problem, repeats: int) -> Trained:
    learner = ensembles.RandomForest(**problem.settings)
    return _timed(
        lambda: learner.train(problem.X, problem.y, task=problem.task, seed=0, threads=THREADS),
        problem,
        repeats,
    )


def _estimator(module: Any, problem: Problem, repeats: int) -> Trained:
    kind = module.RandomForestRegressor if problem.task == "regression" else module.RandomForestClassifier
    return _timed(
        lambda: kind(**problem.settings, n_jobs=THREADS, random_state=0).fit(problem.X, problem.y),
        problem,
        repeats,
    )


def scikit_learn(problem: Problem, repeats: int) -> Trained:
    import sklearn.ensemble

    return _estimator(sklearn.ensemble, problem, repeats)


def onedal(problem: Problem, repeats: int) -> Trained:
    import sklearnex.ensemble

    return _estimator(sklearnex.ensemble, problem, repeats)


def yggdrasil(problem: Problem, repeats: int) -> Trained:
    import ydf

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task[problem.task.upper()],
        num_trees=problem.settings["n_estimators"],
        num_candidate_attributes=problem.settings["max_features"],
        min_examples=problem.settings["min_samples_leaf"],
        max_depth=-1,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=THREADS,
    )
    models: dict[str, Any] = {}
    seconds = best_time(lambda: models.update(last=learner.train({"x": problem.X, "y": problem.y})), repeats)
    model, rows = models["last"], {"x": problem.X_test}
    # Its fast engines refuse very large trees.
    if problem.task == "regression":
        return Trained(
            seconds, score(model.predict(rows, use_slow_engine=True), problem.y_test, problem.task)
        )
    predicted = model.predict_class(rows, use_slow_engine=True).astype(int)
    return Trained(seconds, score(predicted, problem.y_test, problem.task))


def ranger(problem: Problem, repeats: int) -> Trained:
    """Timed inside R, so that starting R and reading the table do not count."""
    prefix = Path(sys.prefix) / "environments" / "ranger"
    if not prefix.exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "r-ranger"], check=True
        )
    with tempfile.TemporaryDirectory() as folder:
        for name in ("X", "X_test", "y"):
            getattr(problem, name).astype(np.float64).tofile(Path(folder) / name)
        arguments = [problem.X.shape[1], problem.task, *problem.settings.values(), THREADS, repeats]
        command = [prefix / "bin" / "Rscript", Path(__file__).with_name("ranger.R"), *map(str, arguments)]
        path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, cwd=folder, check=True, env=os.environ | {"PATH": path})
        seconds, *predicted = np.fromfile(Path(folder) / "result")
    return Trained(seconds, score(predicted, problem.y_test, problem.task))
