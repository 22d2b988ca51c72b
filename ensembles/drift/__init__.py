"""Drift: how the rows that a model is asked about differ from those that it was trained on.

training rows -> TrainingDistribution (bins, and the share of rows in each)
live rows     -> Counts (of rows in the same bins)
both          -> Drift (a distance for each column, and for the answers)
"""

from ensembles.drift.counting import Counts, load_kernels
from ensembles.drift.distance import DRIFTED, Drift, column_distances, measure_drift
from ensembles.drift.distribution import TrainingDistribution

__all__ = [
    "DRIFTED",
    "Counts",
    "Drift",
    "TrainingDistribution",
    "column_distances",
    "load_kernels",
    "measure_drift",
]
