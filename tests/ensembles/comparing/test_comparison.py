import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score

import ensembles
from ensembles.comparing import answer_rows, compare, stretches_of_time
from ensembles.comparing.paired import paired_difference


def shops(n_rows, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"size": random.normal(size=n_rows), "city": random.choice(list("abcd"), n_rows)})
    return rows, rows["size"] + 3 * (rows["city"] == "c") + random.normal(0, 0.5, n_rows)


def trained(rows, y):
    return ensembles.RandomForest(n_estimators=10, min_samples_leaf=10).train(rows, y, seed=0)


def compared(models, rows, y=None):
    answered = []
    for name, model in models.items():
        truth = np.full(len(rows), np.nan) if y is None else model.target.encode(y)
        matrix = model.schema.encode(rows).matrix
        data = ensembles.TrainingData(model.schema, model.target, matrix, truth, None, None, {})
        answered.append(answer_rows(name, model, data, 1))
    return compare(answered)


@pytest.mark.parametrize("n_rows", [2, 5, 6, 12, 400])
def test_the_interval_is_that_of_a_paired_t_test(n_rows):
    first, other = np.random.default_rng(0).random((2, n_rows))
    found, expected = paired_difference("m", "mae", first, other, None), stats.ttest_rel(other, first)
    low, high = expected.confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.01)
    assert found.difference == pytest.approx((low + high) / 2)


@pytest.mark.parametrize("spell", [1, 24])
def test_the_interval_for_rmse_holds_the_truth_even_when_errors_run_in_spells(spell):
    random, held = np.random.default_rng(0), []
    clusters = stretches_of_time(np.arange(2400.0)) if spell > 1 else None
    for _ in range(400):
        shared, own = random.normal(size=(2, 2400 // spell)).repeat(spell, axis=1)
        found = paired_difference("m", "rmse", shared**2, (shared + own) ** 2, clusters)
        held.append(found.low <= 2**0.5 - 1 <= found.high)
    assert 0.91 <= np.mean(held) <= 0.99


def test_a_few_rows_settle_nothing():
    assert paired_difference("m", "error", np.ones(3), np.zeros(3), None).verdict == "unclear"


def test_a_regression_that_knows_one_city_better_wins_there():
    (rows, y), (new, truth) = shops(1000, seed=0), shops(1000, seed=1)
    old = rows["city"] != "c"
    models = {"old": trained(rows[old], y[old]), "new": trained(rows, y)}
    result = compared(models, new, truth)
    rmse = {name: np.sqrt(np.mean((model.predict(new) - truth) ** 2)) for name, model in models.items()}
    assert result.differences[0].difference == pytest.approx(rmse["new"] - rmse["old"])
    assert (result.best, result.differences[0].verdict) == ("new", "better")
    top = result.segments[0]
    assert (top.column, top.segment, top.n_rows) == ("city", "c", (new["city"] == "c").sum())
    assert top.high < -1

    unlabelled = compared(models, new)
    assert (unlabelled.best, unlabelled.differences) == (None, [])
    assert unlabelled.changed_share == result.changed_share
    assert (unlabelled.segments[0].segment, unlabelled.segments[0].difference) == ("c", None)
    twice = compared({"a": models["new"], "b": models["new"]}, new, truth)
    assert (twice.best, twice.changed_share, twice.segments) == ("a", 0, [])
    assert {each.verdict for each in twice.differences} == {"unclear"}


def test_classifiers_differ_as_scikit_learn_measures_them():
    (rows, y), (new, truth) = shops(1000, seed=0), shops(1000, seed=1)
    models = {"full": trained(rows, y > 1), "blind": trained(rows[["size"]], y > 1)}
    differences = {each.metric: each for each in compared(models, new, truth > 1).differences}
    for metric, measure in (("auc", roc_auc_score), ("log_loss", log_loss)):
        full, blind = (measure(truth > 1, model.predict_proba(new)[:, 1]) for model in models.values())
        assert differences[metric].difference == pytest.approx(blind - full)
    assert {each.verdict for each in differences.values()} == {"worse"}


def test_changes_are_of_labels_and_not_of_their_positions():
    rows, y = shops(600, seed=0)
    two = np.where(y > 1, "high", "low")
    models = {"two": trained(rows, two), "three": trained(rows, np.where(y < -1, "bottom", two))}
    changed = np.mean(models["two"].predict(rows) != models["three"].predict(rows))
    assert compared(models, rows).changed_share == changed


@pytest.mark.parametrize(("n_extra_errors", "best"), [(1, "calibrated"), (50, "accurate")])
def test_log_loss_picks_the_best_classifier_unless_errors_clearly_differ(n_extra_errors, best):
    rows, y = shops(300, seed=0)
    model = trained(rows, y > 1)
    answered = answer_rows("", model, ensembles.TrainingData.prepare(rows, y > 1), 1)

    def scoring(name, n_errors, log_loss):
        scores = {"error": 1.0 * (np.arange(300) < n_errors), "log_loss": np.full(300, log_loss)}
        return answered._replace(name=name, scores=scores)

    assert (
        compare([scoring("accurate", 30, 0.5), scoring("calibrated", 30 + n_extra_errors, 0.4)]).best == best
    )
