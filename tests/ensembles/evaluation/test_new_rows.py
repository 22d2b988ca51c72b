"""For every algorithm, what an evaluation fits and reports holds on new rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import ensembles
from ensembles import GradientBoosting, RandomForest, Search, TrainingData
from ensembles.evaluation.calibration import fit_calibration
from ensembles.model.aggregation import Calibration
from ensembles.sklearn import EnsembleClassifier
from tests.ensembles.misleading_tables import apart, daily_trend, fraud, visits
from tests.ensembles.tables import every_learner, metrics_of

FOREST = RandomForest(n_estimators=60, min_samples_leaf=16)


def evaluated(learner, table, **options):
    data = TrainingData.prepare(*apart(table))
    return ensembles.evaluate(learner, learner.grow(data, seed=0), data, **options)


@every_learner
def test_a_trend_is_validated_forward(learner):
    model = evaluated(learner, daily_trend()[:600])
    metrics = model.report["metrics"]
    assert metrics["method"] == "forward"
    future = ensembles.evaluate_on(model, *apart(daily_trend()[600:660]))
    assert metrics["rmse"] == pytest.approx(future.rmse, rel=0.4)


def test_a_timeline_that_changes_nothing_leaves_the_headline_out_of_bag():
    table = fraud().assign(day=pd.date_range("2020-01-01", periods=2000))
    estimates = evaluated(FOREST, table).report["metrics"]["estimates"]
    assert [estimate["method"] for estimate in estimates] == ["out_of_bag", "forward"]


@every_learner
def test_patients_are_held_out_whole(learner):
    assert metrics_of(learner, *apart(visits())).accuracy == pytest.approx(0.5, abs=0.1)


@every_learner
def test_probabilities_are_above_zero_and_as_good_as_reported(learner):
    model, (X, y) = evaluated(learner, fraud()), apart(fraud(10_000, seed=1))
    fresh = ensembles.evaluate_on(model, X, y)
    assert model.predict_proba(X).min() > 0
    assert fresh.log_loss < fresh.baseline_log_loss
    # As shares of the baseline's, since the two samples differ in how much fraud they hold.
    own = ensembles.Metrics(**model.report["metrics"])
    reported = own.log_loss / own.baseline_log_loss
    assert reported == pytest.approx(fresh.log_loss / fresh.baseline_log_loss, rel=0.1)
    for point in fresh.reliability:
        assert point.n_rows < 500 or point.observed == pytest.approx(point.probability, abs=0.08)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_rows", [20_000, 200_000])
def test_a_known_distortion_is_undone(n_classes, n_rows):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(n_classes, 0.5), n_rows)
    outputs = shares[:, 1:] if n_classes == 2 else shares
    truth = Calibration(power=2, floor=0.05, offsets=tuple(np.linspace(0, 1, n_classes))).apply(outputs)
    by_class = np.hstack([1 - truth, truth]) if n_classes == 2 else truth
    y = (random.random((n_rows, 1)) > by_class.cumsum(axis=1)).sum(axis=1).astype(float)
    assert np.abs(fit_calibration(outputs, y, np.ones(n_rows)).apply(outputs) - truth).mean() < 0.006


def test_probabilities_that_are_right_are_left_nearly_alone():
    random = np.random.default_rng(0)
    outputs = random.uniform(0.05, 0.95, (3000, 1))
    calibration = fit_calibration(outputs, 1.0 * (random.random(3000) < outputs[:, 0]), np.ones(3000))
    assert np.abs(calibration.apply(outputs) - outputs).max() < 0.02


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ((1, 0), 1),
        ((True, False), True),
        (("Yes", "No"), "Yes"),
        (("Y", "N"), "Y"),
        (("a", "b"), "b"),
        ((2, 1), 1),
    ],
)
def test_the_positive_class_is_yes_or_else_the_rarer(labels, positive):
    common, rare = labels
    assert RandomForest(n_estimators=1).train(np.eye(4), [common] * 3 + [rare]).positive_class == positive


def test_each_rule_gives_a_threshold_that_keeps_its_promise_on_new_rows():
    X, y = apart(fraud(20_000, seed=1))

    def on_new_rows(rule):
        return ensembles.evaluate_on(evaluated(FOREST, fraud(4000), threshold=rule), X, y)

    assert on_new_rows({"min_recall": 0.8}).per_class[0].recall == pytest.approx(0.8, abs=0.05)
    assert on_new_rows({"min_precision": 0.5}).per_class[0].precision == pytest.approx(0.5, abs=0.06)
    best = on_new_rows("f1")
    assert best.per_class[0].f1 > max(score.f1 for score in best.thresholds) - 0.02
    assert on_new_rows({"false_positive_cost": 1, "false_negative_cost": 9}).threshold == 0.1
    assert on_new_rows(0.25).threshold == 0.25


def test_a_precision_out_of_reach_is_reported():
    noise = fraud().assign(x=0)
    warnings = evaluated(FOREST, noise, threshold={"min_precision": 0.95}).report["metrics"]["warnings"]
    assert any("No threshold reaches a precision of 0.95" in warning for warning in warnings)


def test_average_precision_lift_and_the_baseline_agree_with_plain_sums():
    model, (X, y) = evaluated(FOREST, fraud()), apart(fraud(seed=1))
    ours, probability, is_fraud = (
        ensembles.evaluate_on(model, X, y),
        model.predict_proba(X)[:, 0],
        y == "fraud",
    )
    assert ours.average_precision == pytest.approx(reference.average_precision_score(is_fraud, probability))
    assert ours.baseline_log_loss == pytest.approx(
        reference.log_loss(is_fraud, np.full(2000, is_fraud.mean()))
    )
    tenth = next(point for point in ours.lift if point.share == 0.1)
    assert tenth.lift == pytest.approx(
        is_fraud[np.argsort(-probability)[:200]].mean() / is_fraud.mean(), abs=0.03
    )
    assert sum(point.n_rows for point in ours.reliability) == 2000


def test_leaves_grow_with_the_noise_unless_their_size_is_given():
    X, y = apart(fraud(4000))
    noisy, exact = TrainingData.prepare(X, y), TrainingData.prepare(X, np.sin(4 * X["x"]) > X["z"])
    assert ensembles.choose_leaf_size(RandomForest(), noisy, seed=0).min_samples_leaf >= 16
    assert ensembles.choose_leaf_size(RandomForest(), exact, seed=0).min_samples_leaf == 1
    assert ensembles.choose_leaf_size(RandomForest(min_samples_leaf=2), noisy, seed=0).min_samples_leaf == 2


def test_intervals_are_lopsided_where_errors_are():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(8000), "y": random.exponential(size=8000) - 5})
    model, (X, y) = evaluated(FOREST, table[:3000]), apart(table[3000:])
    lower, upper = ensembles.interval_bounds(model, X.to_numpy(), model.predict(X), 0.9)
    assert (np.mean(y < lower), np.mean(y > upper)) == pytest.approx((0.05, 0.05), abs=0.02)


def test_a_search_on_a_trend_is_ranked_forward():
    plan = Search(space=[{"params": {"n_estimators": 10, "max_depth": [1, 12]}}]).plan(
        task="regression", seed=0
    )
    report = ensembles.search(plan, TrainingData.prepare(*apart(daily_trend(400))), seed=0).report
    assert (report["leaderboard"]["method"], report["leaderboard"]["folds"]) == ("forward", 3)
    assert [estimate["method"] for estimate in report["metrics"]["estimates"]] == ["forward", "out_of_bag"]


def test_boosting_is_validated_forward_though_the_past_is_all_one_group():
    data = TrainingData.prepare(*apart(daily_trend(120)), groups=np.arange(120) // 60)
    learner = GradientBoosting(max_iter=16)
    metrics = ensembles.evaluate(learner, learner.grow(data, seed=0), data).report["metrics"]
    assert "forward" in [estimate["method"] for estimate in metrics["estimates"]]


def test_the_scikit_learn_classifier_agrees_with_an_evaluated_model():
    model, X = evaluated(FOREST, fraud(), threshold="f1"), apart(fraud(seed=1))[0]
    estimator = EnsembleClassifier(FOREST, calibrate=True, threshold="f1", random_state=0).fit(
        *apart(fraud())
    )
    np.testing.assert_array_equal(estimator.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(estimator.predict(X), model.predict(X))


def test_fingerprints_never_change_since_they_are_stored():
    data = TrainingData.prepare(np.array([[0.0, 1.5], [-0.0, 1.5], [np.nan, -3]]), [1.5, 1.5, 2])
    assert ensembles.fingerprints(data).tolist() == [
        1180111774336753192,
        1180111774336753192,
        8487837433561474092,
    ]


def test_a_monotone_column_is_about_the_positive_class_that_is_named():
    """The chance of `legit` rises with x. By default, `monotone` would be about `fraud`, which is rarer."""
    X = pd.DataFrame({"x": np.linspace(0, 1, 200)})
    y, params = np.where(X["x"] > 0.2, "legit", "fraud"), {"monotone": {"x": 1}, "max_iter": 40}
    estimator = EnsembleClassifier(GradientBoosting(**params), positive_class="legit", random_state=0)
    plan = ensembles.Plan([GradientBoosting(**params)], "error")
    options = ensembles.Options(positive_class="legit")
    searched = ensembles.search(plan, TrainingData.prepare(X, y), seed=0, options=options)
    for model in (estimator.fit(X, y), searched):
        assert np.mean(model.predict(X) == y) > 0.95
