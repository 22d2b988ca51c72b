"""Shapley values against their definition: a sum over every coalition of columns."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles import DecisionJungle, DecisionTree, GradientBoosting, InputError, RandomForest, RotationForest
from ensembles.model.member import NUMERIC
from tests.ensembles import naive
from tests.ensembles.tables import every_learner, mixed_table

KINDS = ["regression", "binary", "multiclass"]


def brute_force(worth, n_columns):
    values = np.zeros(n_columns)
    for size in range(n_columns):
        for others in itertools.combinations(range(n_columns), size):
            without = worth(set(others))
            for column in set(range(n_columns)) - set(others):
                values[column] += (worth({*others, column}) - without) / (
                    n_columns * math.comb(n_columns - 1, size)
                )
    return worth(set()), values


def expected_output(model, member, row, known):
    """Follows the row at splits on known columns, and the training weight at the others."""
    if member.is_sequence:
        by_tree = [expected_output(model, tree, row, known)[0] for tree in naive.trees_of(member)]
        return np.bincount(member.trees.output, by_tree, model.n_outputs)
    splits, leaves, projection, *_ = member
    outputs = leaves.dense(model.n_outputs)

    def visit(node):
        if node < 0:
            return leaves.weight[~node], outputs[~node]
        (left_weight, left), (right_weight, right) = map(visit, splits.children[node])
        weight, feature = left_weight + right_weight, splits.feature[node]
        if feature < len(row):
            value = row[feature]
        else:
            term = projection.start[feature - len(row)]
            feature, table = projection.feature[term], projection.table[term]
            assert table != NUMERIC
            level = model.schema.feature_levels[feature] if np.isnan(row[feature]) else int(row[feature])
            value = (projection.level_values[table + level] - projection.centre[term]) * projection.weight[
                term
            ]
        if model.schema.feature_columns[feature] not in known:
            return weight, (left_weight * left + right_weight * right) / weight
        goes_right = splits.blank_right[node] if np.isnan(value) else value > splits.threshold[node]
        return weight, right if goes_right else left

    return visit(0 if len(splits.feature) else -1)[1]


def answers(model, outputs):
    return outputs if model.classes is None else model.probabilities(outputs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("learner", [DecisionTree(), RandomForest(n_estimators=3)], ids=["tree", "forest"])
def test_tree_shap_agrees_with_brute_force(learner, kind):
    X, y = mixed_table(kind, 120)
    model = learner.train(X, y, weights=np.random.default_rng(0).uniform(0.2, 2, len(y)), seed=0)
    rows = mixed_table(kind, 4, seed=1)[0]
    rows.loc[0, ["count", "colour"]] = np.nan
    matrix = model.schema.encode(rows).matrix
    explanation = ensembles.explain(model, matrix)
    assert explanation.method == "tree_shap"
    for index, row in enumerate(matrix):

        def worth(known, row=row, explained=explanation.classes[index]):
            outputs = np.mean(
                [expected_output(model, member, row, known) for member in model.members], axis=0
            )
            return answers(model, outputs[None])[0, explained]

        base_value, values = brute_force(worth, 4)
        assert explanation.base_values[index] == pytest.approx(base_value, abs=1e-12)
        np.testing.assert_allclose(explanation.contributions[index], values, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_boosting_s_contributions_are_its_scores_shapley_values_carried_through_the_link(kind):
    X, y = mixed_table(kind, 120)
    model = GradientBoosting(n_bags=2, max_iter=6, learning_rate=0.4).train(X, y, seed=0)
    row, (part,) = model.schema.encode(X[:1]).matrix[0], model.aggregation.parts
    explanation = ensembles.explain(model, row[None])

    def scores(known):
        return np.mean([expected_output(model, member, row, known) for member in model.members], axis=0)

    by_output = [brute_force(lambda known, k=k: scores(known)[k], 4) for k in range(model.n_outputs)]
    start, shapley = map(np.array, zip(*by_output, strict=True))
    way = start + np.linspace(0, 1, 2001)[:, None] * shapley.sum(axis=1)

    def answer(points):
        return answers(model, part.outputs(points))[:, explanation.classes[0]]

    slopes = [
        (answer(way + nudge) - answer(way - nudge)).mean() / 2e-5 for nudge in np.eye(len(start)) * 1e-5
    ]
    assert explanation.method == "tree_shap"
    np.testing.assert_allclose(explanation.contributions[0], slopes @ shapley, atol=2e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "learner", [RotationForest(n_estimators=5), DecisionJungle()], ids=["rotation", "jungle"]
)
def test_sampled_values_converge_to_brute_force(learner, kind):
    X, y = mixed_table(kind)
    model = learner.train(X, y, seed=0)
    matrix = model.schema.encode(X).matrix
    row, background = matrix[:1], matrix[1:9]
    explained = ensembles.explain(model, row, background=background).classes[0]

    def worth(known):
        points = np.where(np.isin(model.schema.feature_columns, list(known)), row, background)
        return answers(model, model.outputs(points))[:, explained].mean()

    base_value, exact = brute_force(worth, 4)
    misses = []
    for samples in (16, 16_000):
        explanation = ensembles.explain(model, row, background=background, samples=samples)
        assert (explanation.method, explanation.base_values[0]) == (
            "sampled_shapley",
            pytest.approx(base_value),
        )
        misses.append(np.abs(explanation.contributions[0] - exact).max())
    assert misses[1] < min(misses[0], 0.02 * np.abs(exact).max())


@every_learner
@pytest.mark.parametrize("kind", KINDS)
def test_contributions_add_up_and_do_not_depend_on_the_batch(learner, kind):
    X, y = mixed_table(kind)
    X["constant"] = 1.0
    model = ensembles.load(learner.train(X, y, seed=0).to_bytes())
    matrix = model.schema.encode(X).matrix
    batch = ensembles.explain(model, matrix[:70], background=matrix, samples=8)
    # The value, the positive class's probability, or the predicted class's.
    expected = model.outputs(matrix[:70]).max(axis=1)
    np.testing.assert_array_equal(batch.values, expected)
    np.testing.assert_allclose(batch.base_values + batch.contributions.sum(axis=1), expected, atol=1e-10)
    assert not batch.contributions[:, -1].any()
    alone = ensembles.explain(model, matrix[66:67], background=matrix, samples=8, threads=1)
    np.testing.assert_array_equal(alone.contributions[0], batch.contributions[66])


def test_deep_trees_on_many_columns_stay_additive():
    random = np.random.default_rng(0)
    X = random.random((3000, 150)) < 0.03
    model = DecisionTree().train(X, random.normal(size=len(X)), seed=0)
    explanation = ensembles.explain(model, model.schema.encode(X[:10]).matrix)
    total = explanation.base_values + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, model.predict(X[:10]), atol=1e-9)


def test_a_label_chooses_the_class_to_explain():
    X, y = mixed_table("multiclass")
    model = RandomForest(n_estimators=5).train(X, y, seed=0)
    matrix = model.schema.encode(X[:5]).matrix
    by_label = [ensembles.explain(model, matrix, label=label) for label in model.classes.tolist()]
    np.testing.assert_array_equal(by_label[2].values, model.predict_proba(X[:5])[:, 2])
    np.testing.assert_allclose(sum(explanation.contributions for explanation in by_label), 0, atol=1e-12)
    with pytest.raises(InputError, match="not one of the model's classes"):
        ensembles.explain(model, matrix, label=9)


@every_learner
@pytest.mark.parametrize("column", ["size", "count", "colour", "day"])
def test_partial_dependence_is_the_mean_prediction_with_the_column_set(learner, column):
    X, y = mixed_table("multiclass", 200)
    model = learner.train(X, y, seed=0)
    dependence = ensembles.partial_dependence(model, model.schema.encode(X).matrix, column, points=5)
    assert 4 <= len(dependence.grid) <= 5
    expected = [model.predict_proba(X.assign(**{column: value})).mean(axis=0) for value in dependence.grid]
    np.testing.assert_allclose(dependence.values.T, expected)


def test_a_column_that_is_mostly_zero_still_gets_a_grid():
    X = pd.DataFrame({"gain": np.r_[np.zeros(950), np.arange(1, 51)]})
    model = DecisionTree().train(X, X["gain"] * 1.5, seed=0)
    dependence = ensembles.partial_dependence(model, model.schema.encode(X).matrix, "gain", points=11)
    assert dependence.grid == list(range(0, 51, 5))
