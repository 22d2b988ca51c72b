"""A whole `auto` job, from the request to the stored model, beside CatBoost's default `fit`.

Both have two threads and the training rows of the twelve tables of `quality.py`. CatBoost takes the
categories natively.
"""

import time
from collections.abc import Iterator

import catboost

from benchmarks.harness import THREADS, Figure, geometric_mean
from benchmarks.quality import Table, load_split, run_jobs


def catboost_seconds(table: Table) -> float:
    X, y = table.training.drop(columns=table.target), table.training[table.target]
    categories = list(X.select_dtypes(exclude=["number", "bool"]))
    X = X.assign(**{name: X[name].astype("string").fillna("").astype(object) for name in categories})
    kind = catboost.CatBoostRegressor if table.task == "regression" else catboost.CatBoostClassifier
    learner, started = (
        kind(thread_count=THREADS, verbose=False, allow_writing_files=False),
        time.perf_counter(),
    )
    learner.fit(X, y.to_numpy(), cat_features=categories)
    return time.perf_counter() - started


def run() -> Iterator[Figure]:
    leads = []
    for result in list(run_jobs("auto")):
        seconds = catboost_seconds(load_split(result.name))
        leads.append(seconds / result.seconds)
        yield Figure(
            f"`auto` on {result.name}", f"{result.seconds:.1f} s", f"CatBoost {seconds:.1f} s", leads[-1]
        )
    lead = geometric_mean(leads)
    yield Figure("`auto`, geometric mean", "", "CatBoost's fit", lead, "2 or more", lead >= 2)
