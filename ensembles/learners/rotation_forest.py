"""The rotation forest (Rodríguez, Kuncheva and Alonso 2006)."""

import math
from collections.abc import Callable
from typing import Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from ensembles.errors import InputError
from ensembles.growing.features import FeatureMaker
from ensembles.growing.rotation import Rotator, choose_inputs
from ensembles.learners import parameters
from ensembles.learners.random_forest import RandomForest
from ensembles.schema import Task, TrainingData

DEFAULT_GROUP_SIZE = 4  # the paper has 3, which measured a quarter of a point worse
MAX_GROUP_SIZE = 128
FEWEST_FEATURES = 160  # that a split draws by default; 96 loses a fifth of a point on mnist


class RotationForest(RandomForest):
    """Trees that each see the table in their own rotation: the principal components of random groups."""

    algorithm = "rotation_forest"

    max_features: parameters.MaxFeatures = "auto"
    bootstrap: parameters.Bootstrap = False
    max_samples: parameters.MaxSamples = 0.8
    group_size: StrictInt | None = Field(
        default=None,
        ge=1,
        le=MAX_GROUP_SIZE,
        description="Inputs a group; 4 unless the number of groups is given.",
    )
    n_groups: parameters.Count | None = Field(
        default=None, title="Number of groups", description="The number of groups, in place of their size."
    )
    class_subsets: StrictBool = Field(
        default=True, description="Whether each group's components come from a random subset of the classes."
    )
    pca_sample_share: parameters.Share = Field(
        default=0.75,
        title="PCA sample share",
        description="The share of those rows drawn to find the components.",
    )

    @model_validator(mode="after")
    def _one_way_to_group(self) -> Self:
        if self.group_size is not None and self.n_groups is not None:
            raise ValueError("Give group_size or n_groups, not both.")
        return self

    def _class_criterion(self) -> str:
        return self.criterion or "entropy"

    def _features_a_split(self, n_features: int, task: Task) -> tuple[int, int]:
        # The paper searches every component at every node. Tapering takes about 0.4 of that time on
        # mnist's 784 columns, and is as accurate.
        if self.max_features == "auto":
            return min(FEWEST_FEATURES, n_features), n_features
        return super()._features_a_split(n_features, task)

    def _features(self, data: TrainingData) -> Callable[[], FeatureMaker]:
        levels, n_classes = data.schema.feature_levels, data.target.n_classes
        inputs, is_plain = choose_inputs(data.matrix, levels)
        n_inputs = inputs.terms.n_outputs
        n_groups = self.n_groups or max(int(n_inputs / (self.group_size or DEFAULT_GROUP_SIZE) + 0.5), 1)
        if self.n_groups is None:
            n_groups = max(n_groups, math.ceil(n_inputs / MAX_GROUP_SIZE))
        if n_groups >= n_inputs:
            return super()._features(data)  # groups of one have nothing to rotate
        if n_inputs > n_groups * MAX_GROUP_SIZE:
            message = (
                f"n_groups is {n_groups}, so a group would hold over {MAX_GROUP_SIZE} of {n_inputs} inputs."
            )
            raise InputError(message, field="n_groups")

        def make() -> FeatureMaker:
            rotator = Rotator(inputs, n_groups, n_classes if self.class_subsets else 0, self.pca_sample_share)
            return FeatureMaker(data, is_plain, jitter=True, rotator=rotator)

        return make
