"""Whether a default job's error and intervals hold in the period that follows its training rows.

Each table runs in time. At each of several dates a job trains on the rows before it, and predicts the next
period. The errors (RMSE, or the error rate for classes) and the intervals' coverage are means over those
cuts. Flights are given a date, and thinned to every fourth row. The speed is that of the last cut's job.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd

import ensembles
from benchmarks.harness import DATA, THREADS, Figure, as_numbers, best_time, geometric_mean, load_table
from benchmarks.jobs import like_our_default
from tests.servers import Server, train, upload

LEVEL = 0.9


class Timeline(NamedTuple):
    name: str
    table: pd.DataFrame  # with a column `date`
    target: str
    cuts: pd.DatetimeIndex  # each but the last is a cut, and the next ends its period


def timelines() -> Iterator[Timeline]:
    files = DATA / "files"
    weather = pd.read_csv(files / "seattle-weather.csv", parse_dates=["date"])
    quarters = pd.date_range("2014-01", "2016-01", freq="QS")
    yield Timeline("seattle-weather", weather, "temp_max", quarters)
    yield Timeline("seattle-weather", weather, "weather", quarters)

    bikes = pd.read_csv(files / "SeoulBikeData.csv", encoding="cp1252")
    bikes["date"] = pd.to_datetime(bikes.pop("Date"), dayfirst=True)
    yield Timeline(
        "SeoulBikeData", bikes, "Rented Bike Count", pd.date_range("2018-05", "2018-12", freq="MS")
    )

    air = pd.read_csv(files / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    air["date"] = pd.to_datetime(air.pop("Date") + air.pop("Time"), format="%d/%m/%Y%H.%M.%S")
    air = air.dropna(axis=1, how="all")
    for target in ("C6H6(GT)", "NO2(GT)"):
        months = pd.date_range("2004-09", "2005-04", freq="MS")
        yield Timeline("AirQualityUCI", air.dropna(subset=target), target, months)

    X, y, _ = load_table("flights")
    flights = pd.concat([X, y], axis=1)[::4]
    flights["date"] = pd.to_datetime({"year": 2013, "month": flights.pop("month"), "day": flights.pop("day")})
    yield Timeline("flights", flights, str(y.name), pd.date_range("2013-05", "2014-01", freq="2MS"))


def judge(model: ensembles.Model, future: pd.DataFrame, target: str) -> tuple[float, float, float]:
    """The error that the model reported, its real error, and the share of rows in its intervals."""
    metrics, X, y = model.report["metrics"], future[list(model.schema.names)], future[target].to_numpy()
    predicted = model.predict(X)
    if model.classes is not None:
        return metrics["error"], float(np.mean(predicted != y)), np.nan
    lower, upper = ensembles.interval_bounds(model, model.schema.encode(X).matrix, predicted, LEVEL)
    return metrics["rmse"], np.sqrt(np.mean((predicted - y) ** 2)), np.mean((lower <= y) & (y <= upper))


def run() -> Iterator[Figure]:
    ratios = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, threads=THREADS) as server,
        server.client() as client,
    ):
        for timeline in timelines():
            yield _honesty(client, timeline)
            yield (speed := _speed(client, timeline))
            ratios.append(speed.ratio or 0)
    mean = geometric_mean(ratios)
    yield Figure("Job with a timeline, geometric mean", "", "scikit-learn's fit", mean, "1.2x", mean >= 1.2)


def _honesty(client: httpx.Client, timeline: Timeline) -> Figure:
    name, table, target, cuts = timeline
    results = []
    for start, stop in pairwise(cuts):
        job = train(client, upload(client, table[table["date"] < start])["id"], target, seed=0)
        model = ensembles.load(client.get(f"/models/{job['model']}/file").content)
        results.append(judge(model, table[(table["date"] >= start) & (table["date"] < stop)], target))
    reported, real, covered = np.mean(results, axis=0)
    has_intervals = not np.isnan(covered)
    return Figure(
        f"{target} in {name}, over {len(results)} cuts",
        f"reports {reported:.3g}" + (f"; 90% intervals cover {covered:.0%}" if has_intervals else ""),
        f"next period {real:.3g}",
        reported / real,
        "within a third; cover 80% or more" if has_intervals else "within a third",
        abs(reported / real - 1) <= 1 / 3 and not covered < 0.8,
    )


def _speed(client: httpx.Client, timeline: Timeline) -> Figure:
    name, table, target, cuts = timeline
    past = table[table["date"] < cuts[-2]]
    X, y = as_numbers(past.drop(columns=target)), past[target]
    task = "regression" if pd.api.types.is_numeric_dtype(y) else "classification"
    ours = best_time(partial(train, client, upload(client, past)["id"], target), 2)
    theirs = best_time(partial(like_our_default(task, *X.shape).fit, X, y), 1 if len(X) > 20_000 else 2)
    measure = f"Default job on {target} in {name}, {len(X):,} rows"
    return Figure(measure, f"{ours:.2f} s", f"scikit-learn's fit {theirs:.2f} s", theirs / ours)
