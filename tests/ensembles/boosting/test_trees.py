"""The booster's trees beside a naive booster's. Cuts are compared by their gain, so that ties do no harm."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles.boosting.binning import bins_of, choose_edges
from ensembles.learners import gradient_boosting
from ensembles.model.pairs import all_features
from tests.ensembles import naive
from tests.ensembles.boosting import naive_booster

RATE, L2, N_LEAVES, MIN_ROWS, N_ROUNDS = 0.3, 0.7, 6, 4, 3


def table_for(seed, n_classes, kind):
    """Few enough rows and levels that every value has a bin, and every row is shown its level's own mean."""
    data, X = naive.messy_table(seed, 120, n_classes)
    y = np.floor(np.exp(data.y / 3)) if kind == "poisson" else data.y
    return ensembles.TrainingData.prepare(
        X.drop(columns="code"), y, task=data.target.task, weights=data.weights
    )


def naive_columns(data, rows, weights, member):
    """The numbers, and the category as its levels' means. Many classes are scored at random for that."""
    colour = data.schema.names.index("colour")
    columns, levels = data.matrix[rows].T.copy(), np.nan_to_num(data.matrix[rows, colour], nan=-1)
    if data.target.n_classes > 2:
        columns[colour] = all_features(member, data.matrix[rows], data.schema.feature_levels)[-1]
        return columns
    deviations = weights * (data.y[rows] - np.average(data.y[rows], weights=weights))
    columns[colour] = [
        deviations[levels == level].sum() / (weights[levels == level].sum() + 5) for level in levels
    ]
    return columns


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("n_classes", "kind"), [(0, "squared_error"), (0, "poisson"), (2, "log_loss"), (3, "log_loss")]
)
def test_trees_match_a_naive_booster(monkeypatch, seed, n_classes, kind):
    monkeypatch.setattr(gradient_boosting, "NOISE", 0.0)
    data = table_for(seed, n_classes, kind)
    learner = ensembles.GradientBoosting(
        loss=kind, max_iter=N_ROUNDS, n_iter_no_change=None, learning_rate=RATE, l2_regularization=L2,
        max_leaf_nodes=N_LEAVES, min_samples_leaf=MIN_ROWS, subsample=1.0, max_features="all",
    )  # fmt: skip
    model = learner.grow(data, seed=seed, members=range(1))
    (member,), (part,) = model.members, model.aggregation.parts
    rows = np.setdiff1d(np.arange(data.n_rows), learner.held_out(data, seed)(0))
    weights, y = (data.weights / data.weights.mean())[rows], data.y[rows]
    columns = naive_columns(data, rows, weights, member)
    features = all_features(member, data.matrix[rows], data.schema.feature_levels)
    scores = np.repeat(np.array(part.base)[:, None], len(rows), axis=1)
    # Counts are divided by their mean before they are boosted.
    unit = np.exp(part.base[0]) if kind == "poisson" else 1
    assert member.trees.output.tolist() == list(range(model.n_outputs)) * N_ROUNDS

    for index, output in enumerate(member.trees.output):
        if output == 0:
            derivatives = np.array(naive_booster.derivatives(kind, scores, y)) * weights / unit
        (gradients, hessians), (splits, leaves, *_) = derivatives[:, output], member.tree(index)
        rows_of, best = {0: np.arange(len(rows))}, {}
        assert len(leaves.value) == N_LEAVES
        for split, (feature, threshold, blank_right, children) in enumerate(zip(*splits, strict=True)):
            for node in rows_of.keys() - best.keys():
                best[node] = naive_booster.best_gain(
                    columns, rows_of[node], gradients, hessians, L2, MIN_ROWS
                )
            best_of_any_leaf, own = max(best[node] for node in rows_of), rows_of.pop(split)
            values = features[feature, own]
            left = np.where(np.isnan(values), not blank_right, values <= threshold)
            assert naive_booster.gain_of(left, own, gradients, hessians, L2) == pytest.approx(
                best_of_any_leaf, rel=1e-4
            )
            rows_of |= {children[0]: own[left], children[1]: own[~left]}
        for node, own in rows_of.items():
            step = -RATE * gradients[own].sum() / (hessians[own].sum() + L2)
            assert leaves.value[~node] == pytest.approx(step, rel=1e-5, abs=1e-8)
            assert leaves.weight[~node] == pytest.approx(weights[own].sum())
            scores[output, own] += step
    assert model.means(data.matrix[rows])[0] + part.base == pytest.approx(scores.T, abs=1e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_predictions_are_the_sums_of_the_leaves_reached_in_a_batch_of_any_size(n_classes):
    data, _ = naive.messy_table(0, 1500, n_classes)
    learner = ensembles.GradientBoosting(
        n_bags=2, max_iter=3, max_leaf_nodes=256, min_samples_leaf=1, subsample=1.0
    )
    model, matrix = learner.grow(data, seed=0), naive.messy_table(1, 40, n_classes)[0].matrix
    matrix[:, 5:7] = data.matrix[:40, 5:7]
    matrix[::7] = np.nan
    expected = sum(naive.member_outputs(model, member, matrix) for member in model.members) / 2
    for size in (1, 7, 40):
        assert (model.means(matrix[:size])[0] == expected[:size]).all()
    assert (model.means(np.tile(matrix, (60, 1)), threads=2)[0] == np.tile(expected, (60, 1))).all()


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(0, 2, 5000),
        np.r_[np.zeros(4000), np.arange(1000.0)],
        np.r_[-1.7e308, 1.7e308, np.arange(300.0)],
        1 + np.arange(200) * 2.0**-52,
    ],
)
def test_bins_keep_the_order_of_values_and_nearly_all_are_used(values):
    values = np.sort(values)
    edges = choose_edges(np.r_[values, np.nan])
    bins = bins_of(np.r_[np.nan, values], edges)
    assert bins[0] == 0 and (bins[1:] == np.searchsorted(edges, values)).all()
    assert len(np.unique(bins[1:])) >= 200


def test_a_long_tail_is_not_lumped_into_one_bin():
    values = np.random.default_rng(0).pareto(2, 50_000)
    assert (choose_edges(values) > np.quantile(values, 1 - 1 / 255)).sum() > 15


def test_a_value_that_few_rows_have_is_not_lost_in_a_tall_table():
    flag = np.zeros(300_000)
    flag[1::3000] = 1
    X = pd.DataFrame({"flag": flag})
    model = ensembles.GradientBoosting(n_bags=2, max_iter=4, learning_rate=1.0).train(X, flag * 5.5, seed=0)
    assert model.predict(X[:2]) == pytest.approx([0, 5.5], abs=0.01)


def test_a_damaged_sequence_is_refused():
    model = ensembles.GradientBoosting(n_bags=2, max_iter=4).grow(naive.messy_table(0, 200, 3)[0], seed=0)
    member = model.members[0]
    swapped = member.splits.children.copy()
    last = member.trees.start[1:3] - 1
    swapped[last] = np.where(swapped[last] < 0, swapped[last[::-1]], swapped[last])
    for damaged in [
        member._replace(trees=member.trees._replace(output=member.trees.output + 1)),
        member._replace(trees=member.trees._replace(start=member.trees.start[:-1])),
        member._replace(splits=member.splits._replace(children=swapped)),
        member.tree(0),
    ]:
        with pytest.raises(ensembles.ModelFileError):
            ensembles.load(dataclasses.replace(model, members=(member, damaged)).to_bytes())
