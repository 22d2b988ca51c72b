"""The decision tree (CART; Breiman, Friedman, Olshen and Stone 1984)."""

from ensembles.learners import parameters
from ensembles.learners.learner import Learner


class DecisionTree(Learner):
    """One tree on every row, with every cut of every feature tried."""

    algorithm = "decision_tree"
    is_exact = True

    criterion: parameters.Criterion = None

    def _named_criterion(self) -> str | None:
        return self.criterion
