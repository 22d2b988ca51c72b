"""Facts about a member's graph that its arrays do not store."""

import numpy as np

from ensembles.model.member import Splits


def has_shared_children(splits: Splits) -> bool:
    return len(np.unique(splits.children)) < splits.children.size


def height(splits: Splits) -> int:
    """The number of splits on the longest path from the root."""
    level = np.zeros(min(1, len(splits.feature)), np.int32)
    count = 0
    while len(level):
        children = splits.children[level]
        level = np.unique(children[children >= 0])
        count += 1
    return count
