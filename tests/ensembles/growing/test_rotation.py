import numpy as np
import pandas as pd
import pydantic
import pytest

import ensembles


def rotations(X, y, **params):
    """Each tree's matrix over the scaled columns. The trees are deep enough to use every component."""
    model = ensembles.RotationForest(n_estimators=4, **params).train(X, y, seed=0)
    for projection in (member.projection for member in model.members):
        matrix = np.zeros((projection.n_outputs, X.shape[1]))
        matrix[np.repeat(np.arange(len(matrix)), np.diff(projection.start)), projection.feature] = (
            projection.weight
        )
        yield matrix / np.linalg.norm(matrix, axis=0)


@pytest.fixture(scope="module")
def correlated():
    rng = np.random.default_rng(0)
    return rng.normal(size=(1500, 8)) @ rng.normal(size=(8, 8)) * np.logspace(-3, 4, 8), rng.integers(
        0, 3, 1500
    )


@pytest.mark.parametrize(
    ("params", "sizes"), [({"group_size": 3}, [2, 3, 3]), ({}, [4, 4]), ({"n_groups": 1}, [8])]
)
def test_rotations_are_orthogonal_sparse_and_differ_between_trees(correlated, params, sizes):
    matrices = list(rotations(*correlated, **params))
    for matrix in matrices:
        assert matrix @ matrix.T == pytest.approx(np.eye(8), abs=1e-9)
        assert sorted(map(len, {tuple(np.flatnonzero(row)) for row in matrix})) == sizes
    assert len({np.abs(matrix).round(6).tobytes() for matrix in matrices}) == 4


def test_components_are_principal(correlated):
    X, y = correlated
    model = ensembles.RotationForest(n_estimators=1, n_groups=1, class_subsets=False).train(X, y, seed=0)
    projection = model.members[0].projection
    components = (X[:, projection.feature] * projection.weight).reshape(len(X), 8, 8).sum(axis=2)
    assert (
        np.abs(np.corrcoef(components.T) - np.eye(8)).max()
        < 0.15
        < np.abs(np.corrcoef(X.T) - np.eye(8)).max()
    )


def test_a_diagonal_boundary_is_learned_better_with_rotation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4200, 1)) + rng.normal(size=(4200, 2)) * 0.2
    y = X[:, 0] > X[:, 1]

    def accuracy(**params):
        model = ensembles.RotationForest(n_estimators=20, **params).train(X[:200], y[:200], seed=0)
        return np.mean(model.predict(X[200:]) == y[200:])

    assert accuracy() > 0.97 > accuracy(group_size=1) + 0.04


AWKWARD = {
    "one column": lambda X, y: (X[["a"]], y),
    "constant columns": lambda X, y: (X.assign(c=1.0, d=0.0, e=np.nan), y),
    "only constant columns": lambda X, y: (X * 0, y),
    "b = 2a": lambda X, y: (X.assign(b=2 * X.a), y),
    "a class of one row": lambda X, y: (X, np.append(y[:-1], 2)),
    "a column scaled by 1e6": lambda X, y: (X.assign(b=X.b * 1e6), y),
    "categories": lambda X, y: (X.assign(few=list("xyz") * 40, many=[f"c{n % 30}" for n in range(120)]), y),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_probabilities_and_importances_by_column(case):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["a", "b"])
    X, y = AWKWARD[case](X, (X.a > 0).to_numpy().astype(int))
    learner, data = ensembles.RotationForest(n_estimators=10), ensembles.TrainingData.prepare(X, y)
    model = ensembles.evaluate(learner, learner.grow(data, seed=0), data)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    for importances in model.report["importances"].values():
        assert {entry["feature"] for entry in importances} == set(X.columns)
    if case != "only constant columns":
        assert np.mean(model.predict(X) == y) > 0.97
        assert model.report["importances"]["permutation"][0]["feature"] in (
            ("a", "b") if case == "b = 2a" else "a"
        )


def test_a_wide_table_keeps_only_the_components_that_are_tested():
    rng = np.random.default_rng(0)
    model = ensembles.RotationForest(n_estimators=3).train(
        rng.normal(size=(60, 6000)), np.arange(60) % 2, seed=0
    )
    assert all(
        0 < len(member.projection.feature) <= 4 * len(member.splits.feature) for member in model.members
    )


def test_groups_are_given_one_way():
    with pytest.raises(pydantic.ValidationError, match="not both"):
        ensembles.RotationForest(group_size=2, n_groups=2)


def test_small_nodes_of_a_wide_table_still_find_its_few_useful_columns():
    X = np.random.default_rng(0).normal(size=(2000, 600))
    y = X[:, :4].sum(axis=1)

    def train(threads=2, **params):
        learner = ensembles.RotationForest(n_estimators=8, **params)
        return learner.train(X[:500], y[:500], seed=0, threads=threads)

    def error(model):
        return np.mean((model.predict(X[500:]) - y[500:]) ** 2)

    tapered, whole = train(), train(max_features="all")
    assert tapered.to_bytes() == train(threads=1).to_bytes()
    assert not np.array_equal(tapered.predict(X), whole.predict(X))
    assert error(tapered) < 1.05 * error(whole)
