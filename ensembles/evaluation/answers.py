"""What a model answered for rows that it never saw, cut down to what the metrics need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ensembles.arrays import Floats, Offsets

MAX_TRACKED_CLASSES = 30


class Answers(NamedTuple):
    """One entry for each scored row. Only a few classes are tracked, so that size follows the rows."""

    rows: Offsets
    predicted: Floats
    """The value, or the index of the likeliest class."""
    probability_of_truth: Floats
    squared_error: Floats
    """For classification, summed over the classes: the Brier score."""
    tracked: Floats
    """(rows, tracked classes) probabilities."""


def commonest_classes(y: Floats, n_classes: int, limit: int) -> Offsets:
    """In class order. A label that the model does not know, coded -1, is left out."""
    counts = np.bincount(y[y >= 0].astype(np.int64), minlength=n_classes)
    return np.sort(np.argsort(-counts, kind="stable")[:limit])


def tracked_classes(y: Floats, n_classes: int) -> Offsets:
    """The classes that get a ROC curve."""
    if n_classes == 2:
        return np.array([1])
    return commonest_classes(y, n_classes, MAX_TRACKED_CLASSES) if n_classes else np.empty(0, np.int64)


def decide(sums: Floats, votes: ArrayLike, n_classes: int) -> Floats:
    """The predictions from members' summed outputs. A tie goes to the first class."""
    if n_classes > 2:
        return np.asarray(sums.argmax(axis=1), np.float64)
    mean = sums[:, 0] / np.maximum(votes, 1)
    return (mean > 0.5).astype(np.float64) if n_classes else mean


def losses(predicted: Floats, y: Floats, n_classes: int) -> Floats:
    """Each row's part in the error: whether it is wrong, or its squared residual."""
    return (predicted != y).astype(np.float64) if n_classes else np.square(predicted - y)


def summarise(rows: Offsets, outputs: Floats, y: Floats, n_classes: int, tracked: Offsets) -> Answers:
    """`outputs` and `y` belong to `rows`."""
    predicted = decide(outputs, 1, n_classes)
    if not n_classes:
        return Answers(rows, predicted, np.zeros(len(rows)), np.square(predicted - y), outputs[:, :0])
    if n_classes == 2:
        outputs = np.column_stack([1 - outputs[:, 0], outputs[:, 0]])
    of_truth = np.where(y >= 0, outputs[np.arange(len(rows)), y.astype(np.int64)], 0.0)
    brier = np.einsum("ij,ij->i", outputs, outputs) - 2 * of_truth + 1
    return Answers(rows, predicted, of_truth, brier, outputs[:, tracked])


def join(parts: Sequence[Answers]) -> Answers:
    return Answers._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
