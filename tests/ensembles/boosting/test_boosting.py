"""What a user of gradient boosting relies on: losses, constraints, categories and stopping."""

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles import GradientBoosting
from tests.ensembles import naive
from tests.ensembles.model.exports.test_onnx import assert_close


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n_classes", "params"),
    [
        (2, {}),
        (0, {}),
        (0, {"loss": "absolute_error"}),
        (0, {"loss": "quantile", "quantile": 0.8}),
        (0, {"loss": "poisson"}),
    ],
)
def test_a_monotone_column_never_moves_an_answer_the_wrong_way(seed, n_classes, params):
    data, X = naive.messy_table(seed, 300, n_classes)
    random = np.random.default_rng(seed)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(700, size=300), "D")
    monotone = dict(zip(["smooth", "gappy", "tied", "day"], random.choice([1, -1], 4).tolist(), strict=True))
    learner = GradientBoosting(
        monotone=monotone, max_iter=16, n_iter_no_change=None, max_leaf_nodes=20, learning_rate=0.5, **params
    )
    model = learner.train(X, data.y if n_classes else np.abs(data.y), weights=data.weights, seed=seed)
    moved = 0
    for column, direction in monotone.items():
        grid = np.unique(X[column].dropna())[:: 1 if column == "tied" else 5]
        swept = X[:30].loc[np.repeat(range(30), len(grid))].assign(**{column: np.tile(grid, 30)})
        steps = np.diff(model.outputs(model.schema.encode(swept).matrix).reshape(30, -1)) * direction
        assert steps.min() >= 0
        moved += steps.max() > 0
    assert moved


def test_monotone_is_about_the_positive_class_unless_another_is_named():
    amount = np.random.default_rng(0).random(400)
    X, y = pd.DataFrame({"amount": amount}), np.where(amount > 0.8, "fraud", "legit")
    for params in ({"monotone": {"amount": 1}}, {"monotone": {"amount": -1}, "monotone_class": "legit"}):
        assert (GradientBoosting(max_iter=60, **params).train(X, y, seed=0).predict(X) == y).mean() > 0.97


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_a_quantile_has_that_share_of_new_targets_below_it_wherever_the_noise_is(quantile):
    random = np.random.default_rng(0)
    X = random.random((8000, 2))
    y = 1e4 * (3 * X[:, 0] + random.exponential(0.1 + X[:, 1]))
    params = {"loss": "absolute_error"} if quantile == 0.5 else {"loss": "quantile", "quantile": quantile}
    is_below = y[4000:] < GradientBoosting(**params).train(X[:4000], y[:4000], seed=0).predict(X[4000:])
    for rows in (X[4000:, 1] < 0.5, X[4000:, 1] >= 0.5):
        assert is_below[rows].mean() == pytest.approx(quantile, abs=0.05)


def test_poisson_finds_rates_and_never_answers_below_zero():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((4000, 2)), columns=["a", "b"])
    rate = np.exp(5 * X.a - 3)
    model = GradientBoosting(loss="poisson").train(X, random.poisson(rate), task="regression", seed=0)
    assert np.median(np.abs(np.log(model.predict(X) / rate))) < 0.15
    assert_close(model, X)


def test_poisson_is_validated_forward_from_a_past_of_only_zeros():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(600)})
    sales = random.poisson(3, 600) * (np.arange(600) >= 560)
    data = ensembles.TrainingData.prepare(X, sales, task="regression", times=np.arange(600))
    learner = GradientBoosting(loss="poisson", max_iter=16)
    metrics = ensembles.evaluate(learner, learner.grow(data, seed=0), data).report["metrics"]
    assert metrics["method"] == "forward"
    assert 0 < metrics["error"] < np.inf

    past = learner.grow(data.take(np.arange(560)), seed=0)
    assert past.predict(X) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("params", "y", "field"),
    [
        ({"loss": "poisson"}, "signed", "loss"),
        ({"loss": "poisson"}, "two", "loss"),
        ({"loss": "log_loss"}, "signed", "loss"),
        ({"monotone": {"absent": 1}}, "signed", "monotone"),
        ({"monotone": {"colour": 1}}, "signed", "monotone"),
        ({"monotone": {"smooth": 1}}, "three", "monotone"),
        ({"monotone": {"smooth": 1}, "monotone_class": "maybe"}, "two", "monotone_class"),
    ],
)
def test_a_parameter_that_does_not_suit_the_table_is_named(params, y, field):
    _, X = naive.messy_table(0, 60, 0)
    targets = {"signed": X.smooth, "two": X.smooth > 0, "three": list("abc") * 20}
    with pytest.raises(ensembles.InputError) as refusal:
        GradientBoosting(**params).train(X, targets[y])
    assert refusal.value.field == field


