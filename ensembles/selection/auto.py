"""The candidates behind `"algorithm": "auto"`.

They were picked, on public tables of many sizes, for winning on different ones. The squared error
ranks them, for classes too: on few rows it is far steadier than the error rate.
"""

from typing import Any

from ensembles.learners import LEARNERS
from ensembles.schema import Task
from ensembles.selection.trials import Metric, Plan

Candidate = tuple[str, dict[str, Any]]

# The same for every candidate, so that each has an equal say in an average.
N_MEMBERS = 80
MAX_AVERAGED = 3
MAX_SMALL_ROWS = 5_000
# Past either, a rotation forest takes many times as long as all the others together.
MAX_ROTATED_CELLS = 5_000_000
MAX_ROTATED_FEATURES = 500

GREEDY_FOREST: Candidate = ("random_forest", {"max_features": 0.6})
ROTATION: Candidate = ("rotation_forest", {})
# So few nodes cannot fit noise.
NARROW_JUNGLE: Candidate = ("decision_jungle", {"max_width": 8, "max_depth": 16, "bootstrap": True})

SMALL_TABLES: list[Candidate] = [
    GREEDY_FOREST,
    ("random_forest", {"max_features": 1}),
    ROTATION,
    ("rotation_forest", {"max_features": "sqrt"}),
    ("rotation_forest", {"max_features": "sqrt", "group_size": 16}),
    NARROW_JUNGLE,
]
LARGE_TABLES: list[Candidate] = [
    GREEDY_FOREST,
    ("random_forest", {"max_features": 0.3, "bootstrap": False}),
    ("random_forest", {"max_features": 0.5, "min_samples_leaf": 5}),
    ROTATION,
    NARROW_JUNGLE,
]
HUGE_TABLES: list[Candidate] = [
    ("random_forest", {}),
    ("random_forest", {"max_features": "sqrt", "bootstrap": False}),
    ("random_forest", {"max_features": 0.3, "min_samples_leaf": 5}),
]


def auto_plan(*, task: Task, n_rows: int, n_features: int, folds: int | None = None) -> Plan:
    if n_features > MAX_ROTATED_FEATURES or n_rows * n_features > MAX_ROTATED_CELLS:
        candidates = HUGE_TABLES
    else:
        candidates = SMALL_TABLES if n_rows <= MAX_SMALL_ROWS else LARGE_TABLES
    if folds is None and n_rows > MAX_SMALL_ROWS:
        folds = 3
    learners = [
        LEARNERS[name].model_validate({"n_estimators": N_MEMBERS, **params}) for name, params in candidates
    ]
    metric: Metric = "error" if task == "regression" else "brier_score"
    return Plan(learners, metric, folds, max_averaged=MAX_AVERAGED)
