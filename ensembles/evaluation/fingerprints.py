"""Hashes of rows, by which an evaluation recognises those that a model trained on.

Hashes are stored, so the way that they are computed must never change.
"""

from dataclasses import replace

import numpy as np

from ensembles.arrays import Flags, Floats, Offsets, Words
from ensembles.schema import TrainingData

_CELLS_A_STEP = 100_000
# Rows may well coincide by chance if, with their cells dealt at random, this share of the matches remains.
_CHANCE_SHARE = 0.02


def fingerprints(data: TrainingData) -> Words:
    """A 64-bit hash of each row's features and target."""
    return hash_rows(data.matrix) + _mix(hash_rows(data.y[:, None]))


def hash_rows(matrix: Floats, first_column: int = 0) -> Words:
    """A sum of one term for each cell, so that a column's part in it can be taken out again."""
    columns = np.arange(first_column, first_column + matrix.shape[1], dtype=np.uint64)
    multipliers = _mix(columns + np.uint64(1)) | np.uint64(1)
    hashes = np.empty(len(matrix), np.uint64)
    step = max(_CELLS_A_STEP // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        cells = matrix[start : start + step] + 0.0  # which turns -0 into 0
        cells[np.isnan(cells)] = np.inf  # since blanks differ in their bits, and no cell is infinite
        bits = cells.view(np.uint64)
        # Round numbers differ only in their high bits, which a product would push out.
        bits ^= bits >> np.uint64(32)
        hashes[start : start + step] = np.einsum("ij,j->i", bits, multipliers)
    return hashes


def _mix(words: Words) -> Words:
    """SplitMix64's finaliser, after which every bit depends on all the others."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def with_cells_shuffled(data: TrainingData) -> TrainingData:
    """Rows that share nothing with any real row, but for what columns with few values share by chance."""
    return replace(data, matrix=np.random.default_rng(0).permuted(data.matrix, axis=0))


def find_trained_on(trained: Words, data: TrainingData) -> Flags:
    """Which rows of `data` are among the training rows with these fingerprints.

    Where columns have few values, new rows equal training rows by chance, as they will in use. Those are
    fair to score, and leaving them out would leave only the rare, hard rows.
    """
    known, n_copies = np.unique(trained, return_counts=True)

    def copies_trained_on(hashes: Words) -> Offsets:
        place = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        return np.where(known[place] == hashes, n_copies[place], 0)

    hashes = fingerprints(data)
    copies = copies_trained_on(hashes)
    n_matches = np.count_nonzero(copies)
    if not n_matches:
        return copies > 0
    n_by_chance = np.count_nonzero(copies_trained_on(fingerprints(with_cells_shuffled(data))))
    if n_by_chance < _CHANCE_SHARE * n_matches:
        return copies > 0

    # Some copies are then new rows, so no more count as trained on than the training table held.
    is_trained_on = _number_copies(hashes) < copies
    holds_whole_table = np.count_nonzero(is_trained_on) == len(trained)
    # A new row equals a training row about as often as a training row equals another (Good and Turing).
    expected = n_copies[n_copies > 1].sum() / len(trained)
    noise = np.sqrt(expected * (1 - expected) * (1 / data.n_rows + 2 / len(trained)))
    is_beyond_chance = n_matches / data.n_rows > expected + 3 * noise
    return is_trained_on & bool(holds_whole_table or is_beyond_chance)


def _number_copies(hashes: Words) -> Offsets:
    """For each row, how many equal rows come before it."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    numbers = np.empty(len(hashes), np.int64)
    numbers[order] = np.arange(len(hashes)) - np.searchsorted(ordered, ordered)
    return numbers
