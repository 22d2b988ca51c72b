"""Gradient boosting (Friedman 2001), bagged: several sequences, each stopped early on its own fold."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, StrictInt, model_validator

from ensembles.arrays import Indices, Ints
from ensembles.boosting import losses
from ensembles.boosting.bagging import SequenceInputs, grow_sequences, held_out_by_member
from ensembles.boosting.binning import bin_numbers
from ensembles.boosting.losses import Loss, scale_targets
from ensembles.boosting.sequence import BoostingRecipe, Ramp
from ensembles.errors import InputError
from ensembles.learners import parameters
from ensembles.learners.learner import NO_LIMIT, Grown, Learner
from ensembles.learners.sampling import Sampling
from ensembles.learners.weighting import default_decision, training_weights
from ensembles.model.aggregation import Part
from ensembles.model.bins import MAX_LEAVES
from ensembles.progress import Progress
from ensembles.schema import Task, TrainingData, quoted

# A noisy table stops early, and so sees only small trees and small steps, which suit it. A table that goes on
# improving gets larger ones. That takes the place of tuning.
DEFAULT_LEAVES = Ramp(4, 64, n_rounds=360)
DEFAULT_LEARNING_RATE = Ramp(0.06, 0.12, n_rounds=200)
DEFAULT_LEAF_SIZE = 5
NOISE = 0.6
_LEAST_L2 = 1e-9  # keeps a step finite where a hessian is 0


class GradientBoosting(Learner):
    """Small trees in sequence, each correcting those before it, until held-out rows stop improving."""

    algorithm = "gradient_boosting"

    min_samples_leaf: parameters.Count | None = Field(
        default=None, description="About the fewest drawn rows on each side of a split; null for 5."
    )
    max_features: parameters.MaxFeatures = Field(
        default="auto",
        description="Features drawn for each tree: a count, a share, sqrt, log2 or all. "
        "auto is 60%, or fewer on a wide table.",
    )
    n_bags: StrictInt = Field(
        default=5,
        ge=2,
        le=20,
        title="Number of sequences",
        description="The number of sequences, and of the folds that stop them.",
    )
    max_iter: StrictInt = Field(
        default=3000, ge=1, le=100_000, title="Max rounds", description="The most rounds in a sequence."
    )
    n_iter_no_change: parameters.Count | None = Field(
        default=48,
        title="Rounds without gain",
        description="Stop after this many rounds with no gain on the held-out fold; null for never.",
    )
    learning_rate: parameters.Share | None = Field(
        default=None, description="The share of each correction that is taken; null rises from 0.06 to 0.12."
    )
    max_leaf_nodes: StrictInt | None = Field(
        default=None, ge=2, le=MAX_LEAVES, description="The leaves of a tree; null rises from 4 to 64."
    )
    l2_regularization: float = Field(
        default=1.0, ge=0, le=1e12, description="Added to a leaf's hessian, which shrinks light leaves."
    )
    subsample: parameters.Share = Field(
        default=0.5, description="The most rows drawn for a tree, as a share. Large errors are likelier."
    )
    loss: Literal["squared_error", "absolute_error", "poisson", "quantile", "log_loss"] | None = Field(
        default=None, description="What is minimised; null for squared_error, or log_loss for classes."
    )
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        default=None,
        description="With loss quantile: the share of targets that should fall below the answer.",
    )
    monotone: dict[str, Literal[1, -1]] | None = Field(
        default=None, description="Columns with which the answer may only rise (1) or only fall (-1)."
    )
    monotone_class: StrictBool | StrictInt | float | str | None = Field(
        default=None,
        description="The class whose probability monotone is about; null for the positive class.",
    )

    @model_validator(mode="after")
    def _quantile_goes_with_its_loss(self) -> Self:
        if (self.loss == "quantile") != (self.quantile is not None):
            raise ValueError('Give loss "quantile" and a quantile together.')
        return self

    @property
    def n_members(self) -> int:
        return self.n_bags

    @property
    def sampling(self) -> Sampling:
        return Sampling(replace=False, amount=1 - 1 / self.n_bags)

    def leaf_size(self, n_rows: int, task: Task) -> int:
        return self.min_samples_leaf or min(DEFAULT_LEAF_SIZE, max(n_rows // 20, 1))

    def held_out(self, data: TrainingData, seed: int) -> Callable[[int], Indices]:
        is_held_out = held_out_by_member(data, self.n_bags, seed)
        return lambda member: np.flatnonzero(is_held_out[member]).astype(np.uint32)

    def check(
        self, *, task: Task, n_features: int | None = None, classes: Sequence[Any] | None = None
    ) -> None:
        super().check(task=task, n_features=n_features, classes=classes)
        if self.loss and (self.loss == "log_loss") == (task == "regression"):
            raise InputError(f"loss {self.loss!r} is not for {task}.", field="loss")

    def about(self, positive_class: Any) -> Self:
        if not self.monotone or self.monotone_class is not None:
            return self
        return self.model_copy(update={"monotone_class": positive_class})

    def settled_for(self, data: TrainingData) -> Self:
        classes, positive = data.target.classes, default_decision(data, None).positive
        return self if classes is None or positive is None else self.about(classes.tolist()[positive])

    def recipe(self, data: TrainingData) -> BoostingRecipe:
        """What the parameters mean for this table. Raises InputError for one that does not suit it."""
        n_features = data.matrix.shape[1]
        if self.max_features == "auto":
            column_share = min(0.6, 5 / math.sqrt(n_features))
        else:
            column_share = (
                parameters.features_a_split(self.max_features, n_features, is_regression=False) / n_features
            )
        rate, n_leaves = self.learning_rate, self.max_leaf_nodes
        return BoostingRecipe(
            loss=self._loss(data),
            learning_rate=Ramp(rate, rate) if rate else DEFAULT_LEARNING_RATE,
            n_leaves=Ramp(n_leaves, n_leaves) if n_leaves else DEFAULT_LEAVES,
            max_rounds=self.max_iter,
            patience=self.n_iter_no_change,
            max_depth=self.max_depth or NO_LIMIT,
            min_rows=self.leaf_size(data.n_rows, data.target.task),
            l2=max(self.l2_regularization, _LEAST_L2),
            row_share=self.subsample,
            column_share=column_share,
            noise=NOISE,
            direction=self._directions(data),
        )

    def _grow_members(
        self, data: TrainingData, seed: int, members: range, threads: int, progress: Progress
    ) -> Grown:
        recipe, schema = self.recipe(data), data.schema
        scaled = scale_targets(recipe.loss, data.y, training_weights(data), data.target.n_classes)
        # A monotone date is tested as itself alone: its month or weekday would rise and fall as it went on.
        is_part_of_monotone = (recipe.direction[schema.feature_columns] != 0) & (recipe.direction == 0)
        numbers = bin_numbers(
            data.matrix, np.flatnonzero((schema.feature_levels == 0) & ~is_part_of_monotone), threads
        )
        inputs = SequenceInputs(
            recipe, data, numbers, scaled, held_out_by_member(data, self.n_bags, seed), seed
        )
        sequences, gains = zip(*grow_sequences(inputs, members, threads, progress), strict=True)
        link = recipe.loss.link
        if link == "identity" and data.y.min() >= 0:
            link = "non_negative"  # A forest stays within its targets, but corrections can add up past them.
        return Grown(sequences, np.array(gains), Part(base=scaled.base.tolist(), link=link))

    def _loss(self, data: TrainingData) -> Loss:
        if data.target.n_classes:
            return Loss(losses.LOGISTIC if data.target.n_classes == 2 else losses.SOFTMAX)
        if self.loss == "poisson":
            if data.y.min() < 0:
                message = f"loss 'poisson' needs targets of 0 or more; the least is {data.y.min():g}."
                raise InputError(message, field="loss")
            return Loss(losses.POISSON)
        if self.loss in ("absolute_error", "quantile"):
            return Loss(losses.QUANTILE, self.quantile or 0.5)
        return Loss(losses.SQUARED_ERROR)

    def _directions(self, data: TrainingData) -> Ints:
        """For each feature, the way that the model's one output must go as it rises. Columns come first."""
        if self.monotone and data.target.n_classes > 2:
            message = (
                f"monotone is for regression or two classes, and the target has {data.target.n_classes}."
            )
            raise InputError(message, field="monotone")
        names, directions = list(data.schema.names), np.zeros(data.matrix.shape[1], np.int32)
        for name, direction in (self.monotone or {}).items():
            if name not in names:
                message = f"monotone names {quoted(name)}, which is not a column that the model uses."
                raise InputError(message, field="monotone")
            if data.schema.feature_levels[names.index(name)]:
                message = f"monotone names {quoted(name)}, which is a category and has no order."
                raise InputError(message, field="monotone")
            directions[names.index(name)] = direction
        return -directions if directions.any() and self._is_about_first_class(data) else directions

    def _is_about_first_class(self, data: TrainingData) -> bool:
        if self.monotone_class is None:
            return default_decision(data, None).positive == 0
        index = data.target.encode([self.monotone_class])[0] if data.target.n_classes else -1
        if not index >= 0:
            message = f"monotone_class is {quoted(self.monotone_class)}, which is not one of the classes."
            raise InputError(message, field="monotone_class")
        return bool(index == 0)
