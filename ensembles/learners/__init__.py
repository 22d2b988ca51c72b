"""The algorithms, and the one loop that grows their members."""

from typing import TYPE_CHECKING, Literal

from ensembles.learners.decision_jungle import DecisionJungle
from ensembles.learners.decision_tree import DecisionTree
from ensembles.learners.gradient_boosting import GradientBoosting
from ensembles.learners.learner import Learner
from ensembles.learners.random_forest import RandomForest
from ensembles.learners.rotation_forest import RotationForest

# The one list of algorithms. Searches, the service and its OpenAPI document all take their choices from it.
LEARNERS: dict[str, type[Learner]] = {
    learner.algorithm: learner
    for learner in (DecisionTree, RandomForest, RotationForest, DecisionJungle, GradientBoosting)
}

# To pydantic this is a choice among those names. A type checker cannot compute it, and sees any text.
if TYPE_CHECKING:
    Algorithm = str
else:
    Algorithm = Literal[tuple(LEARNERS)]

__all__ = [
    "LEARNERS",
    "Algorithm",
    "DecisionJungle",
    "DecisionTree",
    "GradientBoosting",
    "Learner",
    "RandomForest",
    "RotationForest",
]
