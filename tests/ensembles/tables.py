"""Generated tables, and a quick learner of each kind."""

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles import (
    DecisionJungle,
    DecisionTree,
    GradientBoosting,
    RandomForest,
    RotationForest,
    TrainingData,
)

LEARNERS = [
    DecisionTree(),
    RandomForest(n_estimators=30),
    RotationForest(n_estimators=10),
    DecisionJungle(),
    GradientBoosting(),
]
every_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.algorithm)


def evaluated(learner, X, y, *, folds=None, threads=None, seed=0, **columns):
    data = TrainingData.prepare(X, y, **columns)
    model = learner.grow(data, seed=seed, threads=threads)
    return ensembles.evaluate(learner, model, data, folds=folds, threads=threads)


def metrics_of(learner, X, y, **options):
    return ensembles.Metrics(**evaluated(learner, X, y, **options).report["metrics"])


def coin_flips(n_rows=1000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd")), random.integers(
        2, size=n_rows
    )


def mixed_table(kind, n_rows=400, seed=0):
    """Blanks, ties, a category and a date. `kind` is regression, binary or multiclass."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows),
            "count": random.integers(4, size=n_rows).astype(float),
            "colour": random.choice(["red", "green", "blue", "grey"], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=n_rows), unit="D"),
        }
    )
    signal = X["size"] * (1 + X["count"]) + 2 * (X["colour"] == "red") + 2 * (X["day"].dt.day_of_week > 4)
    signal += random.normal(size=n_rows)
    X.loc[random.random(n_rows) < 0.1, "count"] = np.nan
    if kind == "regression":
        return X, signal.to_numpy()
    return X, np.digitize(signal, [1] if kind == "binary" else [0, 2])
