"""Whether drift flags what changed and nothing else, how well it expects errors, and what counting costs.

A default job trains on 80% of a table, and the rows that are counted are drawn from the other 20%, with
replacement. A change is made to one column of 1,000 such rows at a time. Harder rows are drawn with chances
in proportion to the model's doubt about them.

The cost is the fall in requests a second between two servers on one database, one with TREESERVE_DRIFT_DAYS
set to 0. They take turns on one core while wrk runs on another, and each keeps its best round.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ensembles
from app.models.service import load_distribution, load_model
from app.models.traffic import MOST_ROWS_COUNTED
from app.predictions.results import predict
from app.settings import Settings
from app.storage import Storage
from benchmarks.harness import Figure, load_table, split
from benchmarks.serving import KEY, ON_SERVER_CORE, arrow_call, json_call, requests_a_second
from ensembles.drift import Counts, Drift, TrainingDistribution, measure_drift
from ensembles.schema import Findings
from tests.servers import Server, train, upload

TABLES = ("adult", "covertype", "california_housing", "diamonds")
MOST_TRAINING_ROWS = 100_000
SAMPLES_BY_SIZE = {50: 200, 1000: 30, 500_000: 1}
ROUNDS = 3


class Watched(NamedTuple):
    model: ensembles.Model
    distribution: TrainingDistribution
    X: pd.DataFrame
    y: pd.Series

    def drift(self, rows: pd.DataFrame, most_rows: int | None = None) -> Drift:
        findings, counts = Findings(), Counts(self.distribution)
        matrix = self.model.schema.encode(rows, findings).matrix
        result = predict(self.model, matrix)
        counts.add(matrix, result.answers, result.chosen, findings.unseen_rows, most_rows)
        return measure_drift(counts)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder) as server:
            tables = {name: train_on(name, server) for name in (*TABLES, "wdbc")}
        yield from false_alarms([tables[name] for name in TABLES])
        yield from changes_found([tables[name] for name in TABLES])
        for name in ("adult", "covertype"):
            yield from expected_errors(name, tables[name])
        yield from costs({name: tables[name].X for name in ("wdbc", "adult")}, Path(folder))


def train_on(name: str, server: Server) -> Watched:
    X, y, task = load_table(name)
    X_train, X_test, y_train, y_test = split(X, y)
    with server.client() as client:
        dataset = upload(client, pd.concat([X_train, y_train], axis=1).head(MOST_TRAINING_ROWS))
        train(client, dataset["id"], y.name, task=task, model=name, seed=0)
    storage = Storage(Settings(data_dir=server.data_dir))
    distribution = load_distribution(storage, name)
    assert distribution is not None
    return Watched(load_model(storage, name), distribution, X_test, y_test)


def false_alarms(tables: list[Watched]) -> Iterator[Figure]:
    for n_rows, n_samples in SAMPLES_BY_SIZE.items():
        reports = [
            table.drift(table.X.sample(n_rows, replace=True, random_state=seed))
            for table in tables
            for seed in range(n_samples)
        ]
        share = np.mean([column.drifted for report in reports for column in report.columns])
        answers = np.mean([report.predictions.drifted for report in reports])
        measure = f"Columns flagged on {n_rows:,} rows like the training rows"
        yield Figure(measure, f"{share:.2%}", f"answers: {answers:.2%}", None, "under 1%", bool(share < 0.01))


def changes_found(tables: list[Watched]) -> Iterator[Figure]:
    """Numbers are shifted and scaled if they are amounts, and not flags of 0 and 1."""
    changes: dict[str, Any] = {
        "a shift of half a standard deviation": lambda values: values + values.std() / 2,
        "a unit 100 times smaller": lambda values: values * 100,
        "blanks in a tenth of the rows": lambda values: values.mask(np.arange(len(values)) < 100),
        "a new level in a tenth of the rows": lambda values: values.mask(np.arange(len(values)) < 100, "new"),
    }
    for change, apply in changes.items():
        found = []
        for table in tables:
            rows = table.X.sample(1000, random_state=0)
            for column in table.model.schema.columns:
                is_level, values = column.type == "categorical", rows[column.name]
                is_amount = not is_level and table.X[column.name].nunique() > 2
                if "blanks" in change or (is_level if "level" in change else is_amount):
                    changed = apply(values.astype(object if is_level else np.float64))
                    report = table.drift(rows.assign(**{column.name: changed}))
                    found.append([each.name for each in report.columns if each.drifted] == [column.name])
        measure = f"Flagged on its column alone, at 1,000 rows: {change}"
        yield Figure(measure, f"{sum(found)} of {len(found)}", target="all", met=all(found))


def expected_errors(name: str, table: Watched) -> Iterator[Figure]:
    is_wrong = table.model.predict(table.X).astype(str) != table.y.to_numpy().astype(str)
    doubt = 1 - table.model.predict_proba(table.X).max(axis=1)
    for kind, weights in (("held-out rows", np.ones(len(doubt))), ("harder rows", doubt)):
        rows = np.random.default_rng(0).choice(len(doubt), 20_000, p=weights / weights.sum())
        expected, real = (
            table.drift(table.X.iloc[rows], MOST_ROWS_COUNTED).expected_error,
            is_wrong[rows].mean(),
        )
        assert expected is not None
        is_close = bool(abs(expected - real) <= 0.02)
        measure = f"expected_error, {name}, {kind}"
        yield Figure(measure, f"{expected:.1%}", f"real: {real:.1%}", None, "within 2 points", is_close)


def costs(tables: dict[str, pd.DataFrame], folder: Path) -> Iterator[Figure]:
    settings = {"workers": 0, "api_key": KEY, "prefix": ON_SERVER_CORE}
    with Server(folder, **settings) as counting, Server(folder, drift_days=0, **settings) as plain:
        for name, X in tables.items():
            batch = X.sample(1000, replace=True, random_state=0)
            one = json.loads(batch.head(1).to_json(orient="records"))
            urls = [f"{server.url}/models/{name}/predict" for server in (counting, plain)]
            for size, calls, limit in (
                ("one row", [json_call(url, rows=one) for url in urls], 0.10),
                ("1,000 rows in Arrow", [arrow_call(url, batch) for url in urls], 0.05),
            ):
                rounds = [[requests_a_second(call, folder) for call in calls] for _ in range(ROUNDS)]
                on, off = np.max(rounds, axis=0).tolist()
                cost, beside = off / on - 1, f"{on:,.0f}/s against {off:,.0f}/s"
                measure = f"Time that counting adds to /predict, {name}, {size}"
                yield Figure(measure, f"{cost:.1%}", beside, None, f"under {limit:.0%}", cost < limit)
