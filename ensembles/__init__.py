"""Tree ensembles in NumPy and Numba: a learner trains a model, and a model predicts."""

from ensembles.errors import InputError, ModelFileError
from ensembles.evaluation.intervals import interval_bounds
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.report import Importances, Metrics
from ensembles.evaluation.shards import Measured, measure_shard
from ensembles.explaining.explanation import explain, explanation_method
from ensembles.explaining.partial_dependence import partial_dependence
from ensembles.learners import (
    LEARNERS,
    Algorithm,
    DecisionJungle,
    DecisionTree,
    Learner,
    RandomForest,
    RotationForest,
)
from ensembles.learners.learner import draw_seed
from ensembles.model import Model, load, merge
from ensembles.model.exports import MemberView, row_path, to_dot, to_onnx, to_rules, view_member
from ensembles.schema import Schema, Target, TrainingData
from ensembles.selection.assessment import evaluate, evaluate_on
from ensembles.selection.auto import auto_plan
from ensembles.selection.policy import can_estimate_out_of_bag
from ensembles.selection.search import Leaderboard, conclude, search
from ensembles.selection.space import Search
from ensembles.selection.trials import Plan, Trial, run_trials
from ensembles.warming import is_compiled, warm_up

__all__ = [
    "LEARNERS",
    "Algorithm",
    "DecisionJungle",
    "DecisionTree",
    "Importances",
    "InputError",
    "Leaderboard",
    "Learner",
    "Measured",
    "MemberView",
    "Metrics",
    "Model",
    "ModelFileError",
    "Plan",
    "RandomForest",
    "RotationForest",
    "Schema",
    "Search",
    "Target",
    "TrainingData",
    "Trial",
    "auto_plan",
    "can_estimate_out_of_bag",
    "conclude",
    "draw_seed",
    "evaluate",
    "evaluate_on",
    "explain",
    "explanation_method",
    "interval_bounds",
    "is_compiled",
    "load",
    "loss_increases",
    "measure_shard",
    "merge",
    "partial_dependence",
    "row_path",
    "run_trials",
    "search",
    "to_dot",
    "to_onnx",
    "to_rules",
    "view_member",
    "warm_up",
]
