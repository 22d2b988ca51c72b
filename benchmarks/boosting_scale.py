"""Training beside LightGBM and XGBoost with many classes, many columns and a million rows.

The wide table is 10,000 of MNIST's images, to tell odd digits from even. The tall one is generated: 20 normal
columns, of which six decide between two classes, with noise. `boosters.py` has the method.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.boosters import compare
from benchmarks.harness import Figure, load_table
from benchmarks.quality import Table, load_split


def cut(X: pd.DataFrame, y: pd.Series, n_training: int) -> Table:
    table = X.assign(target=y)
    return Table(table[:n_training], table[n_training:], "target", "classification")


def tables() -> Iterator[tuple[str, Table]]:
    yield "letter, 26 classes", load_split("letter")
    images, digits, _ = load_table("mnist")
    yield "mnist, 784 columns", cut(images[:10_000], digits[:10_000].astype(int) % 2, 8_000)
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1_100_000, 20)))
    log_odds = X[0] + np.sin(2 * X[1]) + X[2].abs() - 1 + (X[3] > 0) * X[4] - X[5] / 2
    yield "a million rows", cut(X, log_odds > random.logistic(size=len(X)), 1_000_000)


def run() -> Iterator[Figure]:
    return compare(tables())
