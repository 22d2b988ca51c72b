"""The split search against brute force. Splits are compared by impurity, so that ties do no harm."""

import itertools

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles.splitting import ranks
from tests.ensembles import naive

TARGETS = [(0, "squared_error"), (2, "gini"), (2, "entropy"), (3, "gini"), (11, "gini"), (11, "entropy")]


def searched_nodes(model, data):
    """For each node of the first member: its candidate columns, targets and weights, and who went left."""
    member, levels = model.members[0], data.schema.feature_levels
    values = np.array([naive.with_derived(member, levels, row) for row in data.matrix])
    columns = np.delete(values, np.flatnonzero(levels), axis=1)
    rows_of = naive.rows_by_node(model, member, data.matrix)
    assert len(rows_of) == member.n_nodes, "a node has no rows"
    for node, rows in rows_of.items():
        left = np.isin(rows, rows_of[member.splits.children[node, 0]]) if node >= 0 else None
        yield columns[rows], data.y[rows], data.weights[rows], left


@pytest.mark.parametrize(("n_classes", "criterion"), TARGETS)
@pytest.mark.parametrize(("n_rows", "min_rows", "max_depth"), [(70, 1, None), (330, 4, 3)])
def test_every_split_of_a_tree_is_the_best(n_classes, criterion, n_rows, min_rows, max_depth):
    data, _ = naive.messy_table(n_rows + n_classes, n_rows, n_classes)
    learner = ensembles.DecisionTree(criterion=criterion, min_samples_leaf=min_rows, max_depth=max_depth)
    for columns, y, weights, left in searched_nodes(learner.grow(data, seed=1), data):
        best = naive.lowest_cost(columns, y, weights, criterion, min_rows)
        if left is not None:
            assert min(left.sum(), (~left).sum()) >= min_rows
            assert naive.cost_of(left, y, weights, criterion) == pytest.approx(best, abs=1e-8)
        elif max_depth is None:
            assert len(set(y)) == 1 or best == np.inf


@pytest.mark.parametrize(("n_classes", "criterion"), TARGETS)
def test_a_forest_is_exact_in_small_nodes_and_close_in_large(n_classes, criterion):
    data, _ = naive.messy_table(n_classes, 300, n_classes)
    learner = ensembles.RandomForest(
        n_estimators=2, bootstrap=False, max_features="all", criterion=criterion, max_depth=5
    )
    small, large = [], []
    for columns, y, weights, left in searched_nodes(learner.grow(data, seed=1), data):
        if left is not None:
            whole = naive.impurity(y, weights, criterion)
            best_gain = whole - naive.lowest_cost(columns, y, weights, criterion, 1)
            gain = whole - naive.cost_of(left, y, weights, criterion)
            (small if len(y) <= 64 else large).append((gain, best_gain))
    (gains, best_gains), (large_gain, large_best_gain) = np.transpose(small), np.sum(large, axis=0)
    assert gains == pytest.approx(best_gains, abs=1e-8)
    assert large_gain > 0.98 * large_best_gain


@pytest.mark.parametrize(("n_classes", "criterion"), TARGETS[:3])
@pytest.mark.parametrize("seed", range(4))
def test_the_first_split_of_a_category_is_the_best_of_all_subsets(n_classes, criterion, seed):
    data, X = naive.messy_table(seed, 120, n_classes)
    levels = X.colour.fillna("blank")
    model = ensembles.DecisionTree(max_depth=1, criterion=criterion).train(
        X[["colour"]], data.y, task=data.target.task, weights=data.weights
    )
    outputs = model.outputs(model.schema.encode(X[["colour"]]).matrix)[:, 0]
    subsets = [s for size in range(1, 6) for s in itertools.combinations(levels.unique(), size)]
    best = min(naive.cost_of(levels.isin(s).to_numpy(), data.y, data.weights, criterion) for s in subsets)
    assert naive.cost_of(outputs == outputs[0], data.y, data.weights, criterion) == pytest.approx(best)


@pytest.mark.parametrize("n_rows", [5_000, 70_000])
def test_a_forest_finds_a_sharp_step_exactly(n_rows):
    x = np.random.default_rng(0).random((n_rows, 1))
    y = x[:, 0] > 0.3137
    model = ensembles.RandomForest(n_estimators=2, bootstrap=False, max_depth=1).train(x, y, seed=0)
    assert (model.predict(x) == y).all()


def test_an_outlier_that_crowds_the_buckets_hides_no_cut():
    # In the node where `group` is 1, one row lies thousands of ranks from the rest.
    x = np.concatenate([np.arange(200.0), [1e6], 1000 + np.arange(20_000.0)])
    group = np.arange(len(x)) <= 200
    y = np.where(group, 100.0 + (x >= 77), 0.0)
    learner = ensembles.RandomForest(
        n_estimators=2, bootstrap=False, max_features="all", max_depth=2, min_samples_leaf=5
    )
    X = pd.DataFrame({"x": x, "group": group})
    assert (learner.train(X, y, task="regression", seed=0).predict(X) == y).all()


@pytest.mark.parametrize(("n_classes", "criterion"), TARGETS)
def test_leaves_and_impurity_decreases_match_the_rows(n_classes, criterion):
    data, _ = naive.messy_table(5, 150, n_classes)
    model = ensembles.DecisionTree(criterion=criterion, max_depth=4).grow(data, seed=0)
    member, weights = model.members[0], data.weights / data.weights.mean()
    rows_of = naive.rows_by_node(model, member, data.matrix)
    targets = np.eye(n_classes)[data.y.astype(int)] if n_classes > 2 else data.y[:, None]
    decreases = np.zeros(data.matrix.shape[1] + member.projection.n_outputs)
    for node, rows in rows_of.items():
        if node < 0:
            expected = np.average(targets[rows], axis=0, weights=weights[rows])
            assert member.leaves.dense(model.n_outputs)[~node] == pytest.approx(expected)
            assert member.leaves.weight[~node] == pytest.approx(weights[rows].sum())
        else:
            left = np.isin(rows, rows_of[member.splits.children[node, 0]])
            whole = naive.impurity(data.y[rows], weights[rows], criterion)
            decreases[member.splits.feature[node]] += whole - naive.cost_of(
                left, data.y[rows], weights[rows], criterion
            )
    decreases[member.projection.feature] = decreases[data.matrix.shape[1] :]
    expected = decreases[: data.matrix.shape[1]]
    assert model.impurity[0] / model.impurity.sum() == pytest.approx(expected / expected.sum())


def test_a_wide_table_s_copy_by_row_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.integers(0, 9, (50_000, 40)), rng.random((50_000, 40))])
    X[rng.random(X.shape) < 0.05] = np.nan
    data = ensembles.TrainingData.prepare(X, np.nansum(X[:, 38:42], axis=1))
    assert len(
        ranks.rank_matrix(X, data.schema.feature_levels, np.arange(80), spare_columns=0, threads=2).by_row
    )
    learner = ensembles.RandomForest(n_estimators=2, max_features=5)
    with_copy = learner.grow(data, seed=0).to_bytes()
    monkeypatch.setattr(ranks, "_WIDE", 1000)
    assert learner.grow(data, seed=0).to_bytes() == with_copy
