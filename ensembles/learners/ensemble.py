"""The one ensemble loop: draw members' bags, derive their features, grow them, and finish them."""

import math
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.growing.bags import Bagging, Bags, allocate_bags, fill_bags
from ensembles.growing.dag import DagGrower
from ensembles.growing.features import FeatureMaker
from ensembles.growing.finishing import RawTable, finish
from ensembles.growing.sketch import allocate_sketches
from ensembles.growing.tree import TreeGrower
from ensembles.model.matrix import flatten
from ensembles.model.member import Member
from ensembles.parallel import batches, map_in_order
from ensembles.progress import Progress
from ensembles.schema import TrainingData
from ensembles.splitting.ranks import RankTable, rank_matrix
from ensembles.splitting.search import Searcher, allocate_searcher

Grower = TreeGrower | DagGrower

# Each step takes a batch of members, since a small tree is grown sooner than Python can call a kernel.
# A batch of several has at most this many rows and cells, so that progress and cancelling stay prompt,
# and this many derived cells, which are written anew for each member.
_MOST_ROWS, _MOST_CELLS, _MOST_DERIVED = 64_000, 16_000_000, 1_000_000


class Recipe(NamedTuple):
    """What a learner decides. The two factories are called once for each thread."""

    bagging: Bagging
    row_weights: Floats
    make_features: Callable[[], FeatureMaker]
    make_grower: Callable[[Searcher, int], Grower]  # also takes the number of features


class _Workspace:
    """One thread's arrays and spare columns of the rank table, which serve for batch after batch."""

    def __init__(
        self,
        recipe: Recipe,
        raw: RawTable,
        table: RankTable,
        first_spare: int,
        maker: FeatureMaker,
        bags: Bags,
    ) -> None:
        self._recipe, self._raw, self._table = recipe, raw, table
        self._first_spare, self._maker, self._bags = first_spare, maker, bags
        n_members, n_rows = bags.weights.shape
        self._grower = recipe.make_grower(allocate_searcher(table, n_rows, raw.n_classes), maker.n_features)
        self._sketches = allocate_sketches(n_members, n_rows, self._grower.max_splits)

    def grow(self, members: range, impurity: Floats) -> list[Member]:
        bags = fill_bags(self._recipe.bagging, members, self._recipe.row_weights, self._bags)
        features = self._maker.derive(self._table, self._first_spare, bags)
        self._grower.grow(bags, features.columns, self._sketches)
        return finish(self._sketches, bags, features, self._raw, impurity)


def grow_members(
    recipe: Recipe, data: TrainingData, members: range, threads: int, progress: Progress
) -> tuple[tuple[Member, ...], Floats]:
    """The members with these indices, and their decreases in impurity as (members, features)."""
    makers = [recipe.make_features()]
    work = batches(range(len(members)), _batch_size(len(members), data.n_rows, makers[0], threads))
    makers += [recipe.make_features() for _ in range(min(threads, len(work)) - 1)]
    levels, n_spare = data.schema.feature_levels, makers[0].n_derived * len(work[0])
    table = rank_matrix(
        data.matrix, levels, makers[0].plain, spare_columns=n_spare * len(makers), threads=threads
    )
    raw = RawTable(flatten(data.matrix), levels, np.array(data.y), data.target.n_classes)
    # The search sees targets scaled to a range near 1, so that their squares neither overflow nor vanish.
    # The scale is a power of two, which rounds nothing.
    targets = raw.y if raw.n_classes else np.ldexp(raw.y, -np.frexp(np.ptp(raw.y))[1])
    idle: SimpleQueue[_Workspace] = SimpleQueue()
    for thread, maker in enumerate(makers):
        bags = allocate_bags(targets, len(work[0]))
        idle.put(_Workspace(recipe, raw, table, len(levels) + thread * n_spare, maker, bags))

    impurity = np.zeros((len(members), len(levels)))

    def grow_batch(places: range) -> list[Member]:
        workspace, own = idle.get(), slice(places.start, places.stop)
        try:
            return workspace.grow(members[own], impurity[own])
        finally:
            idle.put(workspace)

    grown: list[Member] = []
    for batch in map_in_order(grow_batch, work, len(makers)):
        grown += batch
        progress(len(grown) / len(members))
    return tuple(grown), impurity


def _batch_size(n_members: int, n_rows: int, maker: FeatureMaker, threads: int) -> int:
    """As large as the limits allow, while every thread gets the same number of batches."""
    most = (
        min(_MOST_ROWS, _MOST_CELLS // maker.n_features, _MOST_DERIVED // max(maker.n_derived, 1)) // n_rows
    )
    n_rounds = math.ceil(n_members / (threads * max(most, 1)))
    return math.ceil(n_members / (threads * n_rounds))
