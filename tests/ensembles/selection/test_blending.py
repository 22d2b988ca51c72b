import itertools
import types

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles import TrainingData
from ensembles.selection import blending
from ensembles.selection.weighing import Marks, blend_unflattered, greedy_weights
from tests.ensembles.model.exports.test_onnx import assert_close
from tests.ensembles.tables import mixed_table


def auto(data, threads=None, options=None, **choices):
    plan = ensembles.auto_plan(
        task=data.target.task, n_rows=data.n_rows, n_features=data.matrix.shape[1], **choices
    )
    return ensembles.search(plan, data, seed=0, threads=threads, options=options)


def test_weights_follow_what_each_candidate_adds():
    """Two have independent errors, one with three times the other's variance. The third adds them up."""
    errors = np.random.default_rng(0).normal(size=(2, 30_000)) * [[1], [3**0.5]]
    marks = Marks(np.vstack([errors, 2 * errors.sum(axis=0)]), np.ones(30_000), is_regression=True)
    assert greedy_weights(marks) == pytest.approx([0.75, 0.25, 0], abs=0.05)


def test_a_row_s_own_target_has_no_say_in_the_weights_that_it_is_scored_with():
    random = np.random.default_rng(0)
    outputs, y, folds = list(random.normal(size=(3, 500, 1))), random.normal(size=500), np.arange(500) % 5
    before, after = (
        blend_unflattered(outputs, Marks.of(outputs, truth, np.ones(500), is_regression=True), folds)
        for truth in (y, np.where(folds == 0, 9 * outputs[0][:, 0], y))
    )
    assert (before == after)[folds == 0].all() and (before != after)[folds > 0].all()


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_the_model_is_the_weighted_mean_that_its_leaderboard_lists(kind):
    X, y = mixed_table(kind, 300)
    data = TrainingData.prepare(X, y)
    model = ensembles.load(auto(data).to_bytes())
    board = ensembles.Leaderboard(**model.report["leaderboard"])
    assert [trial.score for trial in board.trials] == sorted(trial.score for trial in board.trials)
    assert {trial.algorithm for trial in board.trials} == {
        "gradient_boosting",
        "random_forest",
        "rotation_forest",
    }
    weights = [part.weight for part in model.aggregation.parts]
    assert sorted(weights) == sorted(trial.weight for trial in board.trials if trial.chosen)
    assert sum(weights) == pytest.approx(1) and len(weights) > 1
    assert (auto(data, threads=1).outputs(data.matrix) == model.outputs(data.matrix)).all()
    assert_close(model, X)


def test_a_table_in_time_is_validated_forward():
    days = pd.date_range("2020-01-01", periods=400)
    trend = np.arange(400) / 10 + np.random.default_rng(0).normal(size=400)
    metrics = auto(TrainingData.prepare(pd.DataFrame({"day": days}), trend)).report["metrics"]
    assert [estimate["method"] for estimate in metrics["estimates"]] == ["forward", "out_of_bag"]


def test_where_the_future_is_harder_the_weights_come_from_the_latest_periods():
    """The target wanders, which a forest can follow out of bag from each row's neighbours in time."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2400, 4)), columns=list("abcd"))
    y = 3 * X.sum(axis=1) + np.repeat(random.normal(0, 4, 100), 24)
    X["hour"] = pd.date_range("2020-01-01", periods=2400, freq="h")
    report = auto(TrainingData.prepare(X, y)).report
    board = ensembles.Leaderboard(**report["leaderboard"])
    assert (report["metrics"]["method"], board.method, board.folds) == ("forward", "forward", 3)
    out_of_bag = report["metrics"]["estimates"][1]["error"] ** 0.5
    assert board.trials[0].score > 1.1 * out_of_bag
    assert board.trials[0].weight > board.trials[-1].weight


def test_validation_rows_give_the_headline():
    X, y = mixed_table("binary", 300)
    data = TrainingData.prepare(X[:200], y[:200])
    validation = TrainingData.encoded_for(data.schema, data.target, X[200:], y[200:])
    metrics = auto(data, options=ensembles.Options(validation)).report["metrics"]
    assert (metrics["method"], metrics["n_rows"]) == ("holdout", 100)


def test_when_time_is_up_boosting_keeps_its_rounds_and_no_more_candidates_start(monkeypatch):
    data = TrainingData.prepare(*mixed_table("regression", 600))
    # A clock that moves by a second whenever it is read, which is once for each turn of a sequence.
    clock = types.SimpleNamespace(
        monotonic=itertools.count().__next__, perf_counter=blending.time.perf_counter
    )
    monkeypatch.setattr(blending, "time", clock)
    model = auto(data, threads=1, max_seconds=20)
    assert (model.algorithm, len(model.report["leaderboard"]["trials"])) == ("gradient_boosting", 1)
    assert all(8 <= len(member.trees.output) <= 32 for member in model.members)
    assert model.report["metrics"]["r2"] > 0.3


@pytest.mark.parametrize("y", [["a", "b"], ["a", "a", "b", "c"], [0.5, 1.5, 2.5]])
def test_a_table_of_very_few_rows_is_blended_too(y):
    X = np.arange(len(y), dtype=float)[:, None]
    assert len(auto(TrainingData.prepare(X, y)).predict(X)) == len(y)
