"""The features that members may split on."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Indices, Offsets
from ensembles.growing.bags import Bags, bag_of
from ensembles.growing.categories import LevelOrderer
from ensembles.growing.projections import Projections, projection_of
from ensembles.growing.rotation import Rotator
from ensembles.model.projection import join_projections
from ensembles.schema import TrainingData
from ensembles.splitting.ranks import RankTable


class Features(NamedTuple):
    """What each member of a batch may split on."""

    columns: Indices  # (members, features): columns of the rank table
    first_derived: Offsets  # by member: the column that holds its projection's first output
    projections: Projections


class FeatureMaker:
    """Gives each member the plain numbers, its own order of each plain category, and any rotation."""

    def __init__(
        self, data: TrainingData, is_plain: Flags, *, jitter: bool, rotator: Rotator | None = None
    ) -> None:
        """`is_plain` says which features of the matrix are offered as they are, without rotation."""
        levels, self.plain = data.schema.feature_levels, np.flatnonzero(is_plain)
        categories = np.flatnonzero(is_plain & (levels > 0))
        self._orderer = LevelOrderer(levels, categories, data.n_rows, data.target.n_classes, jitter=jitter)
        self._rotator = rotator
        self._numbers, self._n_ordered = np.flatnonzero(is_plain & (levels == 0)), len(categories)
        self.n_derived = len(categories) + (rotator.n_outputs if rotator else 0)
        self.n_features = len(self._numbers) + self.n_derived

    def derive(self, table: RankTable, first_spare: int, bags: Bags) -> Features:
        """The members' derived columns are written into the table from `first_spare`, member by member."""
        first_derived = first_spare + self.n_derived * np.arange(len(bags.sizes))
        columns = np.empty((len(first_derived), self.n_features), np.uint32)
        columns[:, : len(self._numbers)] = self._numbers
        columns[:, len(self._numbers) :] = first_derived[:, None] + np.arange(self.n_derived)
        projections = self._orderer.draw(table, first_derived, bags)
        if self._rotator is not None:
            joined = [
                join_projections(
                    [projection_of(projections, member), self._rotator.draw(table, at, bag_of(bags, member))]
                )
                for member, at in enumerate((first_derived + self._n_ordered).tolist())
            ]
            projections = Projections._make(map(np.stack, zip(*joined, strict=True)))
        return Features(columns, first_derived, projections)
