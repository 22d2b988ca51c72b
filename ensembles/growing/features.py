"""The features that one member may split on."""

import numpy as np

from ensembles.arrays import Flags, Indices, Ints
from ensembles.growing.rotation import Rotator
from ensembles.model.member import Projection
from ensembles.model.projection import join_projections
from ensembles.randomness import Stream
from ensembles.splitting.categories import LevelOrderer
from ensembles.splitting.node import Examples
from ensembles.splitting.ranks import RankTable


class FeatureMaker:
    """Gives each member the plain numbers, its own order of each plain category, and any rotated components.

    In the rank table, as in a member, the derived features follow those of the matrix.
    """

    def __init__(
        self, levels: Ints, is_plain: Flags, n_classes: int, *, jitter: bool, rotator: Rotator | None = None
    ) -> None:
        categories = np.flatnonzero(is_plain & (levels > 0))
        self._orderer, self._rotator = LevelOrderer(levels, categories, n_classes, jitter=jitter), rotator
        self._first_rotated = len(levels) + len(categories)
        self.n_derived = len(categories) + (rotator.n_outputs if rotator else 0)
        numbers = np.flatnonzero(is_plain & (levels == 0))
        self.features: Indices = np.concatenate([numbers, len(levels) + np.arange(self.n_derived)]).astype(
            np.uint32
        )

    def derive(self, table: RankTable, examples: Examples, bag: Indices, stream: Stream) -> Projection:
        orders = self._orderer.draw(table, examples, bag, stream)
        if self._rotator is None:
            return orders
        return join_projections(
            [orders, self._rotator.draw(table, self._first_rotated, examples, bag, stream)]
        )
