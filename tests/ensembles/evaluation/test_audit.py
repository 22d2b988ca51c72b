"""Each warning fires on a table made for it, and stays quiet on one that is nearly the same."""

import numpy as np
import pandas as pd
import pytest

from ensembles import RandomForest
from tests.ensembles.misleading_tables import apart, daily_trend, fraud, natural_repeats
from tests.ensembles.tables import coin_flips, metrics_of, mixed_table
from tests.servers import PENGUINS

FOREST = RandomForest(n_estimators=60)


def warnings_about(words, X, y, learner=FOREST, **options):
    return [warning for warning in metrics_of(learner, X, y, **options).warnings if words in warning]


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_a_sound_model_has_no_warnings(kind):
    assert metrics_of(RandomForest(), *mixed_table(kind, 1000)).warnings == []


@pytest.mark.parametrize(
    ("kind", "leak"),
    [
        ("regression", lambda y: 1.2 * y + 3),
        ("multiclass", lambda y: np.array(["paid", "late", "lost"])[y]),
        ("binary", lambda y: np.where(y, np.arange(len(y)) + 0.5, np.nan)),
    ],
    ids=["a multiple", "a renaming", "blank for one class"],
)
def test_a_column_that_gives_the_target_away_is_named(kind, leak):
    X, y = mixed_table(kind)
    (warning,) = warnings_about("leak", X.assign(outcome=leak(y)), y)
    assert "'outcome'" in warning


def test_a_column_that_is_merely_strong_is_no_leak():
    X, y = mixed_table("binary")
    agrees = np.random.default_rng(1).random(len(y)) < 0.9
    assert not warnings_about("leak", X.assign(hint=np.where(agrees, y, 1 - y)), y)


def test_copied_rows_are_reported():
    X, y = mixed_table("binary")
    rows = np.r_[0:400, 0:200]
    (warning,) = warnings_about("duplicates", X.iloc[rows], y[rows])
    assert "200 of 600 rows" in warning


def test_rows_that_repeat_because_columns_have_few_values_are_not():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(3, size=(1000, 3)), columns=list("abc"))
    assert not warnings_about("duplicates", X, X["a"] + X["b"] + random.normal(size=1000) > 2)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_model_of_noise_is_no_better_than_the_baseline(task):
    X, y = coin_flips()
    assert warnings_about("baseline", X, y, task=task)
    assert not warnings_about("baseline", X, X["a"].gt(y - 0.5).astype(int), task=task)


def test_a_class_that_is_never_predicted_is_named():
    X, y = mixed_table("binary")
    labels = np.array(["no", "yes"], object)[y]
    assert not warnings_about("never predicted", X, labels)
    labels[:2] = "maybe"
    (warning,) = warnings_about("never predicted", X, labels)
    assert "'maybe'" in warning


def test_too_few_trees_leave_the_curve_falling():
    X, y = mixed_table("regression", 3000)
    assert warnings_about("still falling", X, y, RandomForest(n_estimators=6))
    assert not warnings_about("still falling", X, y, RandomForest(n_estimators=100))


def test_rows_that_repeat_in_skewed_or_few_columns_are_no_duplicates():
    assert not warnings_about("duplicates", *apart(natural_repeats()))
    rate = np.random.default_rng(0).integers(50, size=300)
    assert not warnings_about("duplicates", rate[:, None], rate > 25)
    x = np.random.default_rng(0).normal(size=400).round(2)
    assert not warnings_about("duplicates", x[:, None], np.where(np.arange(400) % 9, 20 + 5 * x, -9999))


def test_a_timeline_is_no_leak():
    assert not warnings_about("leak", *apart(daily_trend().eval("y = y + index")))


@pytest.mark.parametrize("seed", range(5))
def test_a_few_rows_that_change_sides_are_no_falling_curve(seed):
    X = pd.read_csv(PENGUINS)
    assert not warnings_about("still falling", X, X.pop("species"), RandomForest(), seed=seed)


def test_better_probabilities_beat_the_baseline_even_if_no_answer_changes():
    X, y = apart(fraud())
    assert not warnings_about("baseline", X, (y == "fraud") & (np.arange(len(y)) % 2 == 0))
