"""Checks on a model read from a file. Kernels trust every index, so each is checked here."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Flags, Ints
from ensembles.errors import ModelFileError
from ensembles.jit import kernel
from ensembles.model.aggregation import Aggregation
from ensembles.model.bins import MAX_EDGES, MAX_LEAVES
from ensembles.model.member import NUMERIC, Leaves, Member, Pairs, Projection, Splits

# Sums of values and weights below this stay finite.
LARGEST_VALUE = 1e150

_ONE_ROOT = np.zeros(1, np.int32)


def validate_model(
    members: Sequence[Member],
    noise: Sequence[Member],
    aggregation: Aggregation,
    levels: Ints,
    n_classes: int,
    n_outputs: int,
) -> None:
    _validate_aggregation(aggregation, len(members), n_classes, n_outputs)
    for part, own in zip(aggregation.parts, aggregation.member_ranges(len(members)), strict=True):
        holds_shares = n_classes > 0 and part.link == "identity"
        for member in members[own.start : own.stop]:
            if members[own.start].is_sequence and part.base:
                _validate_sequence(member, levels, n_outputs)
            else:
                validate(member, levels, n_outputs, holds_shares=holds_shares)
    for member in noise:
        validate(member, levels, 1, holds_shares=False)


def validate(member: Member, levels: Ints, n_outputs: int, *, holds_shares: bool) -> None:
    """One tree or DAG."""
    sizes = map(attrgetter("size"), chain(member.trees, member.pairs))
    _require(not any(sizes), "a boosted sequence is out of place")
    _validate_projection(member.projection, levels)
    _validate_leaves(member.leaves, n_outputs, holds_shares)
    _validate_splits(
        member.splits, len(member.leaves.weight), levels, member.projection.n_outputs, roots=_ONE_ROOT
    )


def _validate_sequence(member: Member, levels: Ints, n_outputs: int) -> None:
    splits, leaves, projection, trees, pairs = member
    _validate_projection(projection, levels)
    _validate_pairs(pairs, levels)
    n_trees, n_splits = len(trees.output), len(splits.feature)
    is_whole = len(trees.start) == n_trees + 1 and _are_starts(trees.start, n_splits)
    _require(is_whole and len(leaves.weight) == n_splits + n_trees, "a sequence's arrays do not agree")
    _require(projection.n_outputs == len(projection.feature), "a sequence rotates its features")
    _require(_within(trees.output, 0, n_outputs - 1), "a tree's output is out of range")
    if not n_trees:
        _require(
            not any(len(array) for part in (splits, leaves) for array in part),
            "a sequence's arrays do not agree",
        )
        return
    _validate_leaves(leaves, 1, holds_shares=False)
    n_derived = projection.n_outputs + len(pairs.first)
    _validate_splits(splits, len(leaves.weight), levels, n_derived, roots=trees.start[:-1])

    # Leaves and bins are counted in bytes.
    sizes = np.diff(trees.start)
    _require(sizes.max() < MAX_LEAVES, "a boosted tree is too large")
    tree = np.repeat(np.arange(n_trees), sizes)[:, None]
    place = np.where(splits.children < 0, ~splits.children - tree, splits.children + 1)
    _require(
        ((trees.start[tree] <= place) & (place <= trees.start[tree + 1])).all(), "a child is in another tree"
    )
    is_cut = splits.threshold > -np.inf
    _require((is_cut | ~splits.blank_right).all(), "a split sends every row one way")
    cuts = np.unique(splits.feature[is_cut] + 1j * splits.threshold[is_cut])
    _require(
        _within(np.bincount(cuts.real.astype(np.intp)), 0, MAX_EDGES - 1), "a feature has too many thresholds"
    )


def _validate_pairs(pairs: Pairs, levels: Ints) -> None:
    is_whole = len(pairs.first) == len(pairs.second) == len(pairs.unseen) == len(pairs.start) - 1
    is_whole = is_whole and len(pairs.key) == len(pairs.value) and _are_starts(pairs.start, len(pairs.key))
    _require(is_whole, "the pairs' arrays do not agree")
    features = np.concatenate([pairs.first, pairs.second])
    _require(_within(features, 0, len(levels) - 1) and levels[features].all(), "a pair is not of categories")
    for pair, keys in enumerate(np.split(pairs.key, pairs.start[1:])[:-1]):
        n_keys = (int(levels[pairs.first[pair]]) + 1) * (int(levels[pairs.second[pair]]) + 1)
        are_keys = (
            _within(keys, 0, n_keys - 1) and (keys == np.rint(keys)).all() and (np.diff(keys) > 0).all()
        )
        _require(are_keys, "a pair's keys are not in order")


def _validate_aggregation(aggregation: Aggregation, n_members: int, n_classes: int, n_outputs: int) -> None:
    parts, decision = aggregation.parts, aggregation.decision
    ranges = aggregation.member_ranges(n_members)
    _require(ranges[0].start == 0 and all(ranges), "its parts do not divide its members")
    _require(math.isclose(sum(part.weight for part in parts), 1), "its parts' weights do not add up to 1")
    links = ("identity", "logit") if n_classes else ("identity", "non_negative", "log")
    for part in parts:
        _require(part.link in links, "a link does not suit the task")
        takes_base = part.link != "identity" or not n_classes
        _require(len(part.base) in (0, n_outputs * takes_base), "a base does not suit the outputs")
    calibrations = [aggregation.calibration, *(part.calibration for part in parts)]
    by_class = [calibration.offsets for calibration in calibrations if calibration]
    by_class += [] if decision.class_weights is None else [decision.class_weights]
    _require(all(len(each) == n_classes > 0 for each in by_class), "it lists too many or too few classes")
    _require(
        n_classes == 2 or (decision.threshold is None and decision.positive is None),
        "its decision needs two classes",
    )


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ModelFileError(f"The model file is not valid: {fault}.")


def _within(values: NDArray[np.number], lowest: float, highest: float) -> bool:
    return not values.size or bool(lowest <= values.min() and values.max() <= highest)


def _validate_splits(splits: Splits, n_leaves: int, levels: Ints, n_derived: int, roots: Ints) -> None:
    n_splits = len(splits.feature)
    is_whole = len(splits.threshold) == len(splits.blank_right) == len(splits.children) == n_splits
    _require(is_whole, "the splits' arrays differ in length")
    is_reached = np.zeros(n_splits + n_leaves, np.bool_)
    is_reached[roots] = True
    _run(_check_splits, splits, levels, n_derived, is_reached)


def _validate_leaves(leaves: Leaves, n_outputs: int, holds_shares: bool) -> None:
    n_leaves = len(leaves.weight)
    _require(n_leaves > 0, "a leaf has no weight")
    if n_outputs == 1:
        is_whole = len(leaves.value) == n_leaves and not len(leaves.start) and not len(leaves.label)
    else:
        is_whole = len(leaves.start) == n_leaves + 1 and len(leaves.value) == len(leaves.label)
        is_whole = is_whole and _are_starts(leaves.start, len(leaves.label))
    _require(is_whole, "the leaves' arrays do not agree")
    lowest, highest = (0.0, 1.0) if holds_shares else (-LARGEST_VALUE, LARGEST_VALUE)
    _run(_check_leaves, leaves, lowest, highest, n_outputs)


def _validate_projection(projection: Projection, levels: Ints) -> None:
    n_terms = len(projection.feature)
    is_whole = len(projection.centre) == len(projection.weight) == len(projection.table) == n_terms
    _require(is_whole and _are_starts(projection.start, n_terms), "a projection's arrays do not agree")
    if n_terms:
        _run(_check_terms, projection, levels)


# The values in a tree's arrays are checked by kernels, once the arrays' lengths are known to agree. A model
# can have 100,000 small members, and NumPy's calls on each would double the time that it takes to load.


def _run(check: Callable[..., None], *arguments: object) -> None:
    try:
        check(*arguments)
    except ValueError as fault:
        _require(False, str(fault))


@kernel
def _are_starts(start: Ints, n_entries: int) -> bool:
    if not len(start) or start[0] != 0 or start[-1] != n_entries:
        return False
    rises = True
    for at in range(1, len(start)):
        rises &= start[at] > start[at - 1]
    return rises


@kernel
def _check_splits(splits: Splits, levels: Ints, n_derived: int, is_reached: Flags) -> None:
    """`is_reached` has a place for each split, and then for each leaf. The roots are marked already."""
    n_splits = len(splits.feature)
    n_leaves = len(is_reached) - n_splits
    for split, feature in enumerate(splits.feature):
        if not 0 <= feature < len(levels) + n_derived:
            raise ValueError("a split's feature is out of range")
        if feature < len(levels) and levels[feature]:
            raise ValueError("a split cuts unordered levels")
        if not splits.threshold[split] < np.inf:
            raise ValueError("a threshold is not a number")
        for side in range(2):
            child = splits.children[split, side]
            if not -n_leaves <= child < n_splits:
                raise ValueError("a child is out of range")
            if (child >= 0) & (child <= split):
                raise ValueError("a child does not follow its parent")
            is_reached[child] = True  # a leaf's number is negative, and counts from the end
    for has_parent in is_reached:
        if not has_parent:
            raise ValueError("a node has no parent")


@kernel
def _check_leaves(leaves: Leaves, lowest: float, highest: float, n_outputs: int) -> None:
    for weight in leaves.weight:
        if not 0 < weight <= LARGEST_VALUE:
            raise ValueError("a leaf has no weight")
    for value in leaves.value:
        if not lowest <= value <= highest:
            raise ValueError("a leaf's value is out of range")
    for label in leaves.label:
        if not 0 <= label < n_outputs:
            raise ValueError("a leaf's class is out of range")


@kernel
def _check_terms(projection: Projection, levels: Ints) -> None:
    for term, feature in enumerate(projection.feature):
        if not 0 <= feature < len(levels):
            raise ValueError("a projection's feature is out of range")
        if not (np.isfinite(projection.centre[term]) and np.isfinite(projection.weight[term])):
            raise ValueError("a projection is not finite")
        table, n_levels = projection.table[term], levels[feature]
        if not (0 <= table < len(projection.level_values) - n_levels if n_levels else table == NUMERIC):
            raise ValueError("a table of levels is out of range")
