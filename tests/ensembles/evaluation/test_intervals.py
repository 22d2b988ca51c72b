import numpy as np
import pytest

import ensembles
from ensembles import InputError, RandomForest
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
