"""Which rows each member learns from. A bag depends only on the seed and the member's index."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Ints, Offsets, Words
from ensembles.jit import inline, kernel
from ensembles.randomness import BAG, GROWTH, Stream, below, start_stream
from ensembles.splitting.node import Examples


class Bagging(NamedTuple):
    """Draws `n_draws` of `n_units`. A unit is a row, or a whole group, so that none is half held out."""

    seed: np.uint64
    n_units: int
    n_draws: int
    replace: bool
    groups: Ints  # by row; empty if the units are rows

    def held_out(self, member: int) -> Indices:
        counts = np.empty(self.n_units, np.uint32)
        _draw(self, member, np.empty(1, np.uint64), counts)
        is_out = counts == 0
        return np.flatnonzero(is_out[self.groups] if len(self.groups) else is_out).astype(np.uint32)


class Bag(NamedTuple):
    """What one member learns from."""

    examples: Examples
    rows: Indices  # those drawn at least once, in ascending order
    stream: Stream  # the random numbers that it is grown with


class Bags(NamedTuple):
    """The bags of a batch of members. All but `targets` have a row for each member."""

    targets: Floats
    weights: Floats
    rows: Indices
    sizes: Offsets
    streams: Words


def allocate_bags(targets: Floats, n_members: int) -> Bags:
    return Bags(
        targets,
        np.empty((n_members, len(targets))),
        np.empty((n_members, len(targets) + 1), np.uint32),
        np.empty(n_members, np.int64),
        np.empty((n_members, 1), np.uint64),
    )


@inline
def bag_of(bags: Bags, member: int) -> Bag:
    rows = bags.rows[member, : bags.sizes[member]]
    return Bag(Examples(bags.targets, bags.weights[member]), rows, bags.streams[member])


def fill_bags(bagging: Bagging, members: range, row_weights: Floats, allocated: Bags) -> Bags:
    bags = allocated._replace(sizes=allocated.sizes[: len(members)])
    _fill_bags(bagging, np.array(members), row_weights, np.empty(bagging.n_units, np.uint32), bags)
    return bags


@kernel
def _fill_bags(bagging: Bagging, members: Offsets, row_weights: Floats, counts: Indices, bags: Bags) -> None:
    for member, index in enumerate(members):
        _count_draws(bagging, index, bags.streams[member], counts)
        start_stream(bags.streams[member], bagging.seed, index, GROWTH)
        rows, weights, n_rows = bags.rows[member], bags.weights[member], 0
        # A row that is drawn twice is listed once, with twice the weight.
        for row in range(len(weights)):
            unit = np.uint64(bagging.groups[row] if len(bagging.groups) else row)
            weights[row] = counts[unit] * row_weights[row]
            rows[np.uint64(n_rows)] = row
            n_rows += weights[row] > 0
        bags.sizes[member] = n_rows


@kernel
def _draw(bagging: Bagging, index: int, stream: Stream, counts: Indices) -> None:
    _count_draws(bagging, index, stream, counts)


@inline
def _count_draws(bagging: Bagging, index: int, stream: Stream, counts: Indices) -> None:
    """Write how often the member with this index draws each unit."""
    start_stream(stream, bagging.seed, index, BAG)
    n_draws = bagging.n_draws
    if bagging.replace:
        for unit in range(len(counts)):
            counts[unit] = 0
        for _ in range(n_draws):
            counts[np.uint64(below(stream, len(counts)))] += 1
    else:  # each unit is taken with the chance that leaves exactly `n_draws` in the end
        for unit in range(len(counts)):
            counts[unit] = below(stream, len(counts) - unit) < n_draws
            n_draws -= counts[unit]
