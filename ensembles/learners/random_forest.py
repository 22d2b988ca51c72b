"""The random forest (Breiman 2001)."""

from ensembles.learners import parameters
from ensembles.learners.decision_tree import DecisionTree
from ensembles.learners.sampling import Sampling
from ensembles.schema import Task


class RandomForest(DecisionTree):
    """Trees on bootstrap samples, each split chosen among a few features drawn at random."""

    algorithm = "random_forest"
    is_exact = False

    n_estimators: parameters.NEstimators = 100
    max_features: parameters.MaxFeatures = "auto"
    bootstrap: parameters.Bootstrap = True
    max_samples: parameters.MaxSamples = None

    @property
    def n_members(self) -> int:
        return self.n_estimators

    def leaf_size(self, n_rows: int, task: Task) -> int:
        # On a large table, Breiman's five rows a leaf lose no accuracy and make a sixth of the nodes.
        return self.min_samples_leaf or (min(max(n_rows // 25_000, 1), 5) if task == "regression" else 1)

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.bootstrap, self.max_samples)
