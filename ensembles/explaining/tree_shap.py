"""Exact Shapley values for trees (path-dependent TreeSHAP), in time linear in the number of nodes.

Along the path to a leaf, let `share` be the share of training weight that a column's splits let through,
and `agrees` be 1 if the row obeys them all, else 0. Lundberg's sum over coalitions equals the integral

    leaf value * (agrees_i - share_i) * product over the other columns of (share + t * (agrees - share))

over t from 0 to 1. That is a polynomial, so a few Gauss-Legendre points give it exactly. One walk of
the tree carries the product down and sums the leaves back up, for all columns at once. It runs on
lanes, each one pair of a row and a point t, eight at a time.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Ints
from ensembles.jit import inline, kernel
from ensembles.lanes import at_least, load8, overwrite, store
from ensembles.model.member import Leaves, Member, Splits
from ensembles.model.pairs import all_features
from ensembles.schema import Schema

# Enough lanes to hide the cost of the walk, and few enough for a path's levels to stay in cache.
MAX_LANES = 128


class _Tree(NamedTuple):
    """Lanes hold only the features and columns that the tree uses, at the positions given here."""

    splits: Splits
    roots: Ints
    weight: Floats  # By node. Leaves stand last and backwards, so that a negative child indexes its own.
    leaf_value: Floats
    feature_position: Ints
    column_position: Ints  # By feature.


class _Lanes(NamedTuple):
    t: Floats
    values: Floats  # (features, lanes)
    integrand: Floats  # (columns, lanes): the result


class _Path(NamedTuple):
    """One level for each node from the root down to the current one; the last four also by lane.

    `share` and `agrees` belong to the column of the edge into the level. At the root both are 1, so
    level 0 also stands for a column that the path has not tested.
    """

    latest_level: Ints  # By column.
    node: Ints
    next_side: Ints
    earlier_level: Ints
    share: Floats
    agrees: Floats
    product: Floats
    credit: Floats
    leaf_sum: Floats


def tree_shap(member: Member, schema: Schema, matrix: Floats, output: int) -> tuple[Ints, Floats]:
    """The columns that a tree, or a sequence of trees, uses; and their (rows, columns) parts in one output.

    A pair of categories is a player of its own, and its two columns each get half of what it earns. So a
    column may be listed more than once.
    """
    splits, roots = member.splits, _roots(member, output)
    if not len(roots):
        return roots, matrix[:, :0]
    features = all_features(member, matrix, schema.feature_levels)
    first, second = (schema.feature_columns[each] for each in member.sources(matrix.shape[1]))
    columns = np.where(first == second, first, len(schema.names) + np.arange(len(first)))
    weight = np.concatenate([np.empty(len(splits.feature)), member.leaves.weight[::-1]])
    is_used, heights = np.zeros(len(columns), np.bool_), np.zeros(len(weight), np.int32)
    _survey(splits, weight, heights, is_used)
    used_columns, height = np.unique(columns[is_used]), int(heights[roots].max())
    leaf_value = _leaf_values(member.leaves, output)
    tree = _Tree(
        splits,
        roots,
        weight,
        leaf_value - np.average(leaf_value, weights=member.leaves.weight),  # which keeps the sums precise
        np.cumsum(is_used, dtype=np.int32) - 1,
        np.searchsorted(used_columns, columns).astype(np.int32),
    )
    points, point_weights = _quadrature((min(height, len(used_columns)) + 1) // 2)

    contributions = np.empty((len(matrix), len(used_columns)))
    step = max(1, MAX_LANES // len(points))
    for start in range(0, len(matrix), step):
        block = features[is_used, start : start + step]
        n_rows = block.shape[1]
        n_lanes = len(points) * n_rows
        # Padded to whole eights with copies, which are computed and dropped.
        point, row = np.divmod(np.arange(8 * math.ceil(n_lanes / 8)) % n_lanes, n_rows)
        lanes = _Lanes(
            points[point], np.ascontiguousarray(block[:, row]), np.zeros((len(used_columns), len(row)))
        )
        path = _start_path(len(used_columns), height + 1, point_weights[point])
        _walk(tree, lanes, path)
        # Added in a fixed order, so that a row's values do not depend on the batch around it.
        by_point = lanes.integrand[:, :n_lanes].reshape(-1, len(points), n_rows)
        contributions[start : start + step] = by_point.cumsum(axis=1)[:, -1].T
    if used_columns[-1] < len(schema.names):
        return used_columns.astype(np.int32), contributions
    feature_of = np.where(used_columns < len(schema.names), used_columns, used_columns - len(schema.names))
    return np.concatenate([first[feature_of], second[feature_of]]), np.tile(contributions / 2, 2)


def _roots(member: Member, output: int) -> Ints:
    if member.is_sequence:
        return np.asarray(member.trees.start[:-1][member.trees.output == output])
    return np.zeros(min(len(member.splits.feature), 1), np.int32)


def _leaf_values(leaves: Leaves, output: int) -> Floats:
    if not len(leaves.start):
        return leaves.value
    entries = np.flatnonzero(leaves.label == output)
    values = np.zeros(len(leaves.weight))
    values[np.searchsorted(leaves.start, entries, side="right") - 1] = leaves.value[entries]
    return values


def _start_path(n_columns: int, n_levels: int, lane_weights: Floats) -> _Path:
    node, next_side, earlier_level = np.zeros((3, n_levels), np.int32)
    agrees, product, credit, leaf_sum = np.zeros((4, n_levels, len(lane_weights)))
    agrees[0], product[0] = 1, lane_weights
    latest_level, share = np.zeros(n_columns, np.int32), np.ones(n_levels)
    return _Path(latest_level, node, next_side, earlier_level, share, agrees, product, credit, leaf_sum)


@cache
def _quadrature(n_points: int) -> tuple[Floats, Floats]:
    """Points and weights on (0, 1), exact for polynomials of degree below 2 * n_points."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


