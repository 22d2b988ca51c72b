"""The sums that describe a set of rows, which are all that a criterion needs.

The search keeps many such sets, each in a numbered slot. A slot holds four totals (rows, weight, weighted
target, and an unused lane) and the weight of each class. Classes are added in blocks of eight lanes;
regression, and Gini impurity on two classes, need none.
"""

import math
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices
from ensembles.jit import inline
from ensembles.lanes import Lanes, eight_zeros, four, load4, load8, lowest_bit, store

ROWS, WEIGHT, TARGET = 0, 1, 2

N_BUCKETS = 64  # so that one machine word says which are occupied
N_COPIES = 4  # of each bucket; see `fill_buckets`

# The slots. Buckets come first, and are zero between uses.
RUNNING = N_BUCKETS * N_COPIES  # RUNNING + i: the first i + 1 occupied buckets together
REFINED = RUNNING + N_BUCKETS  # the same, inside a window that is being refined
LEFT_BASE = REFINED + N_BUCKETS  # what other parents send to the two children; zero in a tree
RIGHT_BASE = LEFT_BASE + 1
BOTH_BASES = LEFT_BASE + 2
POOL = LEFT_BASE + 3  # the node and both bases; a cut's right side is this less its left side
BLANKS_MOVED = LEFT_BASE + 4  # a base less the blanks
BELOW_WINDOW = LEFT_BASE + 5  # the rows that lie to the left of every cut in the window
EMPTY = LEFT_BASE + 6
_N_SLOTS = LEFT_BASE + 7


class Sums(NamedTuple):
    totals: Floats
    classes: Floats
    stride: int  # between slots in `classes`


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    padded = np.zeros(size + 8)
    skip = -padded.ctypes.data // 8 % 8  # how many floats lie before the next multiple of 64 bytes
    return padded[skip : skip + size]


def allocate_sums(n_classes: int) -> Sums:
    stride = 8 * math.ceil(n_classes / 8)
    return Sums(aligned_zeros(_N_SLOTS * 4), aligned_zeros(_N_SLOTS * stride), stride)


@inline
def totals_of(sums: Sums, slot: int) -> Lanes:
    return load4(sums.totals, 4 * slot)


@inline
def weight_of(sums: Sums, slot: int) -> float:
    weight: float = sums.totals[np.uint64(4 * slot + WEIGHT)]
    return weight


@inline
def class_weight_of(sums: Sums, slot: int, label: int) -> float:
    weight: float = sums.classes[np.uint64(slot * sums.stride + label)]
    return weight


@inline
def classes_of(sums: Sums, slot: int, block: int) -> Lanes:
    return load8(sums.classes, slot * sums.stride + 8 * block)


@inline
def add_slots(sums: Sums, n_blocks: int, into: int, first: int, second: int) -> None:
    """into = first + second"""
    _combine(sums, n_blocks, into, first, 1.0, second)


@inline
def subtract_slots(sums: Sums, n_blocks: int, into: int, first: int, second: int) -> None:
    """into = first - second"""
    _combine(sums, n_blocks, into, first, -1.0, second)


@inline
def clear_slot(sums: Sums, n_blocks: int, slot: int) -> None:
    store(sums.totals, 4 * slot, four(0.0, 0.0, 0.0, 0.0))
    for block in range(n_blocks):
        store(sums.classes, slot * sums.stride + 8 * block, eight_zeros())


@inline
def _combine(sums: Sums, n_blocks: int, into: int, first: int, sign: float, second: int) -> None:
    store(sums.totals, 4 * into, totals_of(sums, first) + totals_of(sums, second) * sign)
    for block in range(n_blocks):
        classes = classes_of(sums, first, block) + classes_of(sums, second, block) * sign
        store(sums.classes, into * sums.stride + 8 * block, classes)


@inline
def accumulate(sums: Sums, n_blocks: int, occupied: int, into: int, order: Indices) -> int:
    """Write the running sums of the occupied buckets into the slots from `into`, and return their count.

    The buckets are listed in `order`, and are cleared for the next feature. `occupied` has a bit for each,
    and `remaining & (remaining - 1)` drops the lowest bit.
    """
    running = four(0.0, 0.0, 0.0, 0.0)
    slot, remaining = into, occupied
    while remaining:
        bucket = lowest_bit(remaining)
        order[np.uint64(slot - into)] = bucket
        running = running + totals_of(sums, bucket)
        store(sums.totals, 4 * slot, running)
        store(sums.totals, 4 * bucket, four(0.0, 0.0, 0.0, 0.0))
        slot, remaining = slot + 1, remaining & (remaining - 1)
    for block in range(n_blocks):
        classes = eight_zeros()
        slot, remaining = into, occupied
        while remaining:
            bucket = lowest_bit(remaining)
            classes = classes + classes_of(sums, bucket, block)
            store(sums.classes, slot * sums.stride + 8 * block, classes)
            store(sums.classes, bucket * sums.stride + 8 * block, eight_zeros())
            slot, remaining = slot + 1, remaining & (remaining - 1)
    return slot - into
