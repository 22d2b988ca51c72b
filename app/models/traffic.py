"""What this server's models have been asked, counted in memory. Nothing here touches the database."""

import threading
import time
from bisect import bisect_left
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

from app.storage.database import new_id
from ensembles.arrays import Floats, Offsets
from ensembles.drift import Counts, TrainingDistribution

# A larger batch is counted from a sample of this many rows, so that counting it takes a bounded time.
MOST_ROWS_COUNTED = 4000
LATENCY_BUCKETS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
# Each name becomes a label in Prometheus, so any more share one, which no model can have.
MOST_NAMES, OTHER_NAMES = 100, "(other)"

Slot = tuple[str, int, int]  # a model's name, its version, and the hour since 1970


def current_hour() -> int:
    return int(time.time()) // 3600


@dataclass(slots=True)
class Usage:
    """Of all versions of one name, since the server started."""

    n_rows: int = 0
    seconds: float = 0
    calls_by_bucket: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))


class Snapshot(NamedTuple):
    slot: Slot
    n_rows: int
    counts: bytes


class Traffic:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self.writer = new_id()  # tells this process's stored counts from those of other servers
        self._lock = threading.Lock()
        self._usage: dict[str, Usage] = {}
        self._counts: dict[Slot, Counts] = {}
        self._saved_rows: dict[Slot, int] = {}

    def note_call(self, name: str, n_rows: int, seconds: float) -> None:
        with self._lock:
            if (usage := self._usage.get(name)) is None:
                usage = self._usage.setdefault(
                    name if len(self._usage) < MOST_NAMES else OTHER_NAMES, Usage()
                )
            usage.n_rows += n_rows
            usage.seconds += seconds
            usage.calls_by_bucket[bisect_left(LATENCY_BUCKETS, seconds)] += 1

    def usage(self) -> dict[str, Usage]:
        with self._lock:
            return deepcopy(self._usage)

    def count(
        self,
        name: str,
        version: int,
        distribution: TrainingDistribution,
        matrix: Floats,
        answers: Floats,
        chosen: Offsets | None,
        unseen_rows: Mapping[str, int],
    ) -> None:
        """Count rows for drift. The last four arguments are those of `Counts.add`."""
        slot = name, version, current_hour()
        with self._lock:
            if (counts := self._counts.get(slot)) is None:
                counts = self._counts[slot] = Counts(distribution)
            counts.add(matrix, answers, chosen, unseen_rows, MOST_ROWS_COUNTED)

    def unsaved(self) -> list[Snapshot]:
        """The whole of each hour's counts that have grown since they were saved."""
        with self._lock:
            return [
                Snapshot(slot, counts.n_rows, counts.to_bytes())
                for slot, counts in self._counts.items()
                if counts.n_rows > self._saved_rows.get(slot, 0)
            ]

    def mark_saved(self, saved: list[Snapshot]) -> None:
        """Also forgets the saved hours before the last, which a clock that is set back could still reach."""
        with self._lock:
            self._saved_rows.update((snapshot.slot, snapshot.n_rows) for snapshot in saved)
            for slot, counts in list(self._counts.items()):
                _, _, hour = slot
                if hour < current_hour() - 1 and counts.n_rows == self._saved_rows.get(slot, 0):
                    del self._counts[slot]
                    self._saved_rows.pop(slot, None)
