"""What every benchmark shares: the tables, the held-out split, timing, and the row that it reports."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ensembles

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TREESERVE_DATA", ROOT.parent / "shared" / "data"))
THREADS = 2


class Figure(NamedTuple):
    measure: str
    ours: str
    peer: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None


def load_table(name: str) -> tuple[pd.DataFrame, pd.Series, Any]:
    manifest = json.loads((DATA / "tables" / "manifest.json").read_text())
    entry = next(entry for entry in manifest if entry["name"] == name)
    table = pd.read_parquet(DATA / "tables" / f"{name}.parquet")
    return table.drop(columns=entry["target"]), table[entry["target"]], entry["task"]


def split(
    X: pd.DataFrame, y: pd.Series, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series, pd.Series]:
    """Shuffled, with 20% held out."""
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) * 4 // 5])
    return X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]


def as_numbers(X: pd.DataFrame, *, keep_blanks: bool = False) -> pd.DataFrame:
    """The table as peers take it: categories as integer codes, and blanks filled with the median."""
    codes = {
        name: pd.factorize(X[name], sort=True)[0] for name in X.select_dtypes(exclude=["number", "bool"])
    }
    numbers = X.assign(**codes).astype(np.float64)
    return numbers if keep_blanks else numbers.fillna(numbers.median()).fillna(0)


def score(predicted: Any, truth: Any, task: str) -> float:
    """Accuracy, or R²."""
    predicted, truth = np.asarray(predicted), np.asarray(truth)
    if task == "classification":
        return float(np.mean(predicted == truth))
    return float(1 - np.mean((predicted - truth) ** 2) / truth.var())


def best_time(call: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def run_command(url: str, *arguments: object, folder: Path | None = None) -> None:
    """Run `treeserve` in a process of its own, against the server at this URL."""
    command = [sys.executable, "-m", "app.cli", *map(str, arguments)]
    subprocess.run(
        command, cwd=folder, env=os.environ | {"TREESERVE_URL": url}, capture_output=True, check=True
    )


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(np.mean(np.log(list(values))))


def peak_memory(pid: int, call: Callable[[], Any]) -> int:
    """The most resident bytes that a process held during the call, as Linux recorded it."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    call()
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def reported_and_held_out(learner: ensembles.Learner, name: str) -> tuple[float, float]:
    """The accuracy or R² that a model reports of itself, and what it scores on the held-out rows."""
    X, y, task = load_table(name)
    X_train, X_test, y_train, y_test = split(X, y)
    data = ensembles.TrainingData.prepare(X_train, y_train, task=task)
    model = ensembles.evaluate(learner, learner.grow(data, seed=0), data)
    reported = model.report["metrics"]["r2" if task == "regression" else "accuracy"]
    return reported, score(model.predict(X_test), y_test, task)


def honesty(learner: ensembles.Learner) -> Iterator[Figure]:
    for name in ("letter", "adult", "covertype"):
        reported, held_out = reported_and_held_out(learner, name)
        measure, is_close = f"{name}, defaults: reported accuracy", abs(reported - held_out) <= 0.02
        yield Figure(measure, f"{reported:.4f}", f"held out {held_out:.4f}", None, "within 0.02", is_close)
