"""The decision jungle (Shotton et al. 2013)."""

from typing import Literal

from pydantic import Field, StrictInt

from ensembles.growing.dag import DagGrower
from ensembles.learners import parameters
from ensembles.learners.ensemble import Grower
from ensembles.learners.learner import Learner
from ensembles.schema import TrainingData
from ensembles.splitting.search import Rules, Searcher


class DecisionJungle(Learner):
    """DAGs of bounded width, whose nodes share children: far fewer nodes than trees of the same depth."""

    algorithm = "decision_jungle"

    n_estimators: parameters.NEstimators = 8
    max_depth: StrictInt = Field(32, ge=1, le=1024, description="The most splits on a path.")
    max_width: StrictInt = Field(128, ge=2, le=2**31 - 1, description="The most nodes on a level.")
    max_features: parameters.MaxFeatures = "auto"
    search: Literal["lsearch", "cluster"] = Field(
        "lsearch", description="LSearch refits splits to the shared children; ClusterSearch only merges."
    )
    max_passes: StrictInt = Field(3, ge=0, le=1000, description="The most passes of improvement on a level.")
    bootstrap: parameters.Bootstrap = False
    max_samples: parameters.MaxSamples = None

    @property
    def n_members(self) -> int:
        return self.n_estimators

    def _sampling(self) -> tuple[bool, int | float | None]:
        return self.bootstrap, self.max_samples

    def _class_criterion(self) -> str:
        return "entropy"

    def _grower(self, data: TrainingData, searcher: Searcher, rules: Rules) -> Grower:
        return DagGrower(
            searcher,
            rules,
            data.n_rows,
            data.target.n_classes,
            width=self.max_width,
            max_passes=self.max_passes,
            resplit=self.search == "lsearch",
        )
