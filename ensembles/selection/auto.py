"""The candidates behind `"algorithm": "auto"`."""

from ensembles.learners import Learner, RandomForest, RotationForest
from ensembles.schema import Task
from ensembles.selection.trials import Plan


def auto_plan(*, task: Task, n_rows: int, n_features: int, folds: int | None = None) -> Plan:
    learners: list[Learner] = [RandomForest(), RandomForest(min_samples_leaf=5), RotationForest()]
    return Plan(learners, "rmse" if task == "regression" else "brier_score", folds, n_averaged=2)
