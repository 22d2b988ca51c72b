"""The part of an out-of-bag evaluation that each shard of an ensemble can do on its own."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.evaluation.out_of_bag import (
    HeldOut,
    Votes,
    curve_points,
    is_voted_by_stage,
    no_votes,
    stages,
    vote,
)
from ensembles.evaluation.permutation import loss_increases
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData


class Measured(NamedTuple):
    increases: Floats
    votes: dict[range, Votes]  # by stage; one that spans two shards is left for after the merge

    def to_bytes(self) -> bytes:
        """NumPy arrays end to end: the increases, then each stage's ends, sums and counts."""
        file = io.BytesIO()
        np.save(file, self.increases)
        for stage, votes in self.votes.items():
            for array in ([stage.start, stage.stop], *votes):
                np.save(file, array)
        return file.getvalue()

    @staticmethod
    def join(shards: Sequence[bytes]) -> "Measured":
        """From the `to_bytes` of every shard, in order."""
        increases, votes = [], {}
        for shard in shards:
            file = io.BytesIO(shard)
            increases.append(np.load(file))
            while file.tell() < len(shard):
                stage = range(*np.load(file))
                votes[stage] = Votes(np.load(file), np.load(file))
        return Measured(np.concatenate(increases), votes)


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

    wanted = stages(curve_points(n_members)) if is_voted_by_stage(shard, data) else []
    end = first + len(shard.members)
    votes = {stage: vote_on(stage) for stage in wanted if first <= stage.start and stage.stop <= end}
    rest = portion(progress, 0.5, 1)
    return Measured(loss_increases(shard, data, held_out, first=first, threads=threads, progress=rest), votes)
