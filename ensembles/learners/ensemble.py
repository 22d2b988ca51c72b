"""The one ensemble loop: for each member draw a bag, derive its features, grow it, and finish it."""

import math
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.growing.bags import Bagging, fill_bag
from ensembles.growing.dag import DagGrower
from ensembles.growing.features import FeatureMaker
from ensembles.growing.sketch import Source, finish
from ensembles.growing.tree import TreeGrower
from ensembles.model.matrix import flatten
from ensembles.model.member import Member
from ensembles.model.projection import drop_unused_outputs
from ensembles.parallel import batches, map_in_order
from ensembles.progress import Progress
from ensembles.randomness import Purpose, open_stream
from ensembles.schema import TrainingData
from ensembles.splitting.node import Examples
from ensembles.splitting.ranks import RankTable, rank_matrix, with_spare_columns
from ensembles.splitting.search import Searcher, allocate_searcher

Grower = TreeGrower | DagGrower

# Threads take members in batches of about this many rows, so that handing them over costs little.
_ROWS_A_BATCH = 8_000
# A member with fewer cells to search than this is grown sooner than threads can pass the GIL between them.
_CELLS_FOR_THREADS = 4_000


class Recipe(NamedTuple):
    """What a learner decides. The two factories are called once for each thread."""

    bagging: Bagging
    row_weights: Floats
    make_features: Callable[[], FeatureMaker]
    make_grower: Callable[[Searcher, int], Grower]  # also takes the number of features


class _Workbench:
    """One thread's arrays, which serve for member after member."""

    def __init__(
        self,
        recipe: Recipe,
        data: TrainingData,
        source: Source,
        targets: Floats,
        table: RankTable,
        maker: FeatureMaker,
    ) -> None:
        self._recipe, self._source, self._table, self._maker = recipe, source, table, maker
        self._n_classes = data.target.n_classes
        self._grower = recipe.make_grower(
            allocate_searcher(table, data.n_rows, self._n_classes), len(maker.features)
        )
        self._examples = Examples(targets, np.empty(data.n_rows))
        self._bag = np.empty(data.n_rows + 1, np.uint32)

    def grow(self, index: int, impurity: Floats) -> Member:
        bagging, examples = self._recipe.bagging, self._examples
        stream = open_stream(bagging.seed, index, Purpose.GROWTH)
        n_rows = fill_bag(bagging.counts(index), self._recipe.row_weights, self._bag, examples.weights)
        bag = self._bag[:n_rows]
        projection = self._maker.derive(self._table, examples, bag, stream)
        n_splits, n_leaves = self._grower.grow(examples, bag, self._maker.features.copy(), stream)
        member = finish(
            self._grower.sketch,
            n_splits,
            n_leaves,
            self._source,
            examples,
            projection,
            self._n_classes,
            impurity,
        )
        return drop_unused_outputs(member, self._source.levels)


def grow_members(
    recipe: Recipe, data: TrainingData, members: range, threads: int, progress: Progress
) -> tuple[tuple[Member, ...], Floats]:
    """The members with these indices, and their decreases in impurity as (members, features)."""
    work = batches(members, min(_ROWS_A_BATCH // data.n_rows, -(-len(members) // threads)))
    cells = data.n_rows * math.isqrt(data.matrix.shape[1])
    is_light = cells * (2 if data.target.n_classes > 2 else 1) < _CELLS_FOR_THREADS
    makers = [recipe.make_features() for _ in range(1 if is_light else min(threads, len(work)))]
    levels, n_derived = data.schema.feature_levels, makers[0].n_derived
    table = rank_matrix(data.matrix, levels, spare_columns=n_derived * len(makers), threads=threads)
    source = Source(flatten(data.matrix), levels, np.array(data.y))
    # A power of two changes no digit, and keeps the squares of very large or small targets in range.
    targets = source.y if data.target.n_classes else np.ldexp(source.y, -np.frexp(np.ptp(source.y))[1])
    idle: SimpleQueue[_Workbench] = SimpleQueue()
    for thread, maker in enumerate(makers):
        own_table = with_spare_columns(table, len(levels), thread * n_derived, n_derived)
        idle.put(_Workbench(recipe, data, source, targets, own_table, maker))

    impurity = np.zeros((len(members), len(levels)))

    def grow_batch(indices: range) -> list[Member]:
        workbench = idle.get()
        try:
            return [workbench.grow(index, impurity[members.index(index)]) for index in indices]
        finally:
            idle.put(workbench)

    grown: list[Member] = []
    for batch in map_in_order(grow_batch, work, len(makers)):
        grown += batch
        progress(len(grown) / len(members))
    return tuple(grown), impurity
