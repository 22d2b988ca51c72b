"""How an algorithm samples the table for each member."""

import math
from typing import NamedTuple

import numpy as np

from ensembles.growing.bags import Bagging
from ensembles.learners.parameters import count_of
from ensembles.model.member import NO_INTS
from ensembles.randomness import seed_bits
from ensembles.schema import TrainingData


class Sampling(NamedTuple):
    """Draws units, which are rows or, if the table has groups, whole groups. By default it takes them all."""

    replace: bool = False
    amount: int | float | None = None  # a count, a share, or None for as many as the table has

    def n_draws(self, n_units: int) -> int:
        return n_units if self.amount is None else min(count_of(self.amount, n_units), n_units)

    def held_out_share(self, n_units: int) -> float:
        """The share of the units that a member is expected to miss: 1/e for Breiman's bootstrap."""
        drawn = self.n_draws(n_units) / n_units
        return math.exp(-drawn) if self.replace else 1 - drawn

    def bagging(self, data: TrainingData, seed: int) -> Bagging:
        n_units = data.n_units
        groups = NO_INTS if data.groups is None else np.array(data.groups, np.int32)
        return Bagging(seed_bits(seed), n_units, self.n_draws(n_units), self.replace, groups)
