"""What the four algorithms share: checking, weighing and sampling rows, and the calls that train."""

import math
import secrets
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from ensembles.arrays import Floats, Indices
from ensembles.errors import InputError
from ensembles.evaluation.folds import count_units
from ensembles.evaluation.tally import row_weights
from ensembles.growing.bags import Bagging
from ensembles.growing.features import FeatureMaker
from ensembles.growing.tree import TreeGrower
from ensembles.learners import parameters
from ensembles.learners.ensemble import Grower, Recipe, grow_members
from ensembles.model import Model
from ensembles.model.member import NO_INTS
from ensembles.model.validation import LARGEST_VALUE
from ensembles.parallel import thread_count
from ensembles.progress import Progress, portion
from ensembles.randomness import seed_bits
from ensembles.schema import Task, TrainingData
from ensembles.splitting.criteria import ENTROPY, GINI, LIGHTEST_WEIGHT, SQUARED_ERROR
from ensembles.splitting.search import Rules, Searcher

_NO_LIMIT = 2**31 - 1


def draw_seed(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else int(seed)


def _scaled_weights(data: TrainingData) -> Floats:
    """At most 1 and not too light, so that their sums and products stay in range."""
    return row_weights(data).clip(min=LIGHTEST_WEIGHT)


class Learner(BaseModel):
    """An algorithm and its parameters. It is immutable, and holds nothing that it learns."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    algorithm: ClassVar[str]
    # Out-of-bag votes a row. With few, the estimate describes a much smaller and worse ensemble.
    votes_needed: ClassVar[int] = 15

    max_depth: parameters.MaxDepth = None
    min_samples_leaf: parameters.MinSamplesLeaf = None
    max_features: parameters.MaxFeatures = "all"
    class_weight: parameters.ClassWeight = None

    @property
    def n_members(self) -> int:
        return 1

    @property
    def can_shard(self) -> bool:
        """Whether `grow` takes `members`."""
        return self.n_members > 1

    def train(
        self,
        X: Any,
        y: Any,
        *,
        task: Task | None = None,
        weights: Any = None,
        groups: Any = None,
        seed: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Model:
        """Grow a model from a DataFrame, an Arrow table or a 2-D array.

        One seed gives one model on any number of threads; if none is given, `model.seed` has the one drawn.
        Rows of one group are sampled together. `progress` hears the share done, and cancels by raising.
        """
        data = TrainingData.prepare(X, y, task=task, weights=weights, groups=groups)
        return self.grow(data, seed=seed, threads=threads, progress=progress)

    def grow(
        self,
        data: TrainingData,
        *,
        seed: int | None = None,
        threads: int | None = None,
        members: range | None = None,
        progress: Progress | None = None,
    ) -> Model:
        """`train` for prepared data. With `members`, only that shard; `merge` joins shards."""
        classes = None if data.target.classes is None else data.target.classes.tolist()
        self.check(task=data.target.task, n_features=len(data.schema.feature_levels), classes=classes)
        if np.abs(data.y).max() > LARGEST_VALUE:
            raise InputError(
                f"The target holds a value beyond {LARGEST_VALUE:g}. Rescale it.", field=data.target.name
            )
        if members is not None and not len(members):
            raise InputError("A shard needs at least one member.", field="members")
        seed = draw_seed(seed)

        def make_grower(searcher: Searcher, n_features: int) -> Grower:
            return self._grower(data, searcher, self._rules(data, n_features))

        recipe = Recipe(self._bagging(data, seed), self._row_weights(data), self._features(data), make_grower)
        grown, impurity = grow_members(
            recipe, data, members or range(self.n_members), thread_count(threads), portion(progress)
        )
        return Model(
            data.schema, data.target, self.algorithm, self.model_dump(mode="json"), seed, grown, impurity
        )

    def check(
        self, *, task: Task, n_features: int | None = None, classes: Sequence[Any] | None = None
    ) -> None:
        """Raise InputError for a parameter that does not suit the table, as far as it is known."""
        criterion = self._named_criterion()
        if criterion and (criterion == "squared_error") != (task == "regression"):
            raise InputError(f"criterion {criterion!r} is not for {task}.", field="criterion")
        if self.class_weight is not None and task == "regression":
            raise InputError(
                "class_weight is for classification, and this task is regression.", field="class_weight"
            )
        if isinstance(self.class_weight, dict) and classes is not None:
            parameters.named_class_weights(self.class_weight, list(classes))
        if isinstance(self.max_features, int) and n_features is not None and self.max_features > n_features:
            message = f"max_features is {self.max_features}, but the table has only {n_features} features."
            raise InputError(message, field="max_features")

    def leaf_size(self, n_rows: int, task: Task) -> int:
        """`min_samples_leaf`, or its default before class weights."""
        return self.min_samples_leaf or 1

    def out_of_bag(self, n_units: int) -> bool:
        """Whether bags of these rows, or groups, leave enough out. If not, the model is cross-validated."""
        replace, amount = self._sampling()
        share = 1.0 if amount is None else min(parameters.count_of(amount, n_units) / n_units, 1.0)
        return self.n_members * (math.exp(-share) if replace else 1 - share) > self.votes_needed

    def held_out(self, data: TrainingData, seed: int) -> Callable[[int], Indices]:
        """From a member's index to the rows that it never saw."""
        return self._bagging(data, seed).held_out

    # What an algorithm may change. These defaults grow one tree on every row.

    def _sampling(self) -> tuple[bool, int | float | None]:
        """Whether rows are drawn with replacement, and how many."""
        return False, None

    def _named_criterion(self) -> str | None:
        return None

    def _class_criterion(self) -> str:
        return self._named_criterion() or "gini"

    def _features(self, data: TrainingData) -> Callable[[], FeatureMaker]:
        is_plain = np.ones(data.matrix.shape[1], np.bool_)
        return lambda: FeatureMaker(data, is_plain, jitter=self.n_members > 1)

    def _grower(self, data: TrainingData, searcher: Searcher, rules: Rules) -> Grower:
        return TreeGrower(searcher, rules, data.n_rows)

    def _rules(self, data: TrainingData, n_features: int) -> Rules:
        n_classes = data.target.n_classes
        criterion = GINI if n_classes > 2 else SQUARED_ERROR
        return Rules(
            criterion=ENTROPY if n_classes and self._class_criterion() == "entropy" else criterion,
            max_features=parameters.features_a_split(
                self.max_features, n_features, is_regression=not n_classes
            ),
            max_depth=self.max_depth or _NO_LIMIT,
            min_rows=self._leaf_size_for_class_weights(data) or self.leaf_size(data.n_rows, data.target.task),
            exhaustive=self.n_members == 1,
        )

    def _bagging(self, data: TrainingData, seed: int) -> Bagging:
        replace, amount = self._sampling()
        n_units = count_units(data)
        n_draws = n_units if amount is None else min(parameters.count_of(amount, n_units), n_units)
        groups = NO_INTS if data.groups is None else np.array(data.groups, np.int32)
        return Bagging(seed_bits(seed), n_units, n_draws, replace, groups)

    def _class_weights(self, data: TrainingData) -> Floats:
        """By row."""
        if data.target.classes is None or self.class_weight is None:
            return np.ones(data.n_rows)
        labels = data.y.astype(np.intp)
        if isinstance(self.class_weight, dict):
            return parameters.named_class_weights(self.class_weight, data.target.classes.tolist())[labels]
        return 1 / np.bincount(labels, _scaled_weights(data))[labels]

    def _leaf_size_for_class_weights(self, data: TrainingData) -> int:
        """A weight cannot sway a pure leaf: fully grown trees fence a heavy row in, and its recall falls."""
        if self.class_weight is None or self.min_samples_leaf:
            return 0
        weights = self._class_weights(data)
        ratio = weights.max() / np.median(weights)
        return min(round(1 + math.log(ratio) ** 2 / 2), data.n_rows // 40)

    def _row_weights(self, data: TrainingData) -> Floats:
        """Row weight by class weight, with a mean of 1."""
        weights = self._class_weights(data) * _scaled_weights(data)
        weights /= weights.mean()
        return weights.clip(min=LIGHTEST_WEIGHT)