@kernel
def _survey(splits: Splits, weight: Floats, heights: Ints, is_used: Flags) -> None:
    """Fill in the weight and the most splits under each split, and the features in use."""
    for split in range(len(splits.feature) - 1, -1, -1):
        left, right = splits.children[split, 0], splits.children[split, 1]
        weight[split] = weight[left] + weight[right]
        heights[split] = 1 + max(heights[left], heights[right])
        is_used[splits.feature[split]] = True


@kernel
def _walk(tree: _Tree, lanes: _Lanes, path: _Path) -> None:
    for root in tree.roots:
        level, path.node[0], path.next_side[0] = 0, root, 0
        while level > 0 or path.next_side[0] < 2:
            if path.node[level] >= 0 and path.next_side[level] < 2:
                _descend(tree, lanes, path, level)
                level += 1
            else:
                _ascend(tree, lanes, path, level)
                level -= 1


@inline
def _descend(tree: _Tree, lanes: _Lanes, path: _Path, level: int) -> None:
    """Take the split's next edge, replacing its column's factor in the product."""
    split, side, below = path.node[level], path.next_side[level], level + 1
    child, feature = tree.splits.children[split, side], tree.splits.feature[split]
    column = tree.column_position[feature]
    path.next_side[level] += 1
    path.node[below], path.next_side[below] = child, 0

    earlier = path.latest_level[column]
    path.earlier_level[below], path.latest_level[column] = earlier, below
    earlier_share, earlier_agrees = path.share[earlier], path.agrees[earlier]
    share = earlier_share * tree.weight[child] / tree.weight[split]
    path.share[below] = share

    threshold, blank_right = tree.splits.threshold[split], tree.splits.blank_right[split]
    values, agrees = lanes.values[tree.feature_position[feature]], path.agrees[below]
    above, product, credit = path.product[level], path.product[below], path.credit[below]
    for at in range(0, len(values), 8):
        t, value, agreed = load8(lanes.t, at), load8(values, at), load8(earlier_agrees, at)
        # One bit a lane. A blank is not at least anything.
        goes_left = at_least(0.0 - value, -threshold) | (~at_least(value, -np.inf) * (not blank_right))
        obeys = overwrite(agreed, goes_left ^ (side - 1), 0.0)
        earlier_factor = earlier_share + t * (agreed - earlier_share)
        factor = share + t * (obeys - share)
        inverse = 1.0 / (factor * earlier_factor)
        store(product, at, load8(above, at) * (factor * factor * inverse))
        store(agrees, at, obeys)
        # (agrees - share) / factor, less the same for the column's earlier edge, which spans these leaves.
        store(credit, at, (obeys * earlier_share - agreed * share) * inverse)


@inline
def _ascend(tree: _Tree, lanes: _Lanes, path: _Path, level: int) -> None:
    """Credit the edge's column with the leaves under the edge, and hand them up."""
    node = path.node[level]
    column = tree.column_position[tree.splits.feature[path.node[level - 1]]]
    path.latest_level[column] = path.earlier_level[level]
    scale, under = (tree.leaf_value[~node], path.product[level]) if node < 0 else (1.0, path.leaf_sum[level])
    integrand, credit, above = lanes.integrand[column], path.credit[level], path.leaf_sum[level - 1]
    stale = path.next_side[level - 1] - 2  # every bit on the first side, when `above` holds an earlier sum
    for at in range(0, len(under), 8):
        leaf_sum = scale * load8(under, at)
        store(integrand, at, load8(integrand, at) + load8(credit, at) * leaf_sum)
        store(above, at, leaf_sum + overwrite(load8(above, at), stale, 0.0))
