"""What every algorithm shares: the calls that train, and the choices that an algorithm may change."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from ensembles.arrays import Floats, Indices
from ensembles.errors import InputError
from ensembles.growing.features import FeatureMaker
from ensembles.growing.tree import TreeGrower
from ensembles.learners import parameters
from ensembles.learners.ensemble import Grower, Recipe, grow_members
from ensembles.learners.sampling import Sampling
from ensembles.learners.weighting import (
    default_decision,
    leaf_size_for_class_weights,
    named_class_weights,
    training_weights,
)
from ensembles.model import Model
from ensembles.model.aggregation import Aggregation, Part
from ensembles.model.member import Member
from ensembles.model.validation import LARGEST_VALUE
from ensembles.parallel import thread_count
from ensembles.progress import Progress, portion
from ensembles.schema import Task, TrainingData
from ensembles.splitting.node import ENTROPY, GINI, SQUARED_ERROR
from ensembles.splitting.search import Rules, Searcher

NO_LIMIT = 2**31 - 1


def draw_seed(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else int(seed)


class Grown(NamedTuple):
    members: tuple[Member, ...]
    impurity: Floats  # (members, features)
    part: Part  # how their mean becomes an answer


class Learner(BaseModel):
    """An algorithm and its parameters. It is immutable, and holds nothing that it learns."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    algorithm: ClassVar[str]
    # Whether a member is the best that a greedy search can find: every cut is tried, and categories are put
    # in their best order. That suits a lone tree. An ensemble is faster, and gains, when its members vary.
    is_exact: ClassVar[bool] = False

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
        Rows of one group are sampled together; see `TrainingData.prepare` for how groups are found.
        `progress` hears the share done, and cancels by raising.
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
        members = members or range(self.n_members)
        grown = self._grow_members(data, seed, members, thread_count(threads), portion(progress))
        aggregation = Aggregation(parts=(grown.part,), decision=default_decision(data, self.class_weight))
        params = self.model_dump(mode="json")
        return Model(
            data.schema,
            data.target,
            self.algorithm,
            params,
            seed,
            grown.members,
            grown.impurity,
            aggregation=aggregation,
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
            named_class_weights(self.class_weight, list(classes))
        if isinstance(self.max_features, int) and n_features is not None and self.max_features > n_features:
            message = f"max_features is {self.max_features}, but the table has only {n_features} features."
            raise InputError(message, field="max_features")

    def held_out(self, data: TrainingData, seed: int) -> Callable[[int], Indices]:
        """A function from a member's index to the rows that the member never saw."""
        return self.sampling.bagging(data, seed).held_out

    # What an algorithm may change. These defaults grow one tree on every row.

    @property
    def sampling(self) -> Sampling:
        return Sampling()

    def about(self, positive_class: Any) -> Self:
        """With any parameter that is about the positive class made about this one, unless it is None."""
        return self

    def settled_for(self, data: TrainingData) -> Self:
        """With any default fixed that a part of this table, such as a fold, could read the other way."""
        return self

    def leaf_size(self, n_rows: int, task: Task) -> int:
        """`min_samples_leaf`, or its default before class weights."""
        return self.min_samples_leaf or 1

    def _grow_members(
        self, data: TrainingData, seed: int, members: range, threads: int, progress: Progress
    ) -> Grown:
        def make_grower(searcher: Searcher, n_features: int) -> Grower:
            return self._grower(data, searcher, self._rules(data, n_features))

        recipe = Recipe(
            self.sampling.bagging(data, seed), training_weights(data), self._features(data), make_grower
        )
        return Grown(*grow_members(recipe, data, members, threads, progress), Part())

    def _named_criterion(self) -> str | None:
        return None

    def _class_criterion(self) -> str:
        return self._named_criterion() or "gini"

    def _features(self, data: TrainingData) -> Callable[[], FeatureMaker]:
        is_plain = np.ones(data.matrix.shape[1], np.bool_)
        return lambda: FeatureMaker(data, is_plain, jitter=not self.is_exact)

    def _features_a_split(self, n_features: int, task: Task) -> tuple[int, int]:
        """How many features the smallest nodes draw, and how many the root does."""
        count = parameters.features_a_split(self.max_features, n_features, is_regression=task == "regression")
        return count, count

    def _grower(self, data: TrainingData, searcher: Searcher, rules: Rules) -> Grower:
        return TreeGrower(searcher, rules, data.n_rows)

    def _rules(self, data: TrainingData, n_features: int) -> Rules:
        n_classes = data.target.n_classes
        if n_classes and self._class_criterion() == "entropy":
            criterion = ENTROPY
        else:
            criterion = GINI if n_classes > 2 else SQUARED_ERROR  # on two classes they rank cuts alike
        min_rows = self.leaf_size(data.n_rows, data.target.task)
        if self.n_members == 1 and self.class_weight is not None and self.min_samples_leaf is None:
            min_rows = max(min_rows, leaf_size_for_class_weights(data, self.class_weight))
        fewest, most = self._features_a_split(n_features, data.target.task)
        return Rules(
            criterion=criterion,
            max_features=most,
            min_features=fewest,
            max_depth=self.max_depth or NO_LIMIT,
            min_rows=min_rows,
            exhaustive=self.is_exact,
        )
