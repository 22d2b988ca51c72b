"""The predictor, out-of-bag votes and permutation importance against a plain Python walk."""

import numpy as np
import pytest

import ensembles
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.votes import Votes
from tests.ensembles import naive

every_learner = pytest.mark.parametrize(
    "learner", naive.small_learners(min_samples_leaf=2), ids=naive.name_of
)


@every_learner
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_outputs_equal_a_plain_walk_in_any_batch(learner, n_classes):
    data, _ = naive.messy_table(1, 300, n_classes)
    model = learner.grow(data, seed=0)
    matrix = model.schema.encode(naive.messy_table(2, 290, n_classes)[1]).matrix
    matrix[::7, 0] = np.nan  # a column that had no blanks
    expected = sum(naive.member_outputs(model, member, matrix) for member in model.members) / len(
        model.members
    )

    expected = model.aggregation.outputs([expected])
    assert (model.outputs(matrix) == expected).all()
    assert (model.outputs(np.ascontiguousarray(matrix)) == expected).all()
    assert (model.outputs(matrix[::-2]) == expected[::-2]).all()
    for size in (0, 1, 2, 45, 136, 137):
        assert (model.outputs(matrix[:size]) == expected[:size]).all()
    assert (model.outputs(np.tile(matrix, (110, 1)), threads=3) == np.tile(expected, (110, 1))).all()


@pytest.mark.parametrize("learner", naive.small_forests(min_samples_leaf=2), ids=naive.name_of)
def test_leaves_hold_the_rows_that_reach_them(learner):
    data, _ = naive.messy_table(3, 400, 0)
    model = learner.grow(data, seed=0)
    for index, member in enumerate(model.members[:8]):
        bag = np.setdiff1d(np.arange(data.n_rows), learner.held_out(data, 0)(index))
        rows_of = naive.rows_by_node(model, member, data.matrix[bag])
        assert len(rows_of) == member.n_nodes
        if learner.algorithm != "random_forest":  # whose rows weigh as often as they were drawn
            for leaf, value in enumerate(member.leaves.value):
                rows = bag[rows_of[~leaf]]
                assert value == pytest.approx(np.average(data.y[rows], weights=data.weights[rows]))


@pytest.mark.parametrize("n_classes", [0, 4])
@pytest.mark.parametrize("n_rows", [40, 300])
def test_votes_come_only_from_members_that_never_saw_the_row(n_classes, n_rows):
    data, _ = naive.messy_table(4, n_rows, n_classes)
    learner = ensembles.RandomForest(n_estimators=6)
    model, held_out = learner.grow(data, seed=3), learner.held_out(data, 3)
    sums, votes = np.zeros((data.n_rows, model.n_outputs)), np.zeros(data.n_rows)
    for index, member in enumerate(model.members):
        rows = held_out(index)
        sums[rows] += naive.member_outputs(model, member, data.matrix[rows])
        votes[rows] += 1
    fast = Votes(model, data, np.arange(n_rows), held_out, threads=2)
    for members in (range(1), range(1, 4), range(4, 6)):
        fast.add(members)
    assert (fast.sums == sums).all()
    assert (fast.counts == votes).all()


@every_learner
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_permutation_equals_shuffling_and_predicting_again(learner, n_classes):
    """Two held-out rows can only keep their values or swap them, in every column alike."""
    data, _ = naive.messy_table(6, 200, n_classes)
    model = learner.grow(data, seed=0)

    def error(member, matrix, rows):
        outputs = model.aggregation.outputs([naive.member_outputs(model, member, matrix)])
        if not n_classes:
            return np.average((outputs[:, 0] - data.y[rows]) ** 2, weights=data.weights[rows])
        shares = model.probabilities(outputs)
        if n_classes > 2 and (np.sort(shares)[:, -1] == np.sort(shares)[:, -2]).any():
            return np.nan  # a tie may go either way
        return np.average(shares.argmax(axis=1) != data.y[rows], weights=data.weights[rows])

    n_swapped = 0
    for first in range(0, 40, 2):
        rows = np.array([first, first + 1], np.uint32)
        fast = loss_increases(model, data, lambda _, rows=rows: rows, first=first, threads=1)
        for member, increases in zip(model.members[:2], fast, strict=False):
            expected = []
            for column in range(data.matrix.shape[1]):
                swapped = data.matrix[rows]
                swapped[:, column] = swapped[::-1, column]
                expected.append(error(member, swapped, rows) - error(member, data.matrix[rows], rows))
            if increases.any():
                known = ~np.isnan(expected)
                assert increases[known] == pytest.approx(np.array(expected)[known])
                n_swapped += 1
    assert n_swapped > 2


def test_permutation_reaches_every_column_of_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 150))
    data = ensembles.TrainingData.prepare(X, X[:, 3] + X[:, 149] + rng.normal(0, 0.1, 3000))
    learner = ensembles.RandomForest(n_estimators=4)
    increases = loss_increases(learner.grow(data, seed=0), data, learner.held_out(data, 0), threads=2).mean(
        axis=0
    )
    assert set(np.flatnonzero(increases > 0.05)) == {3, 149}
    assert np.count_nonzero(increases) > 128


def test_a_code_that_is_no_level_counts_as_a_blank():
    data, _ = naive.messy_table(0, 200, 0)
    model = ensembles.RandomForest(n_estimators=5).grow(data, seed=0)
    matrix = np.tile(data.matrix[0], (3, 1))
    matrix[:, data.schema.feature_levels > 0] = [[np.nan], [-1], [1e9]]
    assert len(np.unique(model.outputs(matrix))) == 1


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_lazy_walk_changes_no_answer_or_importance(n_classes, monkeypatch):
    data, _ = naive.messy_table(5, 2000, n_classes)
    learner = ensembles.RotationForest(n_estimators=3)
    model = learner.grow(data, seed=0)

    def results():
        return model.outputs(data.matrix), loss_increases(model, data, learner.held_out(data, 0), threads=1)

    outputs, increases = results()
    monkeypatch.setattr("ensembles.model.walking._MOST_OUTPUTS_AHEAD", 0)
    lazy_outputs, lazy_increases = results()
    assert increases.any()
    np.testing.assert_array_equal(lazy_outputs, outputs)
    np.testing.assert_array_equal(lazy_increases, increases)
