"""Tree ensembles in NumPy and Numba: a learner trains a model, and a model predicts."""

from ensembles.errors import InputError, ModelFileError
from ensembles.learners import LEARNERS, DecisionJungle, DecisionTree, Learner, RandomForest, RotationForest
from ensembles.model import Model, load, merge
from ensembles.schema import Schema, Target, TrainingData
from ensembles.warming import is_compiled, warm_up

__all__ = [
    "LEARNERS",
    "DecisionJungle",
    "DecisionTree",
    "InputError",
    "Learner",
    "Model",
    "ModelFileError",
    "RandomForest",
    "RotationForest",
    "Schema",
    "Target",
    "TrainingData",
    "is_compiled",
    "load",
    "merge",
    "warm_up",
]
