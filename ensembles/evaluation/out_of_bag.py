"""Members' votes on the rows that they never saw."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ensembles.arrays import Floats, Indices, Ints
from ensembles.model import Model
from ensembles.parallel import batches
from ensembles.schema import TrainingData

_MAX_FLAGS = 1 << 26


def vote(
    model: Model,
    data: TrainingData,
    held_out: Callable[[int], Indices],
    *,
    threads: int | None,
    stages: Sequence[int],
) -> Iterator[tuple[int, Floats, Ints]]:
    """After each count of members in `stages`: that count, and each row's summed outputs and votes."""
    sums, votes = np.zeros((data.n_rows, model.n_outputs)), np.zeros(data.n_rows, np.int32)
    done = 0
    for stage in stages:
        for members in batches(range(done, stage), _MAX_FLAGS // data.n_rows):
            wanted = np.zeros((len(members), data.n_rows), np.bool_)
            for flags, member in zip(wanted, members, strict=True):
                flags[held_out(member)] = True
                votes += flags
            model.predictor.add_outputs(data.matrix, members, sums, threads, wanted)
        done = stage
        yield stage, sums, votes
