from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles import GradientBoosting, InputError, RandomForest
from tests.ensembles.model.exports.test_onnx import assert_close
from tests.ensembles.tables import evaluated, every_learner, mixed_table


def noisier_to_the_right(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 3))
    return X, 5 * X[:, 1] + random.normal(0, 0.2 + 2 * X[:, 0])


def bounds(model, X, level):
    return ensembles.interval_bounds(model, model.schema.encode(X).matrix, model.predict(X), level)


@every_learner
def test_intervals_cover_their_level_and_widen_with_the_noise(learner):
    model = ensembles.load(evaluated(learner, *noisier_to_the_right(4000, 0)).to_bytes())
    X, y = noisier_to_the_right(10_000, 1)
    quiet, noisy = X[:, 0] < 0.3, X[:, 0] > 0.7
    for level in (0.5, 0.9):
        lower, upper = bounds(model, X, level)
        covered = (lower <= y) & (y <= upper)
        assert covered.mean() == pytest.approx(level, abs=0.035)
    assert min(covered[quiet].mean(), covered[noisy].mean()) > 0.84
    assert (upper - lower)[noisy].mean() > 2 * (upper - lower)[quiet].mean()


def test_boosting_stops_at_zero_with_its_intervals_if_no_target_was_negative():
    X = np.random.default_rng(0).random((600, 3))
    y = 10 * (X[:, 0] > 0.6) * X[:, 1] * X[:, 2]
    model = ensembles.load(evaluated(GradientBoosting(max_iter=100), X, y).to_bytes())
    predictions, (lower, upper) = model.predict(X), bounds(model, X, 0.9)
    assert predictions.min() == lower.min() == 0
    assert ((lower <= predictions) & (predictions <= upper)).all()
    explained = ensembles.explain(model, X[:50])
    assert explained.base_values + explained.contributions.sum(axis=1) == pytest.approx(predictions[:50])
    assert_close(model, pd.DataFrame(X, columns=model.schema.names))
    assert GradientBoosting(max_iter=100).train(X, y - 1, seed=0).predict(X).min() < -1


def test_a_model_file_of_format_1_keeps_its_intervals():
    files = (Path(__file__).parents[2] / "releases" / "a2a028e").glob("*.model")
    model = next(each for each in map(ensembles.load, sorted(files)) if each.report and each.classes is None)
    blank_row = np.full((1, len(model.schema.feature_names)), np.nan)
    lower, upper = ensembles.interval_bounds(model, blank_row, model.outputs(blank_row)[:, 0], 0.9)
    assert lower < upper


def test_a_small_table_refuses_a_level_that_it_cannot_vouch_for():
    X, y = noisier_to_the_right(19, 0)
    model = evaluated(RandomForest(), X, y)
    lower, upper = bounds(model, X, 0.95)
    assert (lower < upper).all()
    with pytest.raises(InputError, match=r"at most 0\.95"):
        bounds(model, X, 0.99)


def test_only_evaluated_regression_models_have_intervals():
    X, y = mixed_table("binary")
    with pytest.raises(InputError, match="for regression"):
        bounds(evaluated(RandomForest(n_estimators=5), X, y), X, 0.9)
    with pytest.raises(InputError, match="not been evaluated"):
        bounds(RandomForest(n_estimators=5).train(X, y, task="regression"), X, 0.9)
