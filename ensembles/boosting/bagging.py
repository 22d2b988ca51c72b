"""Grows a model's sequences side by side. Each learns from all folds but one, and is stopped on that one."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats
from ensembles.boosting.assembling import assemble
from ensembles.boosting.binning import BinnedColumn
from ensembles.boosting.categories import category_columns
from ensembles.boosting.losses import ScaledTargets
from ensembles.boosting.sequence import Booster, BoostingRecipe
from ensembles.folds import DEFAULT_FOLDS, assign_folds
from ensembles.model.member import Member
from ensembles.parallel import map_in_order
from ensembles.progress import OutOfTime, Progress
from ensembles.schema import TrainingData

_FOLDS_FOR_CATEGORIES = 6


class SequenceInputs(NamedTuple):
    """What all the sequences of a model start from."""

    recipe: BoostingRecipe
    data: TrainingData
    numbers: list[BinnedColumn]
    scaled: ScaledTargets
    is_held_out: Flags  # (members, rows)
    seed: int


def held_out_by_member(data: TrainingData, n_bags: int, seed: int) -> Flags:
    """Which rows each member holds out. A table with fewer rows or groups than members uses folds again."""
    n_folds = min(n_bags, data.n_units)
    return np.asarray(assign_folds(data, n_folds, seed) == np.arange(n_bags)[:, None] % n_folds)


def grow_sequences(
    inputs: SequenceInputs, members: range, threads: int, progress: Progress
) -> list[tuple[Member, Floats]]:
    """These members, each with its gains by feature. A member depends on the seed and its index alone.

    Sequences take turns of a few rounds on the threads. If each kept a thread to itself, five sequences on
    two threads would leave one thread idle while the last was grown.
    """
    finished: dict[int, tuple[Member, Floats]] = {}
    shares_done = dict.fromkeys(members, 0.0)
    is_out_of_time = False

    def turns_of(member: int) -> Iterator[bool]:
        booster, columns = _start(inputs, member)
        while not booster.is_done:
            booster.advance()
            shares_done[member] = booster.share_done
            yield True
            if is_out_of_time:
                break
        n_features = inputs.data.matrix.shape[1]
        finished[member] = assemble(booster.best_batches, columns, n_features, inputs.scaled.unit)
        shares_done[member] = 1.0

    # Each sequence under way holds a binned copy of the table, so only a few start at once.
    at_once = max(2 * threads + 1, DEFAULT_FOLDS)
    waiting, unstarted = deque(map(turns_of, members[:at_once])), deque(map(turns_of, members[at_once:]))

    def take_turn(_: object) -> None:
        """Advance the sequence that has waited longest. If it ends, an unstarted one takes its place."""
        with suppress(_NoneLeft):
            sequence = _take(waiting)
            waiting.append(sequence if next(sequence, False) else _take(unstarted))

    # An iterator that goes on yielding until every member is finished.
    until_finished = iter(lambda: len(finished) == len(members), True)
    for _ in map_in_order(take_turn, until_finished, min(threads, len(members))):
        try:
            progress(sum(shares_done.values()) / len(members))
        except OutOfTime:
            is_out_of_time = True
    progress(1)
    return [finished[member] for member in members]


class _NoneLeft(Exception):
    """Other threads have taken all the sequences."""


def _take(sequences: deque[Iterator[bool]]) -> Iterator[bool]:
    try:
        return sequences.popleft()
    except IndexError:
        raise _NoneLeft from None


def _start(inputs: SequenceInputs, member: int) -> tuple[Booster, list[BinnedColumn]]:
    data, scaled, random = inputs.data, inputs.scaled, np.random.default_rng([inputs.seed % 2**64, member])
    seen = np.flatnonzero(~inputs.is_held_out[member])
    rows = np.concatenate([seen, np.flatnonzero(inputs.is_held_out[member])])
    columns = [column._replace(bins=column.bins[rows]) for column in inputs.numbers]
    if data.schema.feature_levels.any():
        folds = assign_folds(data, min(_FOLDS_FOR_CATEGORIES, data.n_units), int(random.integers(2**31)))
        columns += category_columns(
            data, rows, scaled.targets[seen], scaled.weights[seen], folds[seen], random
        )
    booster = Booster(inputs.recipe, columns, scaled, rows, len(seen), random)
    # The booster has its own copy of the bins.
    return booster, [column._replace(bins=np.empty(0, np.uint8)) for column in columns]
