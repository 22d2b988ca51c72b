"""The random forest (Breiman 2001)."""

from ensembles.learners import parameters
from ensembles.learners.decision_tree import DecisionTree


class RandomForest(DecisionTree):
    """Trees on bootstrap samples, each split chosen among a few features drawn at random."""

    algorithm = "random_forest"
    votes_needed = 0  # a forest's own measure, reported with its coverage however few the trees

    n_estimators: parameters.NEstimators = 100
    max_features: parameters.MaxFeatures = "auto"
    bootstrap: parameters.Bootstrap = True
    max_samples: parameters.MaxSamples = None

    @property
    def n_members(self) -> int:
        return self.n_estimators

    def _sampling(self) -> tuple[bool, int | float | None]:
        return self.bootstrap, self.max_samples
