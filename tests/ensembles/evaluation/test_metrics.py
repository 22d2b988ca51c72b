"""Metrics against scikit-learn's, and estimates against plain loops."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

import ensembles
from ensembles import DecisionTree, InputError, RandomForest, TrainingData
from ensembles.evaluation import votes
from ensembles.folds import assign_folds
from tests.ensembles.tables import evaluated, every_learner, metrics_of, mixed_table

FOREST = RandomForest(n_estimators=20)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("weighted", [False, True])
def test_classification_metrics_agree_with_scikit_learn(kind, weighted):
    model = FOREST.train(*mixed_table(kind), seed=0)
    X, y = mixed_table(kind, seed=1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else None
    ours = ensembles.evaluate_on(model, X, y, weights=weights)
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    given = {"sample_weight": weights}

    assert ours.accuracy == pytest.approx(reference.accuracy_score(y, predicted, **given))
    assert ours.balanced_accuracy == pytest.approx(reference.balanced_accuracy_score(y, predicted, **given))
    assert ours.log_loss == pytest.approx(reference.log_loss(y, probabilities, **given))
    assert ours.brier_score == pytest.approx(
        reference.brier_score_loss(y, probabilities, scale_by_half=False, **given)
    )
    scores = probabilities[:, 1] if kind == "binary" else probabilities
    assert ours.auc == pytest.approx(reference.roc_auc_score(y, scores, multi_class="ovr", **given))
    assert ours.confusion.counts == reference.confusion_matrix(y, predicted).tolist()
    expected = reference.precision_recall_fscore_support(y, predicted, **given)[:3]
    np.testing.assert_allclose(
        [(c.precision, c.recall, c.f1) for c in ours.per_class], np.transpose(expected)
    )
    for curve in ours.roc:
        assert np.trapezoid(curve.true_positive_rate, curve.false_positive_rate) == pytest.approx(
            curve.auc, abs=0.01
        )


def test_scores_by_threshold_count_a_probability_at_the_threshold_as_positive():
    model = FOREST.train(*mixed_table("binary"), seed=0)
    X, y = mixed_table("binary", seed=1)
    probability = model.predict_proba(X)[:, 1]
    scores = ensembles.evaluate_on(model, X, y).thresholds
    assert np.isin(probability, [score.threshold for score in scores]).any()
    for score in scores:
        assert score.precision == pytest.approx(reference.precision_score(y, probability >= score.threshold))
        assert score.recall == pytest.approx(reference.recall_score(y, probability >= score.threshold))


def test_regression_metrics_agree_with_scikit_learn():
    model = FOREST.train(*mixed_table("regression"), seed=0)
    X, y = mixed_table("regression", seed=1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    ours, predicted = ensembles.evaluate_on(model, X, y, weights=weights), model.predict(X)
    assert ours.error == pytest.approx(reference.mean_squared_error(y, predicted, sample_weight=weights))
    assert ours.mae == pytest.approx(reference.mean_absolute_error(y, predicted, sample_weight=weights))
    assert ours.r2 == pytest.approx(reference.r2_score(y, predicted, sample_weight=weights))


def test_unknown_labels_are_errors_and_blank_targets_are_counted():
    X, y = mixed_table("binary")
    model = DecisionTree().train(X, y, seed=0)
    metrics = ensembles.evaluate_on(model, X, [7] * 39 + [None] * 10 + y[49:].tolist())
    assert (metrics.n_rows, metrics.error) == (390, pytest.approx(0.1))
    assert "not scored: 10" in metrics.warnings[0]
    assert "count as errors: 39" in metrics.warnings[1]
    with pytest.raises(InputError, match="No row can be scored"):
        ensembles.evaluate_on(model, X, ["yes"] * len(y))


def test_the_out_of_bag_curve_counts_only_members_that_never_saw_the_row():
    X, y = mixed_table("regression")
    model, data = evaluated(FOREST, X, y), TrainingData.prepare(X, y)
    held_out = FOREST.held_out(data, model.seed)
    votes = np.full((len(model.members), len(y)), np.nan)
    for index, member in enumerate(model.members):
        votes[index, held_out(index)] = replace(model, members=(member,)).predict(X)[held_out(index)]
    metrics = ensembles.Metrics(**model.report["metrics"])
    for point in metrics.curve:
        scored = ~np.isnan(votes[: point.n_members]).all(axis=0)
        predicted = np.nanmean(votes[: point.n_members, scored], axis=0)
        assert point.error == pytest.approx(np.mean((predicted - y[scored]) ** 2))
        assert point.coverage == scored.mean()
    assert (metrics.method, metrics.error) == ("out_of_bag", pytest.approx(metrics.curve[-1].error))


def test_a_single_tree_is_cross_validated_and_says_so():
    X, y = mixed_table("multiclass")
    metrics, data = metrics_of(DecisionTree(), X, y), TrainingData.prepare(X, y)
    folds = assign_folds(data, None, seed=0)
    for fold, error in enumerate(metrics.fold_errors):
        model = DecisionTree().grow(data.take(np.flatnonzero(folds != fold)), seed=0)
        assert error == pytest.approx(np.mean(model.predict(X[folds == fold]) != y[folds == fold]))
    assert (metrics.method, metrics.coverage) == ("cross_validation", 1)
    assert "5 folds" in metrics.description


def test_folds_spread_each_class_evenly_and_keep_groups_whole():
    X, y = mixed_table("multiclass")
    folds = assign_folds(TrainingData.prepare(X, y), 7, seed=0)
    for label in range(3):
        assert np.ptp(np.bincount(folds[y == label])) <= 1
    groups = np.arange(len(y)) % 23
    grouped = TrainingData.prepare(X, y, groups=groups)
    assert len(set(zip(groups, assign_folds(grouped, 7, seed=0), strict=True))) == 23
    with pytest.raises(InputError, match="24 folds from 23 groups"):
        assign_folds(grouped, 24, seed=0)


@every_learner
def test_the_report_is_the_same_on_any_number_of_threads(learner):
    table = mixed_table("regression")
    assert evaluated(learner, *table, threads=1).report == evaluated(learner, *table, threads=8).report


@pytest.mark.parametrize("folds", [None, 3])
def test_a_table_with_too_many_rows_times_classes_is_scored_on_a_sample(monkeypatch, folds):
    whole = metrics_of(FOREST, *mixed_table("multiclass"), folds=folds)
    monkeypatch.setattr(votes, "MAX_VOTE_CELLS", 900)
    sampled = metrics_of(FOREST, *mixed_table("multiclass"), folds=folds)
    assert (sampled.n_rows, sampled.coverage) == (300, 0.75)
    assert sampled.error == pytest.approx(whole.error, abs=0.04)


def test_the_report_stays_small_for_thousands_of_classes():
    y = np.repeat(np.arange(2000), 2)
    X = np.random.default_rng(0).normal(y[:, None], 0.3, size=(len(y), 2))
    report = evaluated(RandomForest(n_estimators=3), X, y, task="classification").report
    assert report["metrics"]["n_classes"] == 2000
    assert len(json.dumps(report)) < 100_000


@every_learner
def test_progress_never_falls_and_reaches_the_end(learner):
    data = TrainingData.prepare(*mixed_table("binary"))
    shares = []
    ensembles.evaluate(learner, learner.grow(data, seed=0), data, progress=shares.append)
    assert np.diff(shares).min() > -1e-9
    assert shares[-1] == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-12, 1e140])
def test_the_scale_of_the_target_does_not_change_the_verdict(scale):
    X, y = mixed_table("regression")
    assert metrics_of(FOREST, X, y * scale).r2 == pytest.approx(metrics_of(FOREST, X, y).r2, abs=0.01)


def test_a_saved_model_can_be_evaluated_again():
    X, y = mixed_table("binary")
    model = evaluated(FOREST, X, y)
    again = ensembles.evaluate(FOREST, ensembles.load(model.to_bytes()), TrainingData.prepare(X, y))
    assert again.report == model.report


def test_importances_sum_up_the_members_by_uploaded_column():
    X, y = mixed_table("regression")
    model, data = evaluated(FOREST, X, y), TrainingData.prepare(X, y)
    importances = ensembles.Importances(**model.report["importances"])
    assert importances.model_dump() == model.report["importances"]
    increases = ensembles.loss_increases(model, data, FOREST.held_out(data, model.seed), threads=1)
    first = importances.permutation[0]
    assert first.feature == "size"
    assert (first.mean, first.std) == pytest.approx((increases[:, 0].mean(), increases[:, 0].std(ddof=1)))
    assert first.z_score == pytest.approx(first.mean / (first.std / 20**0.5))

    of_day = model.impurity[:, model.schema.feature_columns == 3].sum(axis=1) / model.impurity.sum(axis=1)
    shares = {entry.feature: entry.mean for entry in importances.impurity}
    assert (shares["day"], sum(shares.values())) == pytest.approx((of_day.mean(), 1))


@pytest.mark.parametrize("kind", ["regression", "binary"])
@pytest.mark.parametrize("edges", [(0, 10, 20), (0, 1, 6, 14, 20)])
def test_shards_measure_what_the_whole_model_would(kind, edges):
    X, y = mixed_table(kind)
    learner, data = FOREST.model_copy(update={"min_samples_leaf": 3}), TrainingData.prepare(X, y)
    shards, increases = [], []
    for first, end in itertools.pairwise(edges):
        shards.append(learner.grow(data, seed=0, members=range(first, end)))
        held_out = learner.held_out(data, 0)
        increases.append(ensembles.loss_increases(shards[-1], data, held_out, first=first, threads=1))
    merged = ensembles.evaluate(learner, ensembles.merge(shards), data, increases=np.concatenate(increases))
    assert merged.report == ensembles.evaluate(learner, learner.grow(data, seed=0), data).report
