"""The loss of a default job's model on twelve tables, relative to the best of the boosting libraries.

Each table is shuffled and cut to at most 50,000 rows, and a job trains on the first 80%. The loss on the rest
is the log loss, with probabilities clipped at 1e-6, or the RMSE. It is divided by the least that LightGBM,
XGBoost or CatBoost reached on the same split, and the relative loss is the geometric mean over the tables.
"""

import tempfile
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import httpx
import numpy as np
import pandas as pd

import ensembles
from benchmarks.harness import DATA, THREADS, Figure, geometric_mean, load_table
from tests.servers import Server, train, upload

MAX_ROWS = 50_000
LEAST_PROBABILITY = 1e-6
# The tables that are files: each one's name, how pandas reads it, the columns to drop, and its target.
FILES: dict[str, tuple[str, dict[str, Any], list[str], str]] = {
    "telco": ("Telco-Customer-Churn.csv", {"na_values": [" "]}, ["customerID"], "Churn"),
    "bank": ("bank-additional.csv", {"sep": ";"}, [], "y"),
    "credit_default": ("credit_default_two_headers.csv", {"header": 1}, ["ID"], "default payment next month"),
    "seoul_bike": ("SeoulBikeData.csv", {"encoding": "cp1252"}, ["Date"], "Rented Bike Count"),
}


class Table(NamedTuple):
    training: pd.DataFrame
    held_out: pd.DataFrame
    target: str
    task: str


class Result(NamedTuple):
    """How one job did. `base_loss` is that of answering with the training rows' shares or mean."""

    name: str
    loss: float
    relative_loss: float
    base_loss: float
    metrics: dict[str, Any]
    seconds: float


def best_losses() -> pd.Series:
    return pd.read_csv(DATA / "peers_large_sets.csv", index_col="table")["best"]


def load_split(name: str) -> Table:
    if name in FILES:
        file, reading, dropped, target = FILES[name]
        table = pd.read_csv(DATA / "files" / file, **reading).drop(columns=dropped)
        task = "regression" if name == "seoul_bike" else "classification"
    else:
        X, y, task = load_table(name)
        table, target = pd.concat([X, y], axis=1), str(y.name)
    table = table.sample(frac=1, random_state=0)[:MAX_ROWS]
    n_training = len(table) * 4 // 5
    return Table(table[:n_training], table[n_training:], target, task)


def held_out_losses(model: ensembles.Model, table: Table) -> tuple[float, float]:
    """The model's loss, and that of no model."""
    X, y = table.held_out[list(model.schema.names)], model.target.encode(table.held_out[table.target])
    seen = model.target.encode(table.training[table.target])
    if model.classes is None:
        return _root_mean_square(model.predict(X) - y), _root_mean_square(seen.mean() - y)
    labels = y.astype(int)
    of_truth = model.predict_proba(X)[np.arange(len(y)), labels]
    shares = np.bincount(seen.astype(int)) / len(seen)
    return float(-np.log(of_truth.clip(LEAST_PROBABILITY)).mean()), float(-np.log(shares[labels]).mean())


def _root_mean_square(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def run_job(client: httpx.Client, name: str, algorithm: str) -> Result:
    table = load_split(name)
    dataset = upload(client, table.training)
    started = time.perf_counter()
    job = train(client, dataset["id"], table.target, task=table.task, algorithm=algorithm, seed=0)
    seconds = time.perf_counter() - started
    model = ensembles.load(client.get(f"/models/{job['model']}/file").content)
    loss, base_loss = held_out_losses(model, table)
    return Result(name, loss, loss / best_losses()[name], base_loss, model.report["metrics"], seconds)


def run_jobs(algorithm: str) -> Iterator[Result]:
    """A default job of this algorithm on each of the twelve tables."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, threads=THREADS) as server,
        server.client() as client,
    ):
        for name in best_losses().index:
            yield run_job(client, name, algorithm)


def run() -> Iterator[Figure]:
    ratios = []
    for result in run_jobs("random_forest"):
        ratios.append(result.relative_loss)
        measure, best = f"Default forest on {result.name}", f"best library {best_losses()[result.name]:.5g}"
        if (reported := result.metrics["log_loss"]) is None:
            ours = f"RMSE {result.loss:.5g} (reported {result.metrics['rmse']:.5g})"
            yield Figure(measure, ours, best, result.relative_loss)
        else:
            yield Figure(
                measure,
                f"log loss {result.loss:.4f} (reported {reported:.4f})",
                f"{best}; base rate {result.base_loss:.4f}",
                result.relative_loss,
                "below the base rate; reported within 15%",
                result.loss < result.base_loss and abs(reported / result.loss - 1) <= 0.15,
            )
    mean = geometric_mean(ratios)
    yield Figure(
        "Default forest, relative loss", f"{mean:.3f}", "best library 1", None, "1.03 or less", mean <= 1.03
    )
