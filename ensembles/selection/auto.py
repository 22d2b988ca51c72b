"""The candidates behind `"algorithm": "auto"`, which `blending` trains and weighs.

They were picked, on public tables of many sizes, for being right where the others are wrong. Each leaves
enough rows out of its members' samples to be scored without a second fit.
"""

from pydantic import BaseModel, ConfigDict, Field

from ensembles.learners import GradientBoosting, Learner, RandomForest, RotationForest
from ensembles.schema import Task
from ensembles.selection.trials import Plan

MAX_SMALL_ROWS = 2_000
# Past either, a rotation forest takes many times as long as the others together.
MAX_ROTATED_CELLS = 5_000_000
MAX_ROTATED_FEATURES = 500
# Boosting grows a tree for every class in every round.
MAX_BOOSTED_CLASSES = 100

SMALL_TABLES: list[Learner] = [
    RotationForest(n_estimators=80, max_samples=0.7, min_samples_leaf=1),
    RotationForest(n_estimators=80, max_samples=0.7, min_samples_leaf=1, max_features="sqrt", group_size=16),
    RandomForest(min_samples_leaf=1, max_features=1),
]
LARGE_TABLES: list[Learner] = [RotationForest(n_estimators=50, max_samples=0.65, max_features=0.4)]


class Auto(BaseModel):
    """Trains boosting and a few forests, and blends them by their answers on held-out rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_seconds: float | None = Field(
        default=None, gt=0, description="About the longest to train for. What is ready by then is blended."
    )


def auto_plan(
    *,
    task: Task,
    n_rows: int,
    n_features: int,
    n_classes: int = 0,
    folds: int | None = None,
    max_seconds: float | None = None,
) -> Plan:
    """The candidates in the order that they are trained, which is that of their usual worth."""
    learners: list[Learner] = [GradientBoosting()] if n_classes <= MAX_BOOSTED_CLASSES else []
    learners.append(RandomForest())
    if n_features <= MAX_ROTATED_FEATURES and n_rows * n_features <= MAX_ROTATED_CELLS:
        learners += SMALL_TABLES if n_rows <= MAX_SMALL_ROWS else LARGE_TABLES
    return Plan(learners, "rmse" if task == "regression" else "log_loss", folds, max_seconds, blends=True)
