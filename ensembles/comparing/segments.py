"""Finding the levels and ranges of columns in which some number, given for each row, is furthest from 0."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Offsets
from ensembles.drift.bins import quantile_bins, speller
from ensembles.schema import Column

MAX_SEGMENTS = 10
FEWEST_ROWS = 20
# A mean is ranked as if it were this many standard errors nearer 0, so that luck lifts no small segment.
CAUTION = 2


class Segment(NamedTuple):
    column: str
    label: str
    rows: Offsets


def strongest_segments(columns: Sequence[tuple[Column, Floats]], gaps: Floats) -> list[Segment]:
    """Strongest first. A column gives at most two: where the gaps are highest, and where they are lowest."""
    candidates = (each for column, values in columns for each in _extremes(column, values, gaps))
    return [segment for _, segment in nlargest(MAX_SEGMENTS, candidates, key=lambda each: each[0])]


def _extremes(column: Column, values: Floats, gaps: Floats) -> Iterator[tuple[float, Segment]]:
    places, labels = _divide(column, values)
    sizes = np.bincount(places)
    divisor = np.maximum(sizes, 1)
    means = np.bincount(places, gaps) / divisor
    standard_errors = np.sqrt(np.bincount(places, np.square(gaps - means[places]))) / divisor
    strengths = np.abs(means) - CAUTION * standard_errors
    is_segment = (sizes >= FEWEST_ROWS) & (sizes < len(gaps))
    for on_this_side in (means > 0, means < 0):
        if len(eligible := np.flatnonzero(is_segment & on_this_side)):
            place = eligible[strengths[eligible].argmax()]
            yield strengths[place], Segment(column.name, labels[place], np.flatnonzero(places == place))


def _divide(column: Column, values: Floats) -> tuple[Offsets, list[str]]:
    """Each row's segment, and the segments' labels. The last is that of the blanks."""
    if column.type == "categorical":
        places, labels = values, [*column.levels, "(blank or new level)"]
    else:
        bins = quantile_bins(values, speller(column))
        places = np.searchsorted(bins.edges, values, side="right").astype(np.float64)
        labels = [*bins.labels, "(blank)"]
    return np.where(np.isnan(values), len(labels) - 1, places).astype(np.int64), labels
