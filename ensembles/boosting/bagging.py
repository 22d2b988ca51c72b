"""Grows a model's sequences side by side. Each learns from all folds but one, and is stopped on that one."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats
from ensembles.boosting.assembling import assemble
from ensembles.boosting.binning import Column
from ensembles.boosting.categories import category_columns
from ensembles.boosting.losses import Scaled
from ensembles.boosting.sequence import Booster, Recipe
from ensembles.folds import DEFAULT_FOLDS, assign_folds
from ensembles.model.member import Member
from ensembles.parallel import map_in_order
from ensembles.progress import OutOfTime, Progress
from ensembles.schema import TrainingData

_FOLDS_FOR_CATEGORIES = 6


class Shared(NamedTuple):
    """What all the sequences of a model start from."""

    recipe: Recipe
    data: TrainingData
    numbers: list[Column]
    scaled: Scaled
    is_held_out: Flags  # (members, rows)
    seed: int


def deal_bags(data: TrainingData, n_bags: int, seed: int) -> Flags:
    """Which rows each member holds out. A table with fewer rows or groups than members uses folds again."""
    n_folds = min(n_bags, data.n_units)
    return np.asarray(assign_folds(data, n_folds, seed) == np.arange(n_bags)[:, None] % n_folds)


def grow_sequences(
    shared: Shared, members: range, threads: int, progress: Progress
) -> list[tuple[Member, Floats]]:
    """These members, each with its gains by feature. A member depends on the seed and its index alone.

    Sequences take turns of a few rounds on the threads. If each kept a thread to itself, five sequences on
    two threads would leave one thread idle while the last was grown.
    """
    finished: dict[int, tuple[Member, Floats]] = {}
    shares_done = dict.fromkeys(members, 0.0)
    is_out_of_time = False

    def turns_of(member: int) -> Iterator[bool]:
        booster, columns = _start(shared, member)
        while not booster.is_done:
            booster.advance()
            shares_done[member] = booster.share_done
            yield True
            if is_out_of_time:
                break
        n_features = shared.data.matrix.shape[1]
        finished[member] = assemble(booster.best_batches, columns, n_features, shared.scaled.unit)
        shares_done[member] = 1.0

    # Each sequence under way holds a binned copy of the table, so only a few start at once.
    at_once = max(2 * threads + 1, DEFAULT_FOLDS)
    waiting, unstarted = deque(map(turns_of, members[:at_once])), deque(map(turns_of, members[at_once:]))

    def take_turn(_: object) -> None:
        with suppress(_NoneLeft):
            sequence = _take(waiting)
            waiting.append(sequence if next(sequence, False) else _take(unstarted))

    until_finished = iter(lambda: len(finished) == len(members), True)
    for _ in map_in_order(take_turn, until_finished, min(threads, len(members))):
        try:
            progress(sum(shares_done.values()) / len(members))
        except OutOfTime:
            is_out_of_time = True
    progress(1)
    return [finished[member] for member in members]


class _NoneLeft(Exception):
    pass


def _take(sequences: deque[Iterator[bool]]) -> Iterator[bool]:
    try:
        return sequences.popleft()
    except IndexError:
        raise _NoneLeft from None


def _start(shared: Shared, member: int) -> tuple[Booster, list[Column]]:
    data, scaled, random = shared.data, shared.scaled, np.random.default_rng([shared.seed % 2**64, member])
    seen = np.flatnonzero(~shared.is_held_out[member])
    rows = np.concatenate([seen, np.flatnonzero(shared.is_held_out[member])])
    columns = [column._replace(bins=column.bins[rows]) for column in shared.numbers]
    if data.schema.feature_levels.any():
        folds = assign_folds(data, min(_FOLDS_FOR_CATEGORIES, data.n_units), int(random.integers(2**31)))
        columns += category_columns(
            data, rows, scaled.targets[seen], scaled.weights[seen], folds[seen], random
        )
    booster = Booster(shared.recipe, columns, scaled, rows, len(seen), random)
    # The booster has its own copy of the bins.
    return booster, [column._replace(bins=np.empty(0, np.uint8)) for column in columns]
