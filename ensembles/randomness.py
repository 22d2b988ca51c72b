"""Random numbers for kernels. Each member has its own streams, so threads and shards cannot change it."""

from enum import IntEnum

import numpy as np

from ensembles.arrays import Words, signed
from ensembles.jit import inline

# The one-word state of a SplitMix64 generator (Steele, Lea and Flood 2014).
Stream = Words

_STEP = 0x9E3779B97F4A7C15


class Purpose(IntEnum):
    BAG = 0
    GROWTH = 1
    PERMUTATION = 2


def open_stream(seed: int, member: int, purpose: Purpose) -> Stream:
    state = 0
    for part in (seed, member, purpose):
        state = (state + part + 1) * _STEP % 2**64
        state ^= state >> 29
    return np.array([state], np.uint64)


@inline
def _next_bits(stream: Stream) -> int:
    """Thirty-two random bits."""
    stream[0] += np.uint64(_STEP)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return signed(bits >> np.uint64(32))


@inline
def below(stream: Stream, limit: int) -> int:
    return (_next_bits(stream) * limit) >> 32


@inline
def uniform(stream: Stream) -> float:
    return _next_bits(stream) / 2.0**32


@inline
def normal(stream: Stream) -> float:
    """Close to a standard normal, with no call to a maths library whose last bit varies by machine."""
    return (uniform(stream) + uniform(stream) + uniform(stream) - 1.5) * 2.0
