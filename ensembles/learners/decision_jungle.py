"""The decision jungle (Shotton et al. 2013)."""

from typing import Literal

from pydantic import Field, StrictInt

from ensembles.errors import InputError
from ensembles.growing.dag import DagGrower
from ensembles.learners import parameters
from ensembles.learners.budget import Shape, grow_within
from ensembles.learners.ensemble import Grower
from ensembles.learners.learner import Learner, draw_seed
from ensembles.learners.sampling import Sampling
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData
from ensembles.splitting.search import Rules, Searcher

_DEFAULT_WIDTH = 128
_WIDEST_CHOSEN = 2048  # wiring a level takes time in the square of its width


class DecisionJungle(Learner):
    """DAGs of bounded width, whose nodes share children: far fewer nodes than trees of the same depth."""

    algorithm = "decision_jungle"

    n_estimators: parameters.NEstimators = Field(default=8, title="Number of DAGs")
    max_depth: StrictInt = Field(default=32, ge=1, le=1024, description="The most splits on a path.")
    max_width: StrictInt = Field(
        default=_DEFAULT_WIDTH, ge=2, le=2**31 - 1, description="The most nodes on a level."
    )
    max_features: parameters.MaxFeatures = "auto"
    search: Literal["lsearch", "cluster"] = Field(
        default="lsearch",
        title="Wiring search",
        description="LSearch refits splits to the shared children; ClusterSearch only merges.",
    )
    max_passes: StrictInt = Field(
        default=3, ge=0, le=1000, description="The most passes of improvement on a level."
    )
    bootstrap: parameters.Bootstrap = False
    max_samples: parameters.MaxSamples = None
    max_model_bytes: StrictInt | None = Field(
        default=None,
        ge=1,
        description="The largest that the model file may be, with its report. The shape is then chosen to "
        "fill it, within the number of DAGs and the depth, and within the width if that was changed.",
    )

    @property
    def n_members(self) -> int:
        return self.n_estimators

    @property
    def can_shard(self) -> bool:
        return self.max_model_bytes is None and super().can_shard

    def grow(
        self,
        data: TrainingData,
        *,
        seed: int | None = None,
        threads: int | None = None,
        members: range | None = None,
        progress: Progress | None = None,
    ) -> Model:
        if self.max_model_bytes is None:
            return super().grow(data, seed=seed, threads=threads, members=members, progress=progress)
        if members is not None:
            raise InputError("A jungle with max_model_bytes cannot be grown in shards.", field="members")
        seed = draw_seed(seed)

        def grow_shape(shape: Shape, step: Progress) -> Model:
            shaped = self.model_copy(update=shape._asdict())
            return Learner.grow(shaped, data, seed=seed, threads=threads, progress=step)

        width = _WIDEST_CHOSEN if self.max_width == _DEFAULT_WIDTH else self.max_width
        most = Shape(self.n_estimators, width, self.max_depth)
        return grow_within(self.max_model_bytes, data, most, grow_shape, portion(progress))

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.bootstrap, self.max_samples)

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
