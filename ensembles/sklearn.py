"""Any learner as a scikit-learn estimator, for pipelines, grid searches and notebooks."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensembles import Learner, Model, RandomForest, ThresholdRule, TrainingData, evaluate
from ensembles.arrays import Floats
from ensembles.schema import Task

Table = pd.DataFrame | ArrayLike
_LEARNER_PREFIX = "learner__"


class _Ensemble(BaseEstimator):  # type: ignore[misc]
    """`learner` defaults to a random forest, and its parameters are tuned as `learner__max_depth` and so on.

    A DataFrame may hold categories, dates and blanks. `n_jobs=None` uses every core, as the engine does.
    The fitted `model_` is an ordinary model: save it, upload it, or export it.
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.learner = learner
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        if deep and isinstance(self.learner, Learner):
            params |= {_LEARNER_PREFIX + name: value for name, value in self.learner}
        return params

    def set_params(self, **params: Any) -> Self:
        super().set_params(
            **{key: value for key, value in params.items() if not key.startswith(_LEARNER_PREFIX)}
        )
        changes = {
            # Grids are often NumPy arrays, whose scalars the learners' strict fields do not take.
            key.removeprefix(_LEARNER_PREFIX): value.item() if isinstance(value, np.generic) else value
            for key, value in params.items()
            if key.startswith(_LEARNER_PREFIX)
        }
        if changes:
            learner = self.learner or RandomForest()
            self.learner = type(learner)(**learner.model_dump(exclude_unset=True) | changes)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity."""
        check_is_fitted(self)
        decrease = np.bincount(self.model_.schema.feature_columns, self.model_.impurity.sum(axis=0))
        return np.asarray(decrease / (decrease.sum() or 1), np.float64)

    def _train(self, X: Table, y: pd.Series, sample_weight: ArrayLike | None, task: Task) -> None:
        table = self._validated(X, reset=True)
        weights = None
        if sample_weight is not None:
            weights = column_or_1d(sample_weight, dtype=np.float64, input_name="sample_weight")
        check_consistent_length(table, y, weights)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        learner = self._learner()
        # scikit-learn matches columns by position, so none may be left out as an identifier.
        data = TrainingData.prepare(table, y, task=task, weights=weights, groups=False)
        self.model_ = self._finished(learner, learner.grow(data, seed=seed, threads=self._threads()), data)

    def _learner(self) -> Learner:
        return self.learner or RandomForest()

    def _finished(self, learner: Learner, model: Model, data: TrainingData) -> Model:
        return model

    def _outputs(self, X: Table) -> Floats:
        check_is_fitted(self)
        table = self._validated(X, reset=False)
        if isinstance(table, pd.DataFrame):
            # scikit-learn matches columns by position, and has already compared whatever names there are.
            table = table.set_axis(list(self.model_.schema.names), axis="columns")
        return self.model_.outputs(self.model_.schema.encode(table).matrix, self._threads())

    def _validated(self, X: Table, *, reset: bool) -> pd.DataFrame | Floats:
        is_frame = isinstance(X, pd.DataFrame)
        table: pd.DataFrame | Floats = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
        return table

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))


def _checked_target(y: ArrayLike | None, dtype: type | None) -> pd.Series:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
    return pd.Series(values, name=getattr(y, "name", None))


class EnsembleClassifier(ClassifierMixin, _Ensemble):  # type: ignore[misc]
    __doc__ = f"""{_Ensemble.__doc__}
    With `calibrate`, `threshold` or `positive_class`, `fit` also evaluates the model, as a job does.
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        calibrate: bool = False,
        threshold: ThresholdRule | dict[str, float] | None = None,
        positive_class: Any = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(learner, random_state=random_state, n_jobs=n_jobs)
        self.calibrate = calibrate
        self.threshold = threshold
        self.positive_class = positive_class

    def _learner(self) -> Learner:
        return super()._learner().about(self.positive_class)

    def _finished(self, learner: Learner, model: Model, data: TrainingData) -> Model:
        if not self.calibrate and self.threshold is None and self.positive_class is None:
            return model
        return evaluate(
            learner,
            model,
            data,
            calibrate=self.calibrate,
            threshold=self.threshold,
            positive_class=self.positive_class,
            threads=self._threads(),
        )

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        labels = _checked_target(y, dtype=None)
        check_classification_targets(labels.to_numpy())
        self._train(X, labels, sample_weight, "classification")
        self.classes_ = np.unique(labels.to_numpy())
        return self

    def predict_proba(self, X: Table) -> Floats:
        outputs = self._outputs(X)
        # A class whose rows all weighed 0 is unknown to the model, yet scikit-learn expects its column.
        positions = self.model_.target.encode(self.classes_)
        known = positions >= 0
        probabilities = np.zeros((len(outputs), len(self.classes_)))
        probabilities[:, known] = self.model_.probabilities(outputs)[:, positions[known].astype(int)]
        return probabilities

    def predict(self, X: Table) -> NDArray[Any]:
        outputs = self._outputs(X)
        chosen = self.model_.aggregation.decision.choose(self.model_.probabilities(outputs))
        positions = self.model_.target.encode(self.classes_)
        return np.asarray(self.classes_[(positions == chosen[:, None]).argmax(axis=1)])


class EnsembleRegressor(RegressorMixin, _Ensemble):  # type: ignore[misc]
    __doc__ = _Ensemble.__doc__

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._train(X, _checked_target(y, dtype=np.float64), sample_weight, "regression")
        return self

    def predict(self, X: Table) -> Floats:
        return self._outputs(X)[:, 0]
