"""The range that each column had in training, and how far outside it a value is still to be expected."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from ensembles.arrays import Flags, Floats
from ensembles.schema.dates import DAY

_LEAST_REACH, _MOST_REACH = 3, 30
_ROWS_SAMPLED = 200
_LONG_ROW = 4096
_TINY_RATIO = 30
_YEAR = 366 * DAY


class StoredRanges(BaseModel, extra="forbid"):
    low: list[FiniteFloat]
    high: list[FiniteFloat]
    reach: list[Annotated[int, Field(ge=0, le=1000)]]


class Ranges(NamedTuple):
    """A value is far outside if it lies more than `reach` times the range's width beyond one of its ends.

    A reach of 0 marks a column that is not checked: a category, or a constant, which no tree asks about.
    """

    low: Floats
    high: Floats
    reach: Floats

    @staticmethod
    @np.errstate(all="ignore")
    def learn(values: Floats, low: Floats, high: Floats, is_checked: Flags) -> "Ranges":
        """The reach grows with the chance that an ordinary new value passes the ends by much.

        That is high where a few outliers make the range, which is then many standard deviations wide; and
        where there were few rows.
        """
        sample = values[:: len(values) // _ROWS_SAMPLED + 1]
        scaled = (sample - low) / (high - low)
        is_known = ~np.isnan(scaled)
        n_known = is_known.sum(axis=0)
        mean = scaled.sum(axis=0, where=is_known) / n_known
        deviation = np.sqrt(np.square(scaled - mean).sum(axis=0, where=is_known) / n_known)
        reach = np.nan_to_num(np.rint(0.5 / deviation + 30 / n_known), nan=_MOST_REACH)
        reach = np.where(is_checked & (low < high), reach.clip(_LEAST_REACH, _MOST_REACH), 0)
        return Ranges(np.nan_to_num(low), np.nan_to_num(high), reach)

    @np.errstate(over="ignore", invalid="ignore")
    def bounds(self, is_date: Flags) -> "Bounds":
        """New rows come after the old, so a date may always lie a year outside."""
        width, is_checked = self.high - self.low, self.reach > 0
        margin = np.where(is_checked, self.reach * width, np.inf)
        margin = np.where(is_date, np.maximum(margin, _YEAR), margin)
        stays_off_zero = is_checked & ~is_date & (self.low > width / 10)
        lower, tiny = self.low - margin, np.where(stays_off_zero, self.low / _TINY_RATIO, -np.inf)
        upper, floor = np.nan_to_num(self.high + margin), np.nan_to_num(np.maximum(lower, tiny))
        # Shaped as a row, they are compared with one row in half the time.
        return Bounds(lower[None], upper[None], tiny[None], floor[None])

    def stored(self) -> StoredRanges:
        reach = self.reach.astype(int).tolist()
        return StoredRanges(low=self.low.tolist(), high=self.high.tolist(), reach=reach)


class Bounds(NamedTuple):
    """A value is far below `lower` or above `upper`, or if it is less than `tiny` in size but not 0.

    The last finds kilograms sent for grams. No value from `floor` to `upper` is far, and both are finite.
    """

    lower: Floats
    upper: Floats
    tiny: Floats
    floor: Floats

    def count_unusual(self, values: Floats) -> int:
        """The values that are blank or infinite, or may be far. For most requests there is none."""
        return values.size - int(np.count_nonzero((values >= self.floor) & (values <= self.upper)))

    def find_far(self, values: Floats) -> Flags:
        is_tiny = (np.abs(values) < self.tiny) & (values != 0)
        far: Flags = (values < self.lower) | (values > self.upper) | is_tiny
        return far


def column_extremes(values: Floats) -> tuple[Floats, Floats]:
    """Each column's minimum and maximum, which a blank makes NaN."""
    n_rows, n_columns = values.shape
    n_joined = _LONG_ROW // n_columns
    if not values.flags.c_contiguous or not 1 < n_joined < n_rows // 4:
        return values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)
    # NumPy reduces a row at a time, which is slow for short rows. So they are first joined into long ones.
    n_whole = n_rows - n_rows % n_joined
    joined, rest = values[:n_whole].reshape(-1, n_joined * n_columns), values[n_whole:]
    low = np.vstack([joined.min(axis=0).reshape(-1, n_columns), rest]).min(axis=0)
    high = np.vstack([joined.max(axis=0).reshape(-1, n_columns), rest]).max(axis=0)
    return low, high
