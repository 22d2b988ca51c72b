"""Turns categories into numbers that a tree can cut: each level's mean target, and how common the level is.

A level's mean holds its own rows' targets. For a common level that is harmless, but a rare one would give its
rows' answers away, and trees would learn to trust it. So where levels are rare, a training row is shown the
mean of the rows in other folds, which knows as little of its target as the whole mean knows of a new row's.

Trees cannot learn much about a pair of rare levels, such as one manager and one resource, from the two means.
So pairs of categories get means of their own, where those say something new (as in CatBoost).
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.boosting.binning import BinnedColumn, bins_of, choose_edges
from ensembles.model.pairs import pair_keys
from ensembles.schema import TrainingData

# A level's mean is drawn towards the table's as if it had this many more, average, rows.
_PRIOR_ROWS = 5.0
_COMMON_ROWS = 50
# With no more levels than this, a tree can single any of them out, whatever their order.
_FEW_LEVELS = 8
_MOST_CLASS_VIEWS = 6
_MOST_PAIRED_CATEGORIES, _MOST_PAIRS = 10, 32
# A pair must explain this share of the variance that its two categories leave unexplained, and this many
# times the share that it would explain by chance.
_LEAST_NEW_SHARE, _LEAST_EVIDENCE = 0.002, 30


class TargetView(NamedTuple):
    """A sequence's training rows, with their target as one number. Many classes give several such views."""

    deviations: Floats  # each target less the mean of all
    weights: Floats
    folds: Offsets


class LevelMeans(NamedTuple):
    by_level: Floats
    shown: Floats  # by training row


def category_columns(
    data: TrainingData,
    rows: Offsets,
    targets: Floats,
    weights: Floats,
    folds: Offsets,
    random: np.random.Generator,
) -> list[BinnedColumn]:
    """All categories' columns for `rows`. Training rows come first; the other arrays have them alone."""
    n_levels, n_seen = data.schema.feature_levels, len(targets)
    views = [
        TargetView(view - np.average(view, weights=weights), weights, folds)
        for view in _numeric_views(targets, data.target.n_classes, random)
    ]
    columns, many_levelled = [], {}
    for feature in np.flatnonzero(n_levels).tolist():
        # A blank is the level after the last.
        levels = np.nan_to_num(data.matrix[:, feature][rows], nan=n_levels[feature]).astype(np.int64)
        counts = np.bincount(levels[:n_seen], minlength=n_levels[feature] + 1)
        has_many = np.count_nonzero(counts) > _FEW_LEVELS
        means = [_means(levels[:n_seen], counts, view) for view in (views if has_many else views[:1])]
        columns += [_column(feature, levels, each) for each in means]
        if has_many:
            sizes = counts.astype(np.float64)
            columns.append(_column(feature, levels, LevelMeans(sizes, sizes[levels[:n_seen]])))
            many_levelled[feature] = levels, means[0].shown
    return columns + _pair_columns(data, many_levelled, views[0])


def _numeric_views(targets: Floats, n_classes: int, random: np.random.Generator) -> list[Floats]:
    """The target as numbers that have a mean. Many classes get random scores, or each in turn counts as 1."""
    if n_classes <= 2:
        return [targets]
    scores = random.normal(size=(_MOST_CLASS_VIEWS, n_classes))
    if n_classes <= _MOST_CLASS_VIEWS:
        scores = np.vstack([scores[:1], np.eye(n_classes)])
    return list(scores[:, targets.astype(np.intp)])


def _are_mostly_common(counts: Offsets) -> bool:
    return bool(counts[counts >= _COMMON_ROWS].sum() > 0.9 * counts.sum())


def _means(levels: Offsets, counts: Offsets, view: TargetView) -> LevelMeans:
    """Each level's mean. Where levels are rare, a row is shown the mean without its own fold."""
    weighted = view.weights * view.deviations
    sums, totals = (np.bincount(levels, each, len(counts)) for each in (weighted, view.weights))
    by_level = sums / (totals + _PRIOR_ROWS)
    if np.count_nonzero(counts) <= _FEW_LEVELS or _are_mostly_common(counts):
        return LevelMeans(by_level, by_level[levels])
    cells = levels * (view.folds.max() + 1) + view.folds
    own_sums, own_totals = (np.bincount(cells, each)[cells] for each in (weighted, view.weights))
    return LevelMeans(by_level, (sums[levels] - own_sums) / (totals[levels] - own_totals + _PRIOR_ROWS))


def _column(feature: int, levels: Offsets, means: LevelMeans) -> BinnedColumn:
    edges = choose_edges(means.shown)
    level_bins = bins_of(means.by_level, edges)
    bins = np.concatenate([bins_of(means.shown, edges), level_bins[levels[len(means.shown) :]]])
    return BinnedColumn(feature, edges, bins, level_bins)


def _pair_columns(
    data: TrainingData, singles: dict[int, tuple[Offsets, Floats]], view: TargetView
) -> list[BinnedColumn]:
    """`singles` has each category's levels, and the means that its training rows are shown."""
    n_seen = len(view.weights)
    strongest = sorted(singles, key=lambda feature: -_share_explained(singles[feature][1], view.deviations))
    found = []
    for first, second in combinations(strongest[:_MOST_PAIRED_CATEGORIES], 2):
        (first_levels, first_means), (second_levels, second_means) = singles[first], singles[second]
        row_keys = pair_keys(first_levels, second_levels, data.schema.feature_levels[second])
        keys, levels, counts = np.unique(row_keys[:n_seen], return_inverse=True, return_counts=True)
        if _are_mostly_common(counts):
            continue  # Trees find these for themselves.
        means = _means(levels, np.append(counts, 0), view)  # The last level stands for every unseen pair.
        new_part, unexplained = _residuals([means.shown, view.deviations], [first_means, second_means])
        share = _share_explained(new_part, unexplained)
        if share > max(_LEAST_NEW_SHARE, _LEAST_EVIDENCE / n_seen):
            places = np.searchsorted(keys, row_keys).clip(max=len(keys) - 1)
            column = _column(first, np.where(keys[places] == row_keys, places, len(keys)), means)
            found.append((share, column._replace(paired_with=second, pair_keys=keys)))
    return [column for _, column in sorted(found, key=lambda each: -each[0])[:_MOST_PAIRS]]


def _residuals(series: list[Floats], predictors: list[Floats]) -> list[Floats]:
    """What least squares on the predictors leaves of each series, by taking out one predictor at a time."""
    left = [each - each.mean() for each in (*predictors, *series)]
    for _ in predictors:
        taken, *left = left
        size = np.square(taken).sum() or 1.0
        left = [each - taken * ((taken * each).sum() / size) for each in left]
    return left


def _share_explained(predictor: Floats, series: Floats) -> float:
    """The squared correlation of two series about 0, or 0 if they go against each other."""
    sizes = np.square(predictor).sum() * np.square(series).sum()
    return float(max((predictor * series).sum(), 0) ** 2 / (sizes or 1.0))
