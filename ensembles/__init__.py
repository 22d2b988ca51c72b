"""Tree ensembles in NumPy and Numba: a learner trains a model, and a model predicts."""

from ensembles.errors import InputError, ModelFileError
from ensembles.evaluation.assessment import evaluate, evaluate_on, evaluate_rows
from ensembles.evaluation.fingerprints import find_trained_on, fingerprints
from ensembles.evaluation.intervals import interval_bounds
from ensembles.evaluation.options import Options
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.policy import can_estimate_out_of_bag
from ensembles.evaluation.report import Importances, Metrics
from ensembles.evaluation.thresholds import ThresholdRule
from ensembles.explaining.explanation import explain, explanation_method
from ensembles.explaining.partial_dependence import partial_dependence
from ensembles.learners import (
    LEARNERS,
    Algorithm,
    DecisionJungle,
    DecisionTree,
    GradientBoosting,
    Learner,
    RandomForest,
    RotationForest,
)
from ensembles.learners.learner import draw_seed
from ensembles.model import Model, load, merge
from ensembles.model.exports import MemberView, row_path, to_dot, to_onnx, to_rules, view_member
from ensembles.schema import Target, TrainingData
from ensembles.selection.auto import Auto, auto_plan
from ensembles.selection.leaderboard import Leaderboard
from ensembles.selection.leaf_size import choose_leaf_size
from ensembles.selection.search import conclude, search
from ensembles.selection.space import Search
from ensembles.selection.trials import Plan, Trial, run_trials, split_for_trials
from ensembles.warming import is_compiled, warm_up

__all__ = [
    "LEARNERS",
    "Algorithm",
    "Auto",
    "DecisionJungle",
    "DecisionTree",
    "GradientBoosting",
    "Importances",
    "InputError",
    "Leaderboard",
    "Learner",
    "MemberView",
    "Metrics",
    "Model",
    "ModelFileError",
    "Options",
    "Plan",
    "RandomForest",
    "RotationForest",
    "Search",
    "Target",
    "ThresholdRule",
    "TrainingData",
    "Trial",
    "auto_plan",
    "can_estimate_out_of_bag",
    "choose_leaf_size",
    "conclude",
    "draw_seed",
    "evaluate",
    "evaluate_on",
    "evaluate_rows",
    "explain",
    "explanation_method",
    "find_trained_on",
    "fingerprints",
    "interval_bounds",
    "is_compiled",
    "load",
    "loss_increases",
    "merge",
    "partial_dependence",
    "row_path",
    "run_trials",
    "search",
    "split_for_trials",
    "to_dot",
    "to_onnx",
    "to_rules",
    "view_member",
    "warm_up",
]
