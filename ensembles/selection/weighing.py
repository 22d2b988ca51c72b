"""Chooses the weights of a blend from its candidates' held-out answers (Caruana et al. 2004)."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats, Offsets
from ensembles.model.aggregation import by_class

N_STEPS = 20
# Equal weights have as much say as this many rows. A few rows would otherwise choose by luck.
ROWS_FOR_EQUAL_WEIGHTS = 300
# A candidate with less weight is not worth its size and its time in serving.
LEAST_WEIGHT = 0.075
_LEAST_PROBABILITY = 1e-6


class Marks(NamedTuple):
    """By candidate and row: the probability of the true class, or the error. Both blend as answers do."""

    by_candidate: Floats
    row_weights: Floats
    is_regression: bool

    @staticmethod
    def of(outputs: list[Floats], y: Floats, row_weights: Floats, *, is_regression: bool) -> "Marks":
        if is_regression:
            return Marks(np.array([each[:, 0] - y for each in outputs]), row_weights, True)
        truth = np.arange(len(y)), y.astype(np.intp)
        return Marks(np.array([by_class(each)[truth] for each in outputs]), row_weights, False)

    def only(self, rows: Flags) -> "Marks":
        return Marks(self.by_candidate[:, rows], self.row_weights[rows], self.is_regression)

    def losses(self, marks: Floats) -> Floats:
        """The RMSE or the log loss of each line of marks."""
        by_row = np.square(marks) if self.is_regression else -np.log(np.maximum(marks, _LEAST_PROBABILITY))
        means: Floats = np.average(by_row, axis=1, weights=self.row_weights)
        return np.sqrt(means) if self.is_regression else means


def greedy_weights(marks: Marks) -> Floats:
    """Each step gives one more share to the candidate that then lowers the blend's loss most."""
    n_candidates, n_rows = marks.by_candidate.shape
    shares = np.full(n_candidates, N_STEPS * ROWS_FOR_EQUAL_WEIGHTS / n_rows / n_candidates)
    total = shares[0] * marks.by_candidate.sum(axis=0)
    for _ in range(N_STEPS):
        best = marks.losses((total + marks.by_candidate) / (shares.sum() + 1)).argmin()
        shares[best] += 1
        total += marks.by_candidate[best]
    shares[shares < LEAST_WEIGHT * shares.sum()] = 0
    return np.asarray(shares / shares.sum())


def blend_unflattered(outputs: list[Floats], marks: Marks, fold_of_row: Offsets) -> Floats:
    """The blend's held-out answers. Each fold is blended with the weights that the other folds choose."""
    blended = np.zeros_like(outputs[0])
    for fold in np.unique(fold_of_row):
        is_own = fold_of_row == fold
        for weight, own in zip(greedy_weights(marks.only(~is_own)), outputs, strict=True):
            blended[is_own] += weight * own[is_own]
    return blended
