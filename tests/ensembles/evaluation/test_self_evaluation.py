"""Tables on which a model can fool itself about how good it is."""

import numpy as np
import pandas as pd
import pytest

from ensembles import DecisionJungle, InputError, RandomForest, RotationForest
from tests.ensembles.tables import LEARNERS, coin_flips, evaluated, every_learner, metrics_of


def changed(learner, **params):
    return type(learner)(**{**learner.model_dump(exclude_defaults=True), **params})


@pytest.mark.parametrize(("n_trees", "coverage"), [(1, 0.37), (3, 0.75)])
def test_few_trees_score_only_the_rows_that_were_out_of_bag(n_trees, coverage):
    metrics = metrics_of(RandomForest(n_estimators=n_trees), *coin_flips())
    assert metrics.error == pytest.approx(0.5, abs=0.06)
    assert metrics.coverage == pytest.approx(coverage, abs=0.03)


SAMPLING = [
    *LEARNERS,
    RandomForest(n_estimators=30, bootstrap=False),
    RandomForest(n_estimators=30, max_samples=0.3),
    RandomForest(n_estimators=30, bootstrap=False, max_samples=0.7),
    RandomForest(n_estimators=30, class_weight="balanced"),
    RotationForest(n_estimators=30, bootstrap=True),
    RotationForest(n_estimators=30, bootstrap=False, max_samples=0.7),
    DecisionJungle(n_estimators=30, bootstrap=True),
]


@pytest.mark.parametrize("learner", SAMPLING, ids=repr)
def test_nothing_is_learned_from_held_out_targets_through_a_category(learner):
    X, y = coin_flips()
    X["code"] = np.random.default_rng(1).integers(500, size=len(y)).astype(str)
    assert metrics_of(learner, X, y).error == pytest.approx(0.5, abs=0.05)


@every_learner
def test_every_rare_row_is_scored_under_balanced_class_weights(learner):
    X, _ = coin_flips()
    metrics = metrics_of(changed(learner, class_weight="balanced"), X, np.arange(1000) < 10)
    common, rare = metrics.per_class
    assert (common.support, rare.support) == (990, 10)
    if learner.algorithm == "gradient_boosting":
        # It answers about the base rate, where balanced weights make either class as good a guess.
        assert common.recall + rare.recall == pytest.approx(1, abs=0.4)
    else:
        assert common.recall > 0.8
        assert 0 <= rare.recall <= 0.5


@every_learner
def test_a_heavier_rare_class_does_not_lose_recall(learner):
    random = np.random.default_rng(0)
    y = (random.random(8000) < 0.1).astype(int)
    X = random.normal(size=(len(y), 4)) + 0.7 * y[:, None]
    recalls = []
    for weight in (1, 10, 1000):
        model = changed(learner, class_weight={"1": weight}).train(X[:2000], y[:2000], seed=0)
        recalls.append(model.predict(X[2000:][y[2000:] == 1]).mean())
    # Two standard errors of a recall measured on 600 rows.
    assert np.diff(recalls).min() > -0.04, recalls


@every_learner
def test_rows_of_no_weight_count_for_nothing(learner):
    X, y = np.arange(10.0)[:, None], np.array([1e6] * 8 + [3.0] * 2)
    model = evaluated(learner, X, y, weights=[0] * 8 + [1] * 2, task="regression")
    assert model.predict(X).tolist() == [3] * 10
    assert model.report["metrics"]["error"] == 0


@every_learner
def test_weights_of_one_change_nothing_and_negative_ones_are_refused(learner):
    X, y = coin_flips(200)
    assert evaluated(learner, X, y, weights=np.ones(200)).to_bytes() == evaluated(learner, X, y).to_bytes()
    with pytest.raises(InputError, match="weight"):
        learner.train(X, y, weights=np.r_[-1, np.ones(199)])


@every_learner
def test_a_customers_rows_are_held_out_together_or_reported_as_duplicates(learner):
    X, y = coin_flips(100)
    customer = np.repeat(np.arange(100), 5)
    grouped = metrics_of(learner, X.iloc[customer], y[customer], groups=customer)
    assert grouped.error == pytest.approx(0.5, abs=0.13)
    assert not any("duplicates" in warning for warning in grouped.warnings)
    ungrouped = metrics_of(learner, X.iloc[customer], y[customer])
    assert any("duplicates" in warning for warning in ungrouped.warnings)


@every_learner
def test_a_weak_flag_outranks_noise_with_many_values(learner):
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    X = pd.DataFrame(
        {
            "uniform": random.random(len(y)),
            "code": random.integers(200, size=len(y)).astype(str),
            "flag": np.where(random.random(len(y)) < 0.7, y, 1 - y),
        }
    )
    first, *others = evaluated(learner, X, y).report["importances"]["permutation"]
    assert first["feature"] == "flag"
    assert first["mean"] > 0.04
    assert all(abs(other["mean"]) < 0.02 for other in others)
