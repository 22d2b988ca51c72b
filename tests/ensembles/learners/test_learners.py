"""What every algorithm promises: one model a seed, parameters that do what they say, progress and cancel."""

import itertools

import numpy as np
import pydantic
import pytest

import ensembles
from tests.ensembles import naive

every_learner = pytest.mark.parametrize("learner", naive.small_learners(), ids=naive.name_of)


@every_learner
@pytest.mark.parametrize("n_classes", [0, 3])
def test_one_seed_gives_one_model_on_any_threads_or_shards(learner, n_classes):
    data, _ = naive.messy_table(0, 5000, n_classes)
    whole = learner.grow(data, seed=7, threads=1).to_bytes()
    assert learner.grow(data, seed=7, threads=2).to_bytes() == whole
    assert learner.grow(data, seed=7, threads=8).to_bytes() == whole
    shards = [range(*ends) for ends in itertools.pairwise(sorted({0, 1, learner.n_members}))]
    parts = [ensembles.load(learner.grow(data, seed=7, members=shard).to_bytes()) for shard in shards]
    assert ensembles.merge(parts).to_bytes() == whole


@pytest.mark.parametrize("kind", [ensembles.RandomForest, ensembles.RotationForest, ensembles.DecisionJungle])
def test_a_member_does_not_depend_on_how_many_follow_it(kind):
    data, _ = naive.messy_table(0, 1000, 3)
    first_of_two = kind(n_estimators=2).grow(data, seed=7, members=range(1))
    alone = kind(n_estimators=1).grow(data, seed=7)
    np.testing.assert_array_equal(alone.outputs(data.matrix), first_of_two.outputs(data.matrix))


def test_a_drawn_seed_is_reported_and_repeats_the_model():
    data, _ = naive.messy_table(0, 100, 2)
    learner = ensembles.RandomForest(n_estimators=5)
    first, second = learner.grow(data), learner.grow(data)
    assert not np.array_equal(first.impurity, second.impurity)
    assert learner.grow(data, seed=first.seed).to_bytes() == first.to_bytes()


@pytest.mark.parametrize("learner", naive.small_learners(max_depth=3, min_samples_leaf=9), ids=naive.name_of)
def test_depth_and_leaf_size_hold(learner):
    data, _ = naive.messy_table(0, 300, 3)
    model = learner.grow(data, seed=0)
    for member in model.members:
        trees = naive.trees_of(member)
        assert max(max(naive.depths(tree).values()) for tree in trees) == 3
        if not member.is_sequence:  # Boosting reckons rows by their hessian, which its own tests check.
            assert min(map(len, naive.rows_by_node(model, member, data.matrix).values())) >= 9


@pytest.mark.parametrize(
    ("max_features", "count"), [(1, 1), (0.5, 10), ("sqrt", 4), ("log2", 4), ("all", 20), (1.0, 20)]
)
def test_features_a_split(max_features, count):
    """One column of twenty decides the class, so a root takes it exactly when it is drawn."""
    X = np.random.default_rng(0).random((60, 20))
    learner = ensembles.RandomForest(n_estimators=1500, max_depth=1, max_features=max_features)
    roots = [member.splits.feature[0] for member in learner.train(X, X[:, 7] > 0.5, seed=0).members]
    assert np.mean(np.equal(roots, 7)) == pytest.approx(count / 20, abs=0.035)


@pytest.mark.parametrize(
    ("bootstrap", "max_samples", "drawn", "held_out"),
    [
        (True, None, 2000, 0.368),
        (True, 0.5, 1000, 0.607),
        (False, 0.7, 1400, 0.3),
        (False, 500, 500, 0.75),
        (False, None, 2000, 0),
    ],
)
def test_sampling(bootstrap, max_samples, drawn, held_out):
    X = np.random.default_rng(0).random((2000, 2))
    data = ensembles.TrainingData.prepare(X, X[:, 0])
    learner = ensembles.RandomForest(
        n_estimators=2, bootstrap=bootstrap, max_samples=max_samples, min_samples_leaf=1
    )
    member, rows = learner.grow(data, seed=0).members[1], learner.held_out(data, 0)(1)
    assert member.leaves.weight.sum() == drawn
    assert len(rows) / 2000 == pytest.approx(held_out, abs=0.025)
    assert set(member.leaves.value) == set(np.delete(data.y, rows))
    assert ensembles.can_estimate_out_of_bag(learner, 2000) == bool(held_out)


def test_a_group_is_held_out_whole():
    groups = np.arange(300) // 5
    data = ensembles.TrainingData.prepare(np.arange(300.0)[:, None], np.arange(300) % 2, groups=groups)
    rows = ensembles.RandomForest().held_out(data, 0)(0)
    assert set(np.bincount(groups[rows], minlength=60)) == {0, 5}


@every_learner
def test_class_weights_raise_a_rare_class_s_recall(learner):
    rng = np.random.default_rng(0)
    y = rng.random(8000) < 0.05
    X = rng.normal(size=(8000, 4)) + y[:, None] * 0.7
    recalls = []
    for weight in (1, 10, 1000):
        weighted = learner.model_validate(learner.model_dump() | {"class_weight": {"true": weight}})
        recalls.append(weighted.train(X[:4000], y[:4000], seed=0).predict(X[4000:][y[4000:]]).mean())
    assert recalls[0] <= recalls[1] <= recalls[2]
    assert recalls[2] > recalls[0] + 0.3


@pytest.mark.parametrize("learner", naive.small_learners()[1:], ids=naive.name_of)
def test_progress_rises_to_one_and_raising_cancels(learner):
    data, _ = naive.messy_table(0, 9000, 2)
    heard = []
    learner.grow(data, seed=0, threads=2, progress=heard.append)
    assert len(heard) > 1
    assert heard == sorted(heard)
    assert heard[-1] == 1

    def cancel(_):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        learner.model_copy(update={"n_estimators": 100_000}).grow(data, seed=0, threads=2, progress=cancel)


@pytest.mark.parametrize(
    "params",
    [
        {"trees": 5},
        {"n_estimators": 0},
        {"max_depth": True},
        {"max_features": 1.5},
        {"max_features": "most"},
        {"class_weight": {"a": -1}},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(pydantic.ValidationError, match=next(iter(params))):
        ensembles.RandomForest(**params)


@pytest.mark.parametrize(
    ("params", "n_classes"),
    [
        ({"criterion": "gini"}, 0),
        ({"criterion": "squared_error"}, 2),
        ({"class_weight": "balanced"}, 0),
        ({"class_weight": {"7": 2}}, 2),
        ({"max_features": 9}, 2),
    ],
)
def test_a_parameter_that_does_not_suit_the_table_is_named(params, n_classes):
    with pytest.raises(ensembles.InputError) as raised:
        ensembles.RandomForest(**params).grow(naive.messy_table(0, 30, n_classes)[0])
    assert raised.value.field == next(iter(params))


@every_learner
@pytest.mark.parametrize("n_classes", [0, 3])
def test_members_grown_in_a_batch_are_those_grown_alone(learner, n_classes, monkeypatch):
    data, _ = naive.messy_table(2, 150, n_classes)
    together = learner.grow(data, seed=1, threads=1).to_bytes()
    monkeypatch.setattr("ensembles.learners.ensemble._MOST_ROWS", 1)
    assert learner.grow(data, seed=1, threads=1).to_bytes() == together
