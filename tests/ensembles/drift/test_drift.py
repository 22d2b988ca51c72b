import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles.drift import Counts, TrainingDistribution, measure_drift
from ensembles.drift.distribution import BLANK, N_BINS
from ensembles.schema import Findings


def customers(n_rows, seed):
    """A column of each awkward kind. Many a `street` appears only once."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "height": random.normal(170, 10, n_rows),
            "income": random.lognormal(10, 1, n_rows).round(),
            "refund": np.where(random.random(n_rows) < 0.9, 0, random.exponential(50, n_rows)),
            "rating": random.integers(1, 6, n_rows) / 10,
            "age": np.where(random.random(n_rows) < 0.15, np.nan, random.integers(18, 90, n_rows)),
            "plan": random.choice(["basic", "plus", "pro"], n_rows, p=[0.7, 0.29, 0.01]),
            "street": np.char.add("s", random.zipf(1.2, n_rows).astype(str)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, n_rows), unit="D"),
        }
    )


def spend(rows, seed=100):
    noise = np.random.default_rng(seed).normal(0, 5, len(rows))
    return rows["height"] + 10 * (rows["plan"] == "plus") + noise


def watched(rows, y, learner=None, time_column=None):
    learner = learner or ensembles.RandomForest(n_estimators=30)
    data = ensembles.TrainingData.prepare(rows, y)
    model = ensembles.evaluate(learner, learner.grow(data, seed=0), data)
    stored = TrainingDistribution.learn(model, data, time_column).model_dump_json()
    return model, TrainingDistribution.model_validate_json(stored)


def count(model, distribution, rows, most_rows=None):
    counts, findings = Counts(distribution), Findings()
    matrix = model.schema.encode(rows, findings).matrix
    answers, chosen = model.outputs(matrix), None
    if model.classes is not None:
        answers = model.probabilities(answers)
        chosen = model.aggregation.decision.choose(answers)
    counts.add(matrix, answers, chosen, findings.unseen_rows, most_rows)
    return counts


def flagged(*arguments):
    return [column.name for column in measure_drift(count(*arguments)).columns if column.drifted]


@pytest.fixture(scope="module")
def regression():
    rows = customers(3000, seed=0)
    return watched(rows, spend(rows))


@pytest.mark.parametrize("order", ["C", "F"])
def test_counts_agree_with_a_search_of_the_edges(regression, order):
    model, distribution = regression
    matrix = model.schema.encode(customers(333, seed=1)).matrix.copy(order)
    matrix[:2, 0] = distribution.columns[distribution.index_by_name["height"]].bins.edges[:2]
    answers, counts = model.outputs(matrix), Counts(distribution)
    counts.add(matrix, answers, None, {})
    for values, edges, bins in zip(
        [*matrix.T[distribution.positions], answers[:, 0]], distribution.edges, counts.bins, strict=True
    ):
        places = np.where(np.isnan(values), BLANK, np.searchsorted(edges, values, side="right"))
        assert bins.tolist() == np.bincount(places, minlength=N_BINS).tolist()


@pytest.mark.parametrize(("n_rows", "repeats"), [(1, 20), (10, 30), (50, 60), (1000, 10), (50_000, 1)])
def test_rows_like_the_training_rows_are_not_flagged(regression, n_rows, repeats):
    reports = [measure_drift(count(*regression, customers(n_rows, seed))) for seed in range(1, repeats + 1)]
    assert np.mean([column.drifted for report in reports for column in report.columns]) < 0.01
    assert not any(report.predictions.drifted for report in reports)


def test_the_training_rows_themselves_are_not_flagged_even_in_32_bits(regression):
    assert flagged(*regression, customers(3000, seed=0).astype({"rating": np.float32})) == []


def some(values, share, replacement):
    return values.mask(np.arange(len(values)) < share * len(values), replacement)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, lambda x: x + x.std() / 2) for name in ("height", "income", "refund", "rating", "age")),
        *((name, lambda x: x * 100) for name in ("height", "income", "refund", "rating")),
        ("income", lambda x: x / 2.2),
        ("height", lambda x: some(x, 0.08, np.nan)),
        ("age", lambda x: some(x, 0.2, np.nan)),
        ("plan", lambda x: some(x, 0.08, "family")),
        ("plan", lambda x: some(x, 0.15, "pro")),
        ("street", lambda x: some(x, 0.25, "s77")),
        ("street", lambda x: some(x, 0.25, "new street")),
        ("day", lambda x: x + pd.Timedelta(days=60)),
    ],
)
def test_a_change_is_flagged_on_its_column_alone(regression, name, change):
    rows = customers(1000, seed=1)
    assert flagged(*regression, rows.assign(**{name: change(rows[name])})) == [name]


def test_a_sample_of_a_batch_gives_its_shares(regression):
    rows = customers(20_000, seed=1)
    rows = rows.assign(plan=some(rows["plan"], 0.3, "family"), height=rows["height"] + 10)
    report = measure_drift(count(*regression, rows, most_rows=4000))
    columns = {column.name: column for column in report.columns}
    assert (report.n_rows, report.columns[0].name, report.expected_error) == (20_000, "height", None)
    assert report.predictions.drifted
    assert (columns["plan"].blank_share, columns["plan"].unseen_share) == (0, pytest.approx(0.3))
    assert columns["age"].blank_share == pytest.approx(0.15, abs=0.02)
    assert [each.label for each in columns["plan"].bins] == ["basic", "plus", "pro", "(new levels)"]
    for column in report.columns:
        assert np.sum([(each.training, each.live) for each in column.bins], axis=0) == pytest.approx(1)


def test_time_passing_is_not_drift():
    rows = customers(500, seed=0)
    timed, later = watched(rows, spend(rows), time_column="day"), customers(500, seed=1)
    assert flagged(*timed, later.assign(day=later["day"] + pd.Timedelta(days=400))) == []
    assert flagged(*timed, later.assign(day=pd.Timestamp("1970-01-20"))) == ["day"]


def test_a_shallow_tree_is_judged_against_its_own_answers():
    rows = customers(1000, seed=0)
    tree = watched(rows, spend(rows), ensembles.DecisionTree(max_depth=3))
    assert not measure_drift(count(*tree, customers(5000, seed=1))).predictions.drifted


@pytest.mark.parametrize("cuts", [[175], [165, 180]])
def test_a_classifier_expects_more_errors_on_harder_rows(cuts):
    rows, new = customers(3000, seed=0), customers(4000, seed=1)
    model, distribution = watched(rows, np.digitize(spend(rows), cuts))
    is_wrong = model.predict(new) != np.digitize(spend(new, seed=2), cuts)
    is_hard = model.predict_proba(new).max(axis=1) < 0.8
    usual, hard = (measure_drift(count(model, distribution, part)) for part in (new, new[is_hard]))
    # On tables this small, each side has a standard error of nearly a point.
    assert usual.expected_error == pytest.approx(is_wrong.mean(), abs=0.03)
    assert hard.expected_error == pytest.approx(is_wrong[is_hard].mean(), abs=0.04)
    assert (usual.predictions.drifted, hard.predictions.drifted) == (False, True)


def test_columns_that_are_empty_constant_or_huge_have_a_distribution():
    rows = customers(200, seed=0)
    rows = rows.assign(empty=np.nan, constant=0.0, huge=np.where(rows["age"] > 50, np.finfo(float).min, 1.0))
    model, distribution = watched(rows, spend(rows), time_column="empty")
    assert flagged(model, distribution, rows) == flagged(model, distribution, rows.head(0)) == []
    assert set(flagged(model, distribution, rows.assign(empty=1.0, constant=1e-9))) == {"empty", "constant"}
