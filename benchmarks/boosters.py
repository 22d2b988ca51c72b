"""Our booster, LightGBM and XGBoost doing the same work: five folds, each stopped early, on two threads.

All three have a rate of 0.1, trees of 31 leaves, 60% of the columns for each tree, an L2 penalty of 1, and
stop after 24 rounds without a gain. Categories are native, and all else is each library's default. The time
runs from the DataFrame to the five models, and the loss on held-out rows is that of the mean of their
margins.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.model_selection import KFold

import ensembles
from benchmarks.harness import THREADS, Figure, geometric_mean
from benchmarks.quality import LEAST_PROBABILITY, Table
from ensembles.model.aggregation import by_class, from_log_odds

RATE, LEAVES, COLUMNS, PATIENCE, MAX_ROUNDS = 0.1, 31, 0.6, 24, 1000

# From held-out rows to their margins.
Margins = Callable[[pd.DataFrame], Any]


def lightgbm_params(n_classes: int) -> dict[str, Any]:
    objective = {0: "regression", 2: "binary"}.get(n_classes, "multiclass")
    return {
        "objective": objective,
        "num_class": n_classes if n_classes > 2 else 1,
        "learning_rate": RATE,
        "num_leaves": LEAVES,
        "feature_fraction": COLUMNS,
        "lambda_l2": 1,
        "num_threads": THREADS,
        "verbose": -1,
    }


def xgboost_params(n_classes: int) -> dict[str, Any]:
    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(n_classes, "multi:softprob")
    return {
        "objective": objective,
        "num_class": n_classes if n_classes > 2 else 0,
        "eta": RATE,
        "max_leaves": LEAVES,
        "max_depth": 0,
        "grow_policy": "lossguide",
        "colsample_bytree": COLUMNS,
        "nthread": THREADS,
    }


def our_learner(**params: Any) -> ensembles.GradientBoosting:
    return ensembles.GradientBoosting(
        learning_rate=RATE, max_leaf_nodes=LEAVES, max_features=COLUMNS, **params
    )


def train_ours(X: pd.DataFrame, y: Any, n_classes: int) -> Margins:
    learner = our_learner(max_iter=MAX_ROUNDS, n_iter_no_change=PATIENCE)
    model = learner.train(X, y, task="classification" if n_classes else "regression", seed=0, threads=THREADS)
    return lambda rows: model.means(model.schema.encode(rows).matrix)[0] + model.aggregation.parts[0].base


def train_lightgbm(X: pd.DataFrame, y: Any, n_classes: int) -> Margins:
    params = lightgbm_params(n_classes)
    whole = lightgbm.Dataset(X, y, params=params).construct()
    models = [
        lightgbm.train(
            params,
            whole.subset(seen),
            MAX_ROUNDS,
            valid_sets=[whole.subset(held)],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )
        for seen, held in KFold(5, shuffle=True, random_state=0).split(X)
    ]
    return lambda rows: np.mean([model.predict(rows, raw_score=True) for model in models], axis=0)


def train_xgboost(X: pd.DataFrame, y: Any, n_classes: int) -> Margins:
    whole = xgboost.DMatrix(X, y, enable_categorical=True, nthread=THREADS)
    models = [
        xgboost.train(
            xgboost_params(n_classes),
            whole.slice(seen),
            MAX_ROUNDS,
            evals=[(whole.slice(held), "held_out")],
            callbacks=[xgboost.callback.EarlyStopping(rounds=PATIENCE, save_best=True)],
            verbose_eval=False,
        )
        for seen, held in KFold(5, shuffle=True, random_state=0).split(X)
    ]
    return lambda rows: np.mean(
        [model.inplace_predict(rows, predict_type="margin") for model in models], axis=0
    )


def as_peers_take_it(table: Table) -> tuple[pd.DataFrame, Any, int]:
    """The training rows and then the held-out ones, with plain names; the targets; the number of classes."""
    X = pd.concat([table.training, table.held_out])
    y = X.pop(table.target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    X.columns = [f"x{index}" for index in range(X.shape[1])]
    if table.task == "regression":
        return X, y.to_numpy(float), 0
    return X, pd.factorize(y, sort=True)[0], y.nunique()


def loss_of(margins: Any, y: Any, n_classes: int) -> float:
    margins = np.asarray(margins, np.float64).reshape(len(y), -1)
    if not n_classes:
        return float(np.sqrt(np.mean((margins[:, 0] - y) ** 2)))
    return float(
        -np.log(by_class(from_log_odds(margins))[np.arange(len(y)), y].clip(LEAST_PROBABILITY)).mean()
    )


def compare(tables: Iterator[tuple[str, Table]]) -> Iterator[Figure]:
    ensembles.warm_up()
    leads, loss_ratios = [], []
    for name, table in tables:
        (X, y, n_classes), cut = as_peers_take_it(table), len(table.training)
        seconds, losses = [], []
        for train in (train_ours, train_lightgbm, train_xgboost):
            started = time.perf_counter()
            margins = train(X[:cut], y[:cut], n_classes)
            seconds.append(time.perf_counter() - started)
            losses.append(loss_of(margins(X[cut:]), y[cut:], n_classes))
        faster = 1 if seconds[1] < seconds[2] else 2
        leads.append(seconds[faster] / seconds[0])
        loss_ratios.append(losses[0] / losses[faster])
        ours, light, extreme = (
            f"{taken:.2f} s, loss {loss:.5g}" for taken, loss in zip(seconds, losses, strict=True)
        )
        peers = f"LightGBM {light}; XGBoost {extreme}"
        yield Figure(f"Boosting {name}", ours, peers, leads[-1], "1 or more", leads[-1] >= 1)
    lead, ratio = geometric_mean(leads), geometric_mean(loss_ratios)
    yield Figure("Speed, geometric mean", "", "the faster peer on each", lead, "2.5 or more", lead >= 2.5)
    yield Figure("Loss, geometric mean", "", "that peer's", ratio, "1 or less", ratio <= 1)
