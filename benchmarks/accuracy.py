"""Accuracy with defaults beside scikit-learn's and Breiman's, and the honesty of the reported error."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

import ensembles
from benchmarks.harness import (
    DATA,
    THREADS,
    Figure,
    as_numbers,
    load_table,
    reported_and_held_out,
    score,
    split,
)
from benchmarks.training import CORE

BREIMAN_REPEATS = 50


def scikit_learn_forest(name: str) -> tuple[Any, Any, Any, Any]:
    X, y, task = load_table(name)
    X_train, X_test, y_train, y_test = split(as_numbers(X, keep_blanks=True), y)
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    return kind(n_jobs=THREADS, random_state=0).fit(X_train, y_train), X_test, y_test, task


def breiman_error(name: str) -> float:
    """His protocol: of 1 and int(log2 p + 1) features a split, the better out of bag, on a random tenth."""
    X, y, task = load_table(name)
    data, rng, errors = ensembles.TrainingData.prepare(X, y, task=task), np.random.default_rng(0), []
    for seed in range(1 if name == "letter" else BREIMAN_REPEATS):
        rows = np.arange(len(y)) if name == "letter" else rng.permutation(len(y))
        train, test = np.split(rows, [15_000 if name == "letter" else round(0.9 * len(y))])
        learners = [ensembles.RandomForest(max_features=count) for count in (1, X.shape[1].bit_length())]
        part = data.take(train)
        models = [ensembles.evaluate(learner, learner.grow(part, seed=seed), part) for learner in learners]
        best = min(models, key=lambda model: model.report["metrics"]["error"])
        errors.append(1 - score(best.predict(X.iloc[test]), y.iloc[test], task))
    return 100 * float(np.mean(errors))


def run() -> Iterator[Figure]:
    leads = []
    for name in CORE:
        reported, held_out = reported_and_held_out(ensembles.RandomForest(), name)
        peer, X_test, y_test, task = scikit_learn_forest(name)
        theirs = score(peer.predict(X_test), y_test, task)
        leads.append(held_out - theirs)
        yield Figure(
            f"{name}, defaults: held-out (out-of-bag) score",
            f"{held_out:.4f} ({reported:.4f})",
            f"scikit-learn {theirs:.4f}",
            target="at most 0.005 below; out-of-bag within 0.01",
            met=leads[-1] >= -0.005 and abs(reported - held_out) <= 0.01,
        )
    mean_lead = float(np.mean(leads))
    yield Figure("Mean lead on those", f"{mean_lead:+.4f}", "scikit-learn", None, "0 or more", mean_lead >= 0)

    X_train, X_test, y_train, y_test = split(*load_table("amazon_access")[:2])
    model = ensembles.RandomForest().train(X_train, y_train, task="classification", seed=0)
    auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    peer, X_test, y_test, _ = scikit_learn_forest("amazon_access")
    theirs = roc_auc_score(y_test, peer.predict_proba(X_test)[:, 1])
    yield Figure(
        "amazon_access, AUC", f"{auc:.3f}", f"scikit-learn {theirs:.3f}", None, "0.84 or more", auc >= 0.84
    )

    paper = pd.read_csv(DATA / "breiman2001.csv")
    error, published = np.mean([breiman_error(name) for name in paper.table]), paper.forest_ri_error.mean()
    measure = f"Mean error on Breiman's {len(paper)} tables, %"
    yield Figure(
        measure, f"{error:.2f}", f"paper {published:.2f}", None, "within 1", abs(error - published) <= 1
    )
