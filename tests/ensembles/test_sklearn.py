import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensembles
from ensembles.sklearn import EnsembleClassifier, EnsembleRegressor
from tests.ensembles.model.exports.tables import mixed_table

LEARNERS = [
    ensembles.DecisionTree(),
    ensembles.RandomForest(n_estimators=10),
    ensembles.RotationForest(n_estimators=5),
    ensembles.DecisionJungle(n_estimators=3),
    ensembles.GradientBoosting(n_bags=3, max_iter=32, learning_rate=0.3),
]


def expected_failures(estimator):
    params = estimator.learner.model_dump()
    if not any(params.get(name) for name in ("bootstrap", "max_samples", "pca_sample_share", "n_bags")):
        return {}
    reason = "Each member draws a random sample of rows, and repeating a row changes what is drawn."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [kind(learner, n_jobs=1) for learner in LEARNERS for kind in (EnsembleClassifier, EnsembleRegressor)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


def test_a_frame_with_categories_dates_and_blanks_gives_the_engines_answers():
    X, targets = mixed_table()
    y, learner = targets["many classes"], ensembles.RandomForest(n_estimators=10, class_weight={"a": 3})
    fitted = EnsembleClassifier(learner, random_state=4).fit(X, y.rename("band"))
    assert fitted.model_.target.name == "band"
    np.testing.assert_array_equal(fitted.predict_proba(X), learner.train(X, y, seed=4).predict_proba(X))
    assert list(fitted.feature_names_in_) == list(X)
    assert len(fitted.feature_importances_) == X.shape[1]
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_a_grid_search_tunes_the_learner_inside_a_pipeline():
    X = np.random.default_rng(0).random((300, 2))
    pipeline = make_pipeline(StandardScaler(), EnsembleRegressor(ensembles.RandomForest(n_estimators=10)))
    grid = {"ensembleregressor__learner__max_depth": np.array([1, 8])}
    best = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, X[:, 0] * X[:, 1]).best_estimator_
    assert best[-1].learner == ensembles.RandomForest(n_estimators=10, max_depth=8)
    with pytest.raises(ValueError, match="max_dept"):
        best.set_params(ensembleregressor__learner__max_dept=2)


def test_a_class_whose_rows_weigh_nothing_keeps_its_column():
    X, y = np.arange(30.0)[:, None], np.repeat([5, 6, 7], 10)
    fitted = EnsembleClassifier(ensembles.DecisionTree()).fit(X, y, sample_weight=y != 6)
    assert fitted.predict_proba([[0], [29]]).tolist() == [[1, 0, 0], [0, 0, 1]]
