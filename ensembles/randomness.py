"""Random numbers for kernels. Each member has its own streams, so threads and shards cannot change it."""

import numpy as np

from ensembles.arrays import Words, signed
from ensembles.jit import inline

# The one-word state of a SplitMix64 generator (Steele, Lea and Flood 2014).
Stream = Words

_STEP = 0x9E3779B97F4A7C15

# What a stream is for.
BAG, GROWTH, PERMUTATION = range(3)


def seed_bits(seed: int) -> np.uint64:
    return np.uint64(seed % 2**64)


@inline
def start_stream(stream: Stream, seed: np.uint64, member: int, purpose: int) -> None:
    state = np.uint64(0)
    for part in (seed, np.uint64(member), np.uint64(purpose)):
        state = (state + part + np.uint64(1)) * np.uint64(_STEP)
        state ^= state >> np.uint64(29)
    stream[0] = state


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
