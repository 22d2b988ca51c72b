"""Members' votes on the rows that they never saw."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Floats, Indices, Offsets
from ensembles.evaluation.answers import decide, losses
from ensembles.model import Model
from ensembles.parallel import batches, map_in_order
from ensembles.schema import TrainingData

# From a member's index to the rows that it never saw.
HeldOut = Callable[[int], Indices]

# Where the error curve is sampled, as shares of the members: densest early, where it bends.
CURVE_SHARES = (0.0, 0.02, 0.03, 0.05, 0.08, 0.12, 0.17, 0.25, 0.35, 0.5, 0.65, 0.8, 1.0)
# A shard hands over a (rows, outputs) table for each stage. Larger ones are not worth their room.
MAX_SHARD_CELLS = 2_000_000

_MAX_FLAGS = 1 << 26
_ROWS_FOR_THREADS = 100_000


class Votes(NamedTuple):
    """By row: some members' summed outputs, and how many of them voted."""

    sums: Floats
    counts: NDArray[np.integer[Any]]

    def add(self, other: "Votes") -> None:
        self.sums[:] += other.sums
        self.counts[:] += other.counts

    def score(self, data: TrainingData, weights: Floats) -> Floats:
        """The weighted loss, the weight scored and the rows scored."""
        scored_weights, n_classes = weights * (self.counts > 0), data.target.n_classes
        loss = losses(decide(self.sums, self.counts, n_classes), data.y, n_classes)
        loss[self.counts == 0] = 0
        return np.array([(loss * scored_weights).sum(), scored_weights.sum(), np.count_nonzero(self.counts)])


class Returns(NamedTuple):
    """What shards have counted already, by stage. A stage with a score has its votes in a later one's."""

    votes: dict[range, Votes]
    scores: dict[range, Floats]


def no_votes(model: Model, data: TrainingData) -> Votes:
    return Votes(
        np.zeros((data.n_rows, model.n_outputs)),
        np.zeros(data.n_rows, np.min_scalar_type(len(model.members))),
    )


def curve_points(n_members: int, shares: tuple[float, ...] = CURVE_SHARES) -> Offsets:
    return np.maximum(1, np.rint(np.multiply(shares, n_members))).astype(np.int64)


def stages(points: Offsets) -> list[range]:
    """The members that join between one point of the curve and the next."""
    return [range(*ends) for ends in pairwise([0, *np.unique(points).tolist()])]


def vote(
    model: Model, data: TrainingData, held_out: HeldOut, members: range, onto: Votes, threads: int | None
) -> Votes:
    """Add these members' votes to `onto`, in member order."""
    sums, counts = onto
    for batch in batches(members, _MAX_FLAGS // data.n_rows):
        wanted = np.zeros((len(batch), data.n_rows), np.bool_)
        drawn = map_in_order(held_out, batch, threads if data.n_rows >= _ROWS_FOR_THREADS else 1)
        for flags, rows in zip(wanted, drawn, strict=True):
            flags[rows] = True
            counts += flags
        model.predictor.add_outputs(data.matrix, batch, sums, threads, wanted)
    return onto


def is_voted_by_stage(model: Model, data: TrainingData) -> bool:
    """Whether each stage is summed from zero, which gives the same bits in whichever process it is done."""
    return data.n_rows * model.n_outputs <= MAX_SHARD_CELLS
