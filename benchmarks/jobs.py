"""A whole default job over HTTP, from POST to a stored, evaluated model, beside scikit-learn's bare `fit`."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import ensembles
from benchmarks.harness import THREADS, Figure, as_numbers, best_time, geometric_mean, load_table
from ensembles.learners.parameters import features_a_split
from tests.servers import Server, train, upload

TABLES = (
    "letter",
    "california_housing",
    "amazon_access",
    "adult",
    "diamonds",
    "road_surface",
    "covertype",
    "flights",
    "kddcup99",
    "mnist",
)


def run() -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, threads=THREADS) as server,
        server.client() as client,
    ):
        X, y, _ = load_table("iris")
        job = partial(train, client, upload(client, pd.concat([X, y], axis=1))["id"], y.name)
        first, *later = (best_time(job, 1) for _ in range(21))
        yield Figure(
            "Job on iris, first after a start", f"{first:.3f} s", target="under 0.5 s", met=first < 0.5
        )
        usual = statistics.median(later)
        yield Figure("Job on iris, median of 20", f"{usual:.3f} s", target="under 0.5 s", met=usual < 0.5)

        ratios = []
        for name in TABLES:
            X, y, task = load_table(name)
            table = pd.concat([X, y], axis=1).sample(frac=1, random_state=0)
            job = partial(train, client, upload(client, table)["id"], y.name, task=task, features=list(X))
            forest = like_our_default(task, len(table), X.shape[1])
            fit = partial(forest.fit, as_numbers(table[list(X)]), table[y.name])
            repeats = 1 if len(table) > 60_000 else 2
            ours, theirs = best_time(job, repeats), best_time(fit, repeats)
            ratios.append(theirs / ours)
            measure = f"Default job on {name}, {len(table):,} rows"
            yield Figure(measure, f"{ours:.2f} s", f"scikit-learn's fit {theirs:.2f} s", ratios[-1])
    mean = geometric_mean(ratios)
    yield Figure("Default job, geometric mean", "", "scikit-learn's fit", mean, "3x", mean >= 3)


def like_our_default(task: Any, n_rows: int, n_features: int) -> Any:
    ours, is_regression = ensembles.RandomForest(), task == "regression"
    return (RandomForestRegressor if is_regression else RandomForestClassifier)(
        n_estimators=ours.n_estimators,
        max_features=features_a_split(ours.max_features, n_features, is_regression=is_regression),
        min_samples_leaf=ours.leaf_size(n_rows, task),
        n_jobs=THREADS,
    )
