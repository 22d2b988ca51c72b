"""Full float64 resolution: no global bins and no absolute tolerances, in any algorithm."""

import numpy as np
import pandas as pd
import pytest

import ensembles
from tests.ensembles import naive

every_learner = pytest.mark.parametrize("learner", naive.small_learners(), ids=naive.name_of)


@every_learner
@pytest.mark.parametrize("beside", [None, "constant", "noise"])
@pytest.mark.parametrize(
    "pair",
    [(1e-9, 3e-9), (1.0, np.nextafter(1.0, 2)), (1700000001, 1700000002), (0.0, 5e-324), (-1.7e308, 1.7e308)],
)
def test_close_values_are_told_apart(learner, pair, beside):
    X, y = pd.DataFrame({"x": list(pair) * 20}), ["a", "b"] * 20
    if beside:
        X[beside] = 1.0 if beside == "constant" else np.repeat(np.arange(20.0), 2)
    model = learner.train(X, y, seed=0)
    assert model.predict(X).tolist() == y
    assert all(member.leaves.weight.min() > 0 for member in model.members)


@pytest.mark.parametrize(
    "learner",
    [*naive.small_learners()[:3], ensembles.DecisionJungle(n_estimators=2, max_depth=400, max_width=2048)],
    ids=naive.name_of,
)
def test_fine_structure_survives(learner):
    x = np.random.default_rng(0).random((50_000, 1))
    y = np.sin(2000 * x[:, 0])
    errors = learner.train(x[:40_000], y[:40_000], seed=0).predict(x[40_000:]) - y[40_000:]
    assert 1 - np.mean(errors**2) / y.var() > 0.99


@every_learner
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1, 1e12), (1e-200, 0), (1e100, 0)])
def test_predictions_follow_a_scaled_or_shifted_target(learner, scale, shift):
    data, X = naive.messy_table(0, 1500, 0)

    def error(scale, shift):
        model = learner.train(X[:1000], data.y[:1000] * scale + shift, task="regression", seed=0)
        return np.mean(((model.predict(X[1000:]) - shift) / scale - data.y[1000:]) ** 2)

    assert error(scale, shift) == pytest.approx(error(1, 0), rel=0.1)


def test_a_value_at_the_threshold_goes_left():
    model = ensembles.DecisionTree().train(np.array([[0.1], [0.4]] * 20), ["low", "high"] * 20)
    (threshold,) = model.members[0].splits.threshold
    beside = np.array([[np.nextafter(threshold, 0)], [threshold], [np.nextafter(threshold, 1)]])
    assert model.predict(beside).tolist() == ["low", "low", "high"]


@every_learner
def test_codes_too_large_for_a_double_stay_apart(learner):
    X = pd.DataFrame({"code": pd.Categorical([9007199254740992, 9007199254740993, None] * 20)})
    model = learner.train(X, ["a", "b", "blank"] * 20, seed=0)
    assert len(model.schema.columns[0].levels) == 2
    assert model.predict(X[:3]).tolist() == ["a", "b", "blank"]


@every_learner
def test_infinity_is_refused_and_huge_values_give_finite_answers(learner):
    X = np.random.default_rng(0).normal(0, 1e-3, (60, 3))
    model = learner.train(X, X.sum(axis=1), seed=0)
    assert np.isfinite(model.predict(np.array([[1.7e308, -1.7e308, np.nan]]))).all()
    with pytest.raises(ensembles.InputError, match="finite"):
        model.predict(np.array([[0, np.inf, 0]]))
    with pytest.raises(ensembles.InputError, match="Rescale"):
        learner.train(X, X[:, 0] * 1e300)


@every_learner
def test_blanks_that_alone_predict_the_class_are_learned(learner):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 3)), rng.random(600) < 0.4
    X[y, 1] = np.nan
    assert np.mean(learner.train(X[:400], y[:400], seed=0).predict(X[400:]) == y[400:]) > 0.98


def test_size_follows_the_rows_with_thousands_of_classes():
    X = np.random.default_rng(0).random((20_000, 3))
    model = ensembles.RandomForest(n_estimators=2).train(
        X, np.arange(20_000) // 4, task="classification", seed=0
    )
    assert len(model.classes) == 5000
    assert model.memory_bytes < 2 * 20_000 * 100


@every_learner
def test_one_wild_target_does_not_blind_the_rest(learner):
    if isinstance(learner, ensembles.GradientBoosting):  # whose small trees cannot fence a row in
        learner = ensembles.GradientBoosting(loss="absolute_error")
    x = np.random.default_rng(0).random((1000, 1))
    model = learner.train(np.append(x, [[5.0]], axis=0), np.append(x, 1e12), seed=0)
    assert np.median(np.abs(model.predict(x) - x[:, 0])) < 0.03


@every_learner
@pytest.mark.parametrize("weight", [1e308, 1e-320])
def test_only_the_ratios_of_weights_matter(learner, weight):
    data, X = naive.messy_table(0, 100, 3)
    balanced = learner.model_validate(learner.model_dump() | {"class_weight": "balanced"})
    weighted = balanced.train(X, data.y, weights=np.full(100, weight), seed=0)
    assert (weighted.predict_proba(X) == balanced.train(X, data.y, seed=0).predict_proba(X)).all()
