"""The part of an out-of-bag evaluation that each shard of an ensemble can do on its own."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ensembles.arrays import Floats
from ensembles.evaluation.out_of_bag import (
    HeldOut,
    Returns,
    Votes,
    curve_points,
    is_voted_by_stage,
    no_votes,
    stages,
    vote,
)
from ensembles.evaluation.permutation import loss_increases
from ensembles.evaluation.tally import row_weights
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

_SCORE, _VOTES = range(2)


class Measured(NamedTuple):
    increases: Floats
    returns: Returns

    def to_bytes(self) -> bytes:
        """NumPy arrays end to end: the increases, then each stage's ends with its score or its votes."""
        arrays: list[ArrayLike] = [self.increases]
        for stage, score in self.returns.scores.items():
            arrays += [[stage.start, stage.stop, _SCORE], score]
        for stage, votes in self.returns.votes.items():
            arrays += [[stage.start, stage.stop, _VOTES], *votes]
        file = io.BytesIO()
        for array in arrays:
            np.save(file, array)
        return file.getvalue()

    @staticmethod
    def join(shards: Sequence[bytes]) -> "Measured":
        """From the `to_bytes` of every shard, in order."""
        increases, returns = [], Returns({}, {})
        for shard in shards:
            file = io.BytesIO(shard)
            increases.append(np.load(file))
            while file.tell() < len(shard):
                start, stop, kind = np.load(file)
                if kind == _SCORE:
                    returns.scores[range(start, stop)] = np.load(file)
                else:
                    returns.votes[range(start, stop)] = Votes(np.load(file), np.load(file))
        return Measured(np.concatenate(increases), returns)


def measure_shard(
    shard: Model,
    data: TrainingData,
    held_out: HeldOut,
    *,
    first: int,
    n_members: int,
    threads: int | None,
    progress: Progress | None = None,
) -> Measured:
    """`shard` starts at member `first` of an ensemble of `n_members`."""

    def vote_on(stage: range) -> Votes:
        own = range(stage.start - first, stage.stop - first)
        return vote(shard, data, lambda member: held_out(first + member), own, no_votes(shard, data), threads)

    # A stage that spans two shards is left for after the merge.
    every = stages(curve_points(n_members)) if is_voted_by_stage(shard, data) else []
    whole = [stage for stage in every if first <= stage.start and stage.stop <= first + len(shard.members)]
    returns = Returns({}, {})
    if first == 0 and whole:
        # No votes come before this shard's, so it can score its many short stages, and hand over one sum.
        so_far, weights = no_votes(shard, data), row_weights(data)
        for stage in whole[:-1]:
            so_far.add(vote_on(stage))
            returns.scores[stage] = so_far.score(data, weights)
        so_far.add(vote_on(whole[-1]))
        returns.votes[whole[-1]] = so_far
    else:
        returns.votes.update({stage: vote_on(stage) for stage in whole})
    rest = portion(progress, 0.5, 1)
    return Measured(
        loss_increases(shard, data, held_out, first=first, threads=threads, progress=rest), returns
    )
