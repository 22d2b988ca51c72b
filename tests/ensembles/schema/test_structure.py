"""Timelines, entities and counts are found where they are, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

from ensembles import TrainingData
from ensembles.folds import assign_folds, forward_folds
from ensembles.schema import infer_task
from tests.ensembles.misleading_tables import apart, shops, visits

RANDOM = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=600)


def prepared(**columns):
    table = pd.DataFrame(columns)
    return TrainingData.prepare(table.assign(x=np.sin(np.arange(len(table)))), np.cos(np.arange(len(table))))


@pytest.mark.parametrize(
    ("name", "values", "is_timeline"),
    [
        ("when", DAYS, True),
        ("when", DAYS[::-1], True),
        ("when", DAYS.strftime("%Y-%m-%d"), True),
        ("when", DAYS[np.sort(RANDOM.integers(600, size=(150, 4))).ravel()], True),
        ("when", DAYS[RANDOM.integers(50, size=600)], True),
        ("when", DAYS.where(np.arange(600) % 20 > 0), True),
        ("year", 1990 + np.arange(600) // 30, True),
        ("when", DAYS[RANDOM.permutation(600)], True),
        ("date_key", DAYS.strftime("%Y%m%d").astype(int), True),
        ("ts", 1_700_000_000 + 3600 * np.arange(600), True),
        ("account_no", 1_700_000_000 + 3600 * np.arange(600), False),
        ("order", 20_240_001 + np.arange(600), False),
        ("when", DAYS[np.random.default_rng(1).integers(600, size=600)], False),
        ("when", DAYS[0] + pd.to_timedelta(np.random.default_rng(1).integers(9000, size=600), "D"), False),
        ("Geburtsdatum", DAYS, False),
        ("DateOfBirth", DAYS, False),
        ("when", pd.to_datetime(np.arange(600) % 24 * 3600, unit="s"), False),
        ("day", 1 + np.arange(600) % 30, False),
        ("size", np.arange(600), False),
    ],
)
def test_a_timeline_is_found(name, values, is_timeline):
    assert (prepared(**{name: values}).times is not None) == is_timeline


@pytest.mark.parametrize("name", ["patient_id", "Subject", "CustomerID", "device_id"])
def test_entities_are_found_by_name_in_any_order(name):
    data = TrainingData.prepare(*apart(visits(name=name).sample(frac=1, random_state=0)))
    assert (data.group_guess.column, data.n_units, data.schema.names) == (name, 200, tuple("abcdef"))


def test_entities_with_any_name_are_found_by_their_similar_rows():
    X, y = apart(visits(name="tag").astype({"tag": str}))
    assert TrainingData.prepare(X, y).n_units == 200
    assert TrainingData.prepare(X.assign(tag=RANDOM.permutation(X["tag"].to_numpy())), y).groups is None


def test_months_divide_a_few_years():
    assert len(np.unique(prepared(year=DAYS.year, month=DAYS.month).times)) == 20


def test_a_first_column_of_serial_numbers_is_found_under_any_name_but_a_measurement_is_not():
    X, y = apart(visits(name="paciente").sample(frac=1, random_state=0))
    assert TrainingData.prepare(X[["paciente", *"abcdef"]], y).n_units == 200
    random = np.random.default_rng(0)
    length = random.integers(200, size=len(y))
    sizes = {name: length + random.normal(0, 2, len(y)) for name in "abc"}
    assert TrainingData.prepare(pd.DataFrame({"length": length, **sizes}), y).groups is None


def test_what_will_come_up_again_is_no_entity():
    assert TrainingData.prepare(*apart(shops())).groups is None
    store, month = np.divmod(np.arange(3000), 10)
    assert prepared(store_id=store.astype(str), date=DAYS[30 * month]).groups is None
    resource = RANDOM.integers(900, size=3000).astype(str)
    assert prepared(manager_id=store.astype(str), resource=resource).groups is None


def test_forward_folds_train_only_on_the_past_and_keep_moments_and_groups_whole():
    X, y = apart(visits())
    times = (X["patient_id"] + RANDOM.integers(10, size=len(y))).where(np.arange(len(y)) > 0)
    data = TrainingData.prepare(X, y, times=times)
    folds = forward_folds(data)
    assert sum(len(fold.held) for fold in folds) == pytest.approx(300, abs=10)
    for seen, held in folds:
        assert np.nanmax(data.times[seen]) < data.times[held].min()
        assert not set(data.groups[seen]) & set(data.groups[held])


def test_the_folds_of_a_timeline_are_stretches_of_it():
    assert np.count_nonzero(np.diff(assign_folds(prepared(when=DAYS), 5, seed=0))) == 19


@pytest.mark.parametrize(
    ("y", "name", "task"),
    [
        (RANDOM.poisson(1.2, 500), "y", "regression"),
        (RANDOM.poisson(6, 5000), "y", "regression"),
        (RANDOM.poisson(6, 2000) * (RANDOM.random(2000) < 0.5), "y", "regression"),
        (RANDOM.integers(4, size=500), "visit_count", "regression"),
        (RANDOM.integers(10, size=500), "y", "classification"),
        (
            RANDOM.choice(range(1, 8), 5000, p=[0.36, 0.49, 0.06, 0.005, 0.015, 0.03, 0.04]),
            "y",
            "classification",
        ),
        (RANDOM.poisson(1.2, 500), "class", "classification"),
    ],
)
def test_counts_are_told_from_classes(y, name, task):
    assert infer_task(y, name) == task
