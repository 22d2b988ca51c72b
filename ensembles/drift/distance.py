"""How far counted rows are from the training rows, beyond what sampling alone would explain."""

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.drift.bins import Bins
from ensembles.drift.counting import Counts
from ensembles.drift.distribution import BLANK, UNSEEN
from ensembles.evaluation.report import Section
from ensembles.schema import ColumnType

# On many rows, this is a shift of about a quarter of a standard deviation, or 2% of new blanks.
DRIFTED = 0.1
# Sampling noise passes this many standard deviations about once in a thousand times.
_NOISE_DEVIATIONS = 3.1


class BinShares(Section):
    label: str
    training: float
    live: float


class Shift(Section):
    distance: float
    """From 0 to 1: the Jensen-Shannon distance between the two sets of shares, less sampling noise."""
    drifted: bool
    bins: list[BinShares]


class ColumnDrift(Shift):
    name: str
    type: ColumnType
    importance: float
    """The column's permutation importance."""
    blank_share: float
    unseen_share: float
    """The share of rows with a level that training never saw."""


class Drift(Section):
    n_rows: int
    threshold: float
    """The distance from which a column has drifted."""
    columns: list[ColumnDrift]
    """The most important first."""
    predictions: Shift
    """Of the predicted value, the positive class's probability or, of more than two, the class."""
    expected_error: float | None
    """For a classifier, the error rate that its own probabilities imply for these rows."""


def measure_drift(counts: Counts) -> Drift:
    distribution, live, distances = counts.distribution, _live_shares(counts), _distances(counts).tolist()

    def shift(index: int, bins: Bins) -> Shift:
        labels = dict(enumerate(bins.labels)) | {BLANK: "(blank)", UNSEEN: "(new levels)"}
        training_shares, live_shares = distribution.shares[index].tolist(), live[index].tolist()
        shown = [
            BinShares(label=label, training=training_shares[at], live=live_shares[at])
            for at, label in labels.items()
            if training_shares[at] or live_shares[at]
        ]
        return Shift(distance=distances[index], drifted=distances[index] >= DRIFTED, bins=shown)

    columns = [
        ColumnDrift(
            **dict(shift(index, column.bins)),
            name=column.name,
            type=column.type,
            importance=column.importance,
            blank_share=live[index, BLANK],
            unseen_share=live[index, UNSEEN],
        )
        for index, column in enumerate(distribution.columns)
    ]
    return Drift(
        n_rows=counts.n_rows,
        threshold=DRIFTED,
        columns=columns,
        predictions=shift(-1, distribution.answers),
        expected_error=counts.expected_error,
    )


def column_distances(counts: Counts) -> Floats:
    return _distances(counts)[:-1]


def _live_shares(counts: Counts) -> Floats:
    return np.round(counts.bins / max(counts.n_rows, 1), 12).clip(0)


def _distances(counts: Counts) -> Floats:
    """For each column, and last for the answers."""
    distribution = counts.distribution
    if not counts.n_rows:
        return np.zeros(len(counts.bins))
    live = _live_shares(counts)
    # A column of many rare levels always meets some new ones. Up to the usual share, they are no shift.
    usual = [*(column.usual_unseen_share for column in distribution.columns), 0]
    expected, allowed = distribution.shares.copy(), np.minimum(live[:, UNSEEN], usual)
    levelled = np.maximum(1 - expected[:, BLANK], np.finfo(np.float64).tiny)
    expected[:, :BLANK] *= (1 - allowed / levelled).clip(0)[:, None]
    expected[:, UNSEEN] = allowed
    n_bins = np.count_nonzero(expected + live, axis=1)
    noise = _sampling_noise(n_bins, distribution.n_rows, counts.effective_rows)
    distances: Floats = np.sqrt((_jensen_shannon(expected, live) - noise).clip(0))
    return distances


def _jensen_shannon(first: Floats, second: Floats) -> Floats:
    """The divergence of each pair of rows of shares, in bits: 0 if equal, and 1 if they share no bin."""

    def entropy(shares: Floats) -> Floats:
        bits: Floats = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
        return bits

    return entropy((first + second) / 2) - (entropy(first) + entropy(second)) / 2


def _sampling_noise(n_bins: Offsets, n_first: float, n_second: float) -> Floats:
    """A divergence that two samples of one distribution, of these sizes, seldom pass.

    Theirs is about chi-squared with `n_bins - 1` degrees of freedom, times (1/n + 1/m) / (8 ln 2). The
    quantile of chi-squared is by Wilson and Hilferty's cube.
    """
    freedom = np.maximum(n_bins - 1, 1)
    variance = 2 / (9 * freedom)
    chi_squared = freedom * (1 - variance + _NOISE_DEVIATIONS * np.sqrt(variance)) ** 3
    noise: Floats = chi_squared * (1 / n_first + 1 / n_second) / (8 * np.log(2))
    return noise
