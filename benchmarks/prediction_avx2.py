"""The `prediction` topic, with the engine compiled for AVX2."""

from collections.abc import Iterator

from benchmarks import prediction
from benchmarks.harness import Figure
from benchmarks.processors import instructions_in_use


def run() -> Iterator[Figure]:
    yield instructions_in_use()
    yield from prediction.run()
