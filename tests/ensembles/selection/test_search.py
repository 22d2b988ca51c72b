import numpy as np
import pytest

import ensembles
from ensembles import InputError, Search, TrainingData
from ensembles.folds import assign_folds
from tests.ensembles.tables import coin_flips, mixed_table


def searched(data, seed=0, threads=None, **fields):
    return ensembles.search(
        Search(**fields).plan(task=data.target.task, seed=seed), data, seed=seed, threads=threads
    )


def forests(**params):
    return [{"algorithm": "random_forest", "params": {"n_estimators": 10, **params}}]


def test_trials_share_folds_and_the_winner_is_trained_on_every_row():
    X, y = mixed_table("regression")
    data = TrainingData.prepare(X, y)
    space = [
        *forests(max_depth=[2, None], n_estimators=[1, 4, 10]),
        {"algorithm": "rotation_forest", "params": {"n_estimators": [2, 3]}},
        {"algorithm": "decision_tree"},
    ]
    model = searched(data, space=space, metric="mae")
    trials = ensembles.Leaderboard(**model.report["leaderboard"]).trials
    assert [trial.chosen for trial in trials] == [True] + [False] * 8
    assert [trial.score for trial in trials] == sorted(trial.score for trial in trials)

    folds = assign_folds(data, None, seed=0)
    learners = [ensembles.LEARNERS[trial.algorithm](**trial.params) for trial in trials]
    for trial, learner in zip(trials, learners, strict=True):
        errors = []
        for held in (folds == fold for fold in range(5)):
            predicted = learner.grow(data.take(np.flatnonzero(~held)), seed=0).predict(X[held])
            errors.append(np.abs(predicted - y[held]).mean())
        assert (trial.score, trial.std) == pytest.approx((np.mean(errors), np.std(errors)))
        assert min(trial.train_seconds, trial.size_bytes, trial.predict_microseconds) > 0
    np.testing.assert_array_equal(model.predict(X), learners[0].grow(data, seed=0).predict(X))


def test_a_metric_that_is_better_when_higher_ranks_that_way():
    model = searched(
        TrainingData.prepare(*mixed_table("binary")), space=forests(max_depth=[1, 6]), metric="auc"
    )
    assert model.params["max_depth"] == 6


def test_the_winner_among_fifty_trials_on_coin_flips_reports_chance():
    space = forests(n_estimators=3, min_samples_leaf={"low": 1, "high": 30}, max_features=[1, 2, 3, 4])
    reported, best = [], []
    for seed in range(4):
        model = searched(
            TrainingData.prepare(*coin_flips(500, seed)), seed, threads=1, space=space, max_trials=50
        )
        assert len(model.report["leaderboard"]["trials"]) == 50
        reported.append(model.report["metrics"]["error"])
        best.append(model.report["leaderboard"]["trials"][0]["score"])
    assert np.mean(reported) == pytest.approx(0.5, abs=0.025)
    assert np.mean(best) < np.mean(reported) - 0.015


def test_random_draws_follow_the_seed_and_stay_in_range():
    search = Search(
        space=forests(max_depth={"low": 2, "high": 4}, max_samples={"low": 0.1, "high": 1.0, "log": True})
    )
    learners = search.plan(task="regression", seed=1).learners
    assert learners == search.plan(task="regression", seed=1).learners
    assert len(learners) == 20
    assert {learner.max_depth for learner in learners} == {2, 3, 4}
    assert all(0.1 <= learner.max_samples <= 1 for learner in learners)


def test_a_spent_time_budget_still_gives_a_model():
    model = searched(
        TrainingData.prepare(*mixed_table("binary")), space=forests(max_depth=[2, 3, 4]), max_seconds=1e-9
    )
    assert (model.report["leaderboard"]["n_planned"], len(model.report["leaderboard"]["trials"])) == (3, 1)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"space": forests(depth=[1])}, "search.space.params.depth"),
        ({"space": forests(max_depth=[3, -1])}, "search.space.params.max_depth"),
        ({"space": forests(max_depth={"low": 1, "high": 9}), "strategy": "grid"}, "search.strategy"),
        ({"space": forests(max_depth=[*range(1, 99)], min_samples_leaf=[*range(1, 99)])}, "search.space"),
        ({"space": forests(), "metric": "rmse"}, "search.metric"),
    ],
)
def test_a_search_that_cannot_run_names_the_field(fields, field):
    with pytest.raises(InputError) as refusal:
        searched(TrainingData.prepare(*mixed_table("binary")), **fields)
    assert refusal.value.field == field


@pytest.mark.parametrize("kind", ["regression", "multiclass"])
def test_auto_gives_a_whole_model_whose_report_holds_on_new_rows(kind):
    data = TrainingData.prepare(*mixed_table(kind, 300))
    plan = ensembles.auto_plan(task=data.target.task, n_rows=data.n_rows, n_features=data.matrix.shape[1])
    model = ensembles.load(ensembles.search(plan, data, seed=0).to_bytes())
    fresh = ensembles.evaluate_on(model, *mixed_table(kind, 2000, seed=1))
    assert fresh.error == pytest.approx(model.report["metrics"]["error"], rel=0.3)
    assert fresh.error < 0.6 * fresh.baseline_error
    assert model.report["importances"]["permutation"][0]["feature"] == "size"
    explanation = ensembles.explain(model, data.matrix[:2], background=data.matrix)
    np.testing.assert_allclose(
        explanation.base_values + explanation.contributions.sum(axis=1), explanation.values
    )


def test_folds_side_by_side_score_as_they_do_in_turn():
    X = np.random.default_rng(0).normal(size=(3000, 8))
    data = ensembles.TrainingData.prepare(X, X[:, 0] + X[:, 1] > X[:, 2])
    search = ensembles.Search(space=[{"params": {"n_estimators": [4, 8], "max_depth": [2, 5]}}])
    plan, heard = search.plan(task="classification", seed=0), []
    (indices,) = plan.rounds(data.matrix.size)
    assert len(plan.rounds(data.matrix.size, n_workers=2)) == 2
    options = ensembles.Options()
    splitting = ensembles.split_for_trials(plan, data, options, seed=0)
    in_turn, together = (
        ensembles.run_trials(
            plan, indices, splitting, options, seed=0, started_at=0, threads=threads, progress=progress
        )
        for threads, progress in ((1, None), (3, heard.append))
    )
    assert [trial.fold_scores for trial in together] == [trial.fold_scores for trial in in_turn]
    assert len({tuple(trial.fold_scores) for trial in together}) == 4
    assert heard == sorted(heard)
    assert heard[-1] == 1


def test_a_search_with_one_forward_window_reports_on_its_winner():
    x = np.random.default_rng(0).random((600, 1))
    data = TrainingData.prepare(x, np.sin(20 * x[:, 0]), times=np.repeat([2021, 2022, 2023], 200))
    model = searched(data, space=forests(max_depth=[1, None]))
    assert model.params["max_depth"] is None
    assert model.report["metrics"]["method"] == "forward"
    assert model.report["metrics"]["r2"] > 0.9
