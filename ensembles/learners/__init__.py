"""The four algorithms, and the one loop that grows their members."""

from ensembles.learners.decision_jungle import DecisionJungle
from ensembles.learners.decision_tree import DecisionTree
from ensembles.learners.learner import Learner
from ensembles.learners.random_forest import RandomForest
from ensembles.learners.rotation_forest import RotationForest

LEARNERS: dict[str, type[Learner]] = {
    learner.algorithm: learner for learner in (DecisionTree, RandomForest, RotationForest, DecisionJungle)
}

__all__ = ["LEARNERS", "DecisionJungle", "DecisionTree", "Learner", "RandomForest", "RotationForest"]
