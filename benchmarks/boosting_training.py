"""Training beside LightGBM and XGBoost on ordinary tables. `boosters.py` has the method."""

from collections.abc import Iterator

from benchmarks.boosters import compare
from benchmarks.harness import Figure
from benchmarks.quality import best_losses, load_split


def run() -> Iterator[Figure]:
    names = best_losses().index.drop(["covertype", "letter"])  # Many classes are in `boosting_scale`.
    return compare((name, load_split(name)) for name in names)
