"""What every benchmark shares: the tables, the held-out split, timing, and the row that it reports."""

import json
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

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


def split(X: pd.DataFrame, y: pd.Series, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series, pd.Series]:
    """Shuffled, with 20% held out."""
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) * 4 // 5])
    return X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]


def as_numbers(X: pd.DataFrame, *, keep_blanks: bool = False) -> pd.DataFrame:
    """The table as peers take it: categories as integer codes, and blanks filled with the median."""
    codes = {name: pd.factorize(X[name], sort=True)[0] for name in X.select_dtypes(exclude=["number", "bool"])}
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


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(np.mean(np.log(list(values))))
