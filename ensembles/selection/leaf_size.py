"""Chooses a forest's leaf size from the out-of-bag votes of small pilot forests.

Leaves of one row suit a target that the features decide. Where it is noisy, larger leaves average the noise
away, and make a smaller and faster model too.
"""

import numpy as np

from ensembles.arrays import Floats
from ensembles.evaluation.answers import squared_errors
from ensembles.evaluation.votes import Votes, rows_to_score
from ensembles.learners import Learner, RandomForest
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

LEAF_SIZES = (1, 4, 16, 48)
# A table needs this many leaves' worth of rows for a size to be tried.
LEAST_LEAVES = 25
MAX_PILOT_ROWS, MAX_PILOT_CELLS, LEAST_PILOT_ROWS = 30_000, 2_000_000, 2_000
# A pilot has about this many trees times rows, so a small table, whose votes are few, gets more trees.
PILOT_SIZE = 160_000
FEWEST_PILOT_TREES, MOST_PILOT_TREES = 8, 60
# A size whose error is more than this times the best so far is really worse, and larger ones are not tried.
PILOT_NOISE = 1.01


def choose_leaf_size(
    learner: Learner,
    data: TrainingData,
    *,
    seed: int,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Learner:
    """A forest with `min_samples_leaf` set, if it was not. Any other learner is returned as it is."""
    if not isinstance(learner, RandomForest) or learner.min_samples_leaf is not None:
        return learner
    smallest = learner.leaf_size(data.n_rows, data.target.task)
    sizes = [smallest, *(size for size in LEAF_SIZES if smallest < size <= data.n_rows / LEAST_LEAVES)]
    chosen = smallest
    if len(sizes) > 1:
        sample, least_error = _pilot_rows(data, seed), np.inf
        for number, size in enumerate(sizes):
            step = portion(progress, number / len(sizes), (number + 1) / len(sizes))
            error = _pilot_error(learner, size, sample, seed, threads, step)
            if error < least_error:
                chosen, least_error = size, error
            elif not error < PILOT_NOISE * least_error:
                break
    return learner.model_copy(update={"min_samples_leaf": chosen})


def _pilot_rows(data: TrainingData, seed: int) -> TrainingData:
    size = max(min(MAX_PILOT_ROWS, MAX_PILOT_CELLS // data.matrix.shape[1]), LEAST_PILOT_ROWS)
    if data.n_rows <= size:
        return data
    return data.take(np.sort(np.random.default_rng(seed).choice(data.n_rows, size, replace=False)))


def _pilot_error(
    learner: RandomForest,
    leaf_size: int,
    data: TrainingData,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> float:
    """The squared error that the whole forest would have, or NaN if the pilot cannot tell.

    The error of n trees is that of endless trees, plus their variance over n. A pilot's own error would thus
    favour large leaves, whose trees vary less. But the gap between its two halves measures that variance,
    so the pilot's share of it can be exchanged for the whole forest's.
    """
    half = int(np.clip(PILOT_SIZE // data.n_rows, FEWEST_PILOT_TREES, MOST_PILOT_TREES)) // 2
    pilot = learner.model_copy(
        update={"n_estimators": 2 * half, "min_samples_leaf": leaf_size, "bootstrap": True}
    )
    model, rows = pilot.grow(data, seed=seed, threads=threads, progress=progress), rows_to_score(data)
    first, second = (Votes(model, data, rows, pilot.held_out(data, seed), threads) for _ in range(2))
    first.add(range(half))
    second.add(range(half, 2 * half))

    both = np.flatnonzero((first.counts > 0) & (second.counts > 0))
    if not len(both):
        return np.nan
    n_classes, n_votes = data.target.n_classes, (first.counts + second.counts)[both]
    gap: Floats = np.square(first.outputs() - second.outputs()).sum(axis=1)[both]
    if n_classes == 2:
        gap *= 2  # The Brier score counts both classes, and the outputs hold one.
    variance = gap / (1 / first.counts[both] + 1 / second.counts[both])
    outputs = (first.sums + second.sums)[both] / n_votes[:, None]
    errors = squared_errors(outputs, first.data.y[both], n_classes)
    errors += variance * (1 / learner.n_members - 1 / n_votes)
    return float(np.average(errors, weights=first.data.relative_weights[both]))
