"""Generated tables, and slow, plain versions of what the kernels do."""

import itertools
import math

import numpy as np
import pandas as pd

import ensembles


def small_learners(**params):
    """One quick learner of each algorithm."""
    return [
        *small_forests(**params),
        ensembles.GradientBoosting(n_bags=3, max_iter=24, learning_rate=0.3, **params),
    ]


def small_forests(**params):
    """Those whose members are single trees or DAGs, with every distinct value kept apart."""
    return [
        ensembles.DecisionTree(**params),
        ensembles.RandomForest(n_estimators=12, **params),
        ensembles.RotationForest(n_estimators=8, **params),
        ensembles.DecisionJungle(n_estimators=4, max_width=16, **params),
    ]


def name_of(learner):
    return learner.algorithm


def messy_table(seed, n_rows, n_classes):
    """Ties, blanks, an outlier, categories and uneven weights. With no classes, the target is a number."""
    rng = np.random.default_rng(seed)

    def with_blanks(values):
        return pd.Series(values).mask(rng.random(n_rows) < 0.15)

    X = pd.DataFrame(
        {
            "smooth": rng.normal(size=n_rows),
            "tied": rng.integers(0, 6, n_rows),
            "gappy": with_blanks(rng.normal(size=n_rows).round(2)),
            "sparse": with_blanks(rng.integers(-2, 3, n_rows)),
            "tailed": np.append(rng.random(n_rows - 1), 1e9),
            "colour": with_blanks(rng.choice(list("abcde"), n_rows)),
            "code": [f"c{code}" for code in rng.integers(0, 40, n_rows)],
            "constant": 1.0,
        }
    )
    signal = X.smooth + X.tied / 3 + X.gappy.fillna(2) + X.colour.isin(["a", "d"]) + rng.normal(size=n_rows)
    y = pd.qcut(signal, n_classes, labels=False) if n_classes else signal
    task = "classification" if n_classes else "regression"
    return ensembles.TrainingData.prepare(X, y, task=task, weights=rng.choice([0.25, 1, 3.5], n_rows)), X


def with_derived(member, levels, row):
    """A row of the matrix, followed by the member's own features."""
    projection, values = member.projection, list(row)
    for start, stop in itertools.pairwise(projection.start):
        value = 0.0
        for term in range(start, stop):
            feature, table = projection.feature[term], projection.table[term]
            cell = row[feature]
            if table >= 0:
                cell = projection.level_values[table + (levels[feature] if math.isnan(cell) else int(cell))]
            if not math.isnan(cell):
                value += (cell - projection.centre[term]) * projection.weight[term]
        values.append(value)
    pairs = member.pairs
    for pair, (first, second) in enumerate(zip(pairs.first, pairs.second, strict=True)):
        one, other = (levels[each] if math.isnan(row[each]) else row[each] for each in (first, second))
        own = slice(*pairs.start[pair : pair + 2])
        known = dict(zip(pairs.key[own], pairs.value[own], strict=True))
        values.append(known.get(one * (levels[second] + 1) + other, pairs.unseen[pair]))
    return values


def path(member, levels, row):
    """The nodes that a row passes: splits, then ~leaf."""
    splits, values = member.splits, with_derived(member, levels, row)
    nodes = [0 if len(splits.feature) else ~0]
    while (node := nodes[-1]) >= 0:
        value = values[splits.feature[node]]
        right = splits.blank_right[node] if math.isnan(value) else value > splits.threshold[node]
        nodes.append(int(splits.children[node, int(right)]))
    return nodes


def trees_of(member):
    return list(map(member.tree, range(len(member.trees.output)))) if member.is_sequence else [member]


def member_outputs(model, member, matrix):
    if member.is_sequence:
        sums = np.zeros((len(matrix), model.n_outputs))
        for tree, output in zip(trees_of(member), member.trees.output, strict=True):
            sums[:, output] += member_outputs(model, tree, matrix)[:, 0]
        return sums
    leaves = [~path(member, model.schema.feature_levels, row)[-1] for row in matrix]
    return member.leaves.dense(model.n_outputs)[leaves]


def rows_by_node(model, member, matrix):
    rows = {}
    for index, row in enumerate(matrix):
        for node in path(member, model.schema.feature_levels, row):
            rows.setdefault(node, []).append(index)
    return {node: np.array(indices) for node, indices in rows.items()}


def impurity(y, weights, criterion):
    """Weight times impurity."""
    if criterion == "squared_error":
        return float(weights @ (y - np.average(y, weights=weights)) ** 2)
    shares = np.bincount(y.astype(int), weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log(shares))


def cost_of(left, y, weights, criterion):
    return sum(impurity(y[side], weights[side], criterion) for side in (left, ~left))


def lowest_cost(columns, y, weights, criterion, min_rows):
    """Over every threshold of every column, with blanks on either side."""
    costs = [math.inf]
    for values in columns.T:
        blank = np.isnan(values)
        for threshold in [-math.inf, *np.unique(values[~blank])]:
            sides = [values <= threshold, (values <= threshold) | blank][: 1 + blank.any()]
            allowed = [left for left in sides if min_rows <= left.sum() <= len(y) - min_rows]
            costs += [cost_of(left, y, weights, criterion) for left in allowed]
    return min(costs)


def depths(member):
    """Each node's depth. Every edge must go down exactly one level."""
    depth = {0: 0}
    for split, children in enumerate(member.splits.children.tolist()):
        for child in children:
            assert depth.setdefault(child, depth[split] + 1) == depth[split] + 1
    return depth
