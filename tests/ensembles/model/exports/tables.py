"""A small table with every kind of column, and the learners to try on it."""

import numpy as np
import pandas as pd

import ensembles

LEARNERS = [
    ensembles.DecisionTree(),
    ensembles.RandomForest(n_estimators=12),
    ensembles.RotationForest(n_estimators=6),
    ensembles.DecisionJungle(n_estimators=3, max_width=6, max_depth=12),
    ensembles.GradientBoosting(n_bags=2, max_iter=16, max_leaf_nodes=12),
]


def mixed_table(n_rows=400, seed=0):
    """Features, and a target of each kind. Blanks carry signal, in both directions."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "width (cm)": rng.normal(size=n_rows),
            "height": rng.normal(size=n_rows) * 1e6,
            "colour": rng.choice(["red", "green", "blue", "grün"], n_rows),
            "shop": rng.integers(40, size=n_rows).astype(str),
            "day": pd.to_datetime(rng.integers(-(2 * 10**9), 4 * 10**9, n_rows), unit="s"),
        }
    )
    X = X.mask(rng.random(X.shape) < 0.12)
    amount = (
        X["width (cm)"].fillna(3)
        + X["height"].fillna(-3e6) / 1e6
        + X["colour"].map({"red": 1, "blue": -1}).fillna(0)
        + X["day"].dt.month.fillna(0) / 4
        + rng.normal(size=n_rows)
    )
    targets = {
        "regression": amount,
        "two classes": amount > amount.median(),
        "many classes": pd.qcut(amount, 4, labels=["a", "b", "c", "d"]).astype(str),
    }
    return X, targets