def test_noise_is_not_learned_not_even_from_a_category_of_rare_levels():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(4000), "id": random.integers(1000, size=4000).astype(str)})
    X["shop"], y = random.integers(300, size=4000).astype(str), random.random(4000) < 0.5
    model = GradientBoosting().train(X, y, seed=0)
    assert sum(len(member.trees.output) for member in model.members) < 200
    assert model.predict_proba(X)[:, 1].std() < 0.04


def test_a_table_with_nothing_to_learn_gives_the_base_everywhere():
    X = pd.DataFrame({"constant": np.ones(30)})
    model = ensembles.load(GradientBoosting().train(X, ["a", "b", "c", "c", "c"] * 6, seed=0).to_bytes())
    assert model.predict_proba(X[:1])[0] == pytest.approx([0.2, 0.2, 0.6])
    assert not ensembles.explain(model, np.ones((1, 1))).contributions.any()
    assert "add 0.0" in ensembles.to_rules(ensembles.view_member(model, 0))
    assert_close(model, X)


def test_pairs_of_rare_levels_are_learned_and_served_in_every_way():
    random = np.random.default_rng(0)
    manager, resource = random.integers(25, size=(2, 5000))
    X = (
        pd.DataFrame({"manager": manager, "resource": resource})
        .astype(str)
        .radd("n")
        .mask(random.random((5000, 2)) < 0.02)
    )
    X["noise"], y = random.random(5000), (random.random((25, 25)) < 0.5)[manager, resource]
    learner, data = GradientBoosting(max_iter=40), ensembles.TrainingData.prepare(X[:4000], y[:4000])
    model = ensembles.load(ensembles.evaluate(learner, learner.grow(data, seed=0), data).to_bytes())
    assert (model.predict(X[4000:]) == y[4000:]).mean() > 0.93
    importances = {each["feature"]: each["mean"] for each in model.report["importances"]["permutation"]}
    assert min(importances["manager"], importances["resource"]) > 0.3 > 0.02 > importances["noise"]

    X.loc[4000:4005, "manager"] = "never seen"
    assert_close(model, X[4000:])
    matrix = model.schema.encode(X[4000:4100]).matrix
    explanation = ensembles.explain(model, matrix)
    assert explanation.base_values + explanation.contributions.sum(axis=1) == pytest.approx(
        explanation.values
    )
    of_manager, of_resource, of_noise = np.abs(explanation.contributions).mean(axis=0)
    assert of_manager == pytest.approx(of_resource, rel=0.2) and of_noise < of_manager / 5

    views = {tree: ensembles.view_member(model, 0, tree=tree) for tree in range(8)}
    tree, root = next((tree, view.nodes[0]) for tree, view in views.items() if "&" in view.nodes[0].feature)
    for row, (_, cells) in zip(matrix[6:], X[4006:4100].fillna("").iterrows(), strict=True):
        is_listed = " & ".join(cells[root.feature.split(" & ")]) in root.levels
        assert ensembles.row_path(model, 0, row, tree=tree)[1] == (root.yes if is_listed else root.no)


def test_the_folds_that_stop_the_sequences_keep_groups_whole():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(150), 5)
    X = random.normal(size=(150, 4))[patient] + random.normal(size=(750, 4)) / 100
    data = ensembles.TrainingData.prepare(X, (random.random(150) < 0.5)[patient], groups=patient)
    learner = GradientBoosting()
    metrics = ensembles.evaluate(learner, learner.grow(data, seed=0), data).report["metrics"]
    assert metrics["method"] == "out_of_bag" and metrics["accuracy"] < 0.65


def test_monotone_keeps_its_class_in_a_past_where_the_other_is_the_rarer():
    random = np.random.default_rng(0)
    amount = np.concatenate([0.1 + 0.9 * random.random(700), 0.6 * random.random(300)])
    y = np.where(amount > 0.5, "ash", "elm")
    assert (y == "ash").mean() < 0.5 < (y[:700] == "ash").mean()
    data = ensembles.TrainingData.prepare(pd.DataFrame({"amount": amount}), y, times=np.arange(1000))
    learner = GradientBoosting(max_iter=60, monotone={"amount": 1})
    metrics = ensembles.evaluate(learner, learner.grow(data, seed=0), data).report["metrics"]
    assert metrics["method"] == "forward"
    assert metrics["accuracy"] > 0.95
