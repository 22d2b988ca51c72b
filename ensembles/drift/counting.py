"""Counting rows, and the answers that they got, into the bins of training. No row is kept."""

from collections.abc import Mapping

import numpy as np

from ensembles.arrays import Floats, Offsets, take_rows
from ensembles.drift.distribution import BLANK, N_BINS, UNSEEN, TrainingDistribution
from ensembles.jit import inline, kernel

_NO_CLASSES: Offsets = np.empty(0, np.int64)


class Counts:
    """Rows by bin. Counts add up: those of two servers, or two hours, are the counts of all their rows."""

    def __init__(self, distribution: TrainingDistribution) -> None:
        self.distribution = distribution
        self.bins: Floats = np.zeros((len(distribution.columns) + 1, N_BINS))
        self.n_rows = 0
        self.expected_mistakes = 0.0
        # A row of a sample stands for several, which is its weight. Any other row has a weight of 1.
        self.squared_weights = 0.0

    @property
    def effective_rows(self) -> float:
        """The number of unweighted rows that would give shares as precise as these (Kish's formula)."""
        return self.n_rows**2 / self.squared_weights if self.n_rows else 0.0

    @property
    def expected_error(self) -> float | None:
        """For a classifier, the mean probability that it gave to the classes that it did not answer."""
        return self.expected_mistakes / self.n_rows if self.distribution.n_classes and self.n_rows else None

    def add(
        self,
        matrix: Floats,
        answers: Floats,
        chosen: Offsets | None,
        unseen_rows: Mapping[str, int],
        most_rows: int | None = None,
    ) -> None:
        """Count encoded rows, or a sample of `most_rows` of them.

        `answers` has every class's probability, or the predicted value as its only column. `chosen` has the
        index of each class that was answered. `unseen_rows` says how many of a column's NaNs are new levels.
        """
        distribution, n_rows, counted, weight = self.distribution, len(matrix), matrix, 1.0
        if most_rows is not None and n_rows > most_rows:
            weight = n_rows / most_rows
            # One row at random from each stretch: a regular step could fall in with a cycle in the rows.
            offsets = np.random.default_rng(self.n_rows).random(most_rows)
            rows = ((np.arange(most_rows) + offsets) * weight).astype(np.int64).clip(max=n_rows - 1)
            counted, answers = take_rows(matrix, rows), take_rows(answers, rows)
            chosen = None if chosen is None else chosen[rows]
        self.expected_mistakes += weight * _count_rows(
            _columns(counted, distribution.positions),
            np.ascontiguousarray(answers),
            _NO_CLASSES if chosen is None else chosen,
            distribution.answer_output,
            distribution.edges,
            weight,
            self.bins,
        )
        self.n_rows += n_rows
        self.squared_weights += weight * n_rows
        # The kernel took every NaN for a blank.
        for name, n_unseen in unseen_rows.items():
            if n_unseen and (index := distribution.index_by_name.get(name)) is not None:
                position = distribution.positions[index]
                unseen_share_of_nans = n_unseen / np.count_nonzero(np.isnan(matrix[:, position]))
                moved = unseen_share_of_nans * weight * np.count_nonzero(np.isnan(counted[:, position]))
                self.bins[index, BLANK] -= moved
                self.bins[index, UNSEEN] += moved

    def to_bytes(self) -> bytes:
        totals = [self.n_rows, self.expected_mistakes, self.squared_weights]
        return np.append(totals, self.bins).astype("<f8").tobytes()

    def add_stored(self, stored: bytes) -> None:
        """Add what `to_bytes` gave for the same distribution."""
        numbers = np.frombuffer(stored, "<f8")
        n_rows, expected_mistakes, squared_weights = numbers[:3].tolist()
        self.n_rows += int(n_rows)
        self.expected_mistakes += expected_mistakes
        self.squared_weights += squared_weights
        self.bins += numbers[3:].reshape(self.bins.shape)


def _columns(matrix: Floats, positions: Offsets) -> Floats:
    """These columns as (columns, rows). Neither way copies the rest of a wide matrix."""
    if matrix.flags.f_contiguous:
        return matrix.T.take(positions, 0)
    return matrix.take(positions, 1).T.copy()


@kernel
def _count_rows(
    columns: Floats, answers: Floats, chosen: Offsets, output: int, edges: Floats, weight: float, bins: Floats
) -> float:
    """Add to the bins, and return the number of mistakes that the probabilities lead one to expect."""
    for index in range(len(columns)):
        _count_column(columns[index], edges[index], weight, bins[index])
    if answers.shape[1] > 2:  # With many classes, what is binned is the class that was answered.
        _count_column(chosen, edges[-1], weight, bins[-1])
    else:
        _count_column(answers[:, output], edges[-1], weight, bins[-1])
    mistakes = 0.0
    for row in range(len(chosen)):
        mistakes += 1 - answers[row, chosen[row]]
    return mistakes


@inline
def _count_column(values: Floats | Offsets, edges: Floats, weight: float, bins: Floats) -> None:
    """A bin holds the values that reach its lower edge, less those that reach its upper one.

    These passes compile to vector instructions, which makes them three times as fast as a search a value.
    """
    reached_lower = _n_reaching(values, -np.inf)
    bins[BLANK] += weight * (len(values) - reached_lower)
    for at in range(len(edges)):
        reached_upper = _n_reaching(values, edges[at])
        bins[at] += weight * (reached_lower - reached_upper)
        if not reached_upper:
            break
        reached_lower = reached_upper


@inline
def _n_reaching(values: Floats | Offsets, edge: float) -> int:
    count = 0
    for row in range(len(values)):
        count += values[row] >= edge
    return count


def load_kernels() -> None:
    """Compile the kernel, or load it from the cache, before the first real call has to."""
    one, edges = np.zeros((1, 1)), np.full((2, 1), np.inf)
    _count_rows(one, one, _NO_CLASSES, 0, edges, 1.0, np.zeros((2, N_BINS)))
