"""Times with an offset from UTC, put on the clock that a model was trained on.

A model's hours and weekdays are those of the clock as written: noon in Tokyo is hour 12. So an offset is
dropped, unless the time or the training data is in UTC, which says nothing of anybody's clock. Then the time
is converted to the column's zone, which is one of:

- "", if the training times had no offsets, or UTC among others. Nothing is converted.
- "UTC". Every time is converted to it.
- An offset such as "+09:00", or a region such as "Asia/Tokyo". Times in UTC are converted to it.
- None, in a model or dataset stored before zones were kept. It converts as "UTC" does.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.schema.dates import to_seconds, to_timestamps

_UTC = "UTC"
_NAMES_OF_UTC = {"utc", "etc/utc", "gmt", "etc/gmt", "z", "+00:00"}


def zone_of_offsets(offsets: Floats | None) -> str:
    """The zone of a column of text. Where summer time gives it several offsets, the commonest."""
    if offsets is None or np.isnan(offsets).all():
        return ""
    distinct, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
    if 0 in distinct:
        return _UTC if len(distinct) == 1 else ""
    offset = int(distinct[counts.argmax()])
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if hours < 24 else ""


def zone_of_type(kind: pa.DataType) -> str:
    zone: str = getattr(kind, "tz", None) or ""
    return _UTC if zone.lower() in _NAMES_OF_UTC else zone


def clocks_and_offsets(cells: pa.Array | pa.ChunkedArray) -> tuple[Floats, Floats | None]:
    """Arrow's timestamps, dates or times as their own zone's clock shows them, and that zone's offsets."""
    instants, zone = to_seconds(cells), zone_of_type(cells.type)
    if not zone:
        return instants, None
    clocks = _from_utc(instants, zone)
    return clocks, np.rint(clocks - instants)


def on_clock_of(zone: str | None, clocks: Floats, offsets: Floats) -> Floats:
    if zone in (None, _UTC):
        return _shifted(clocks, -np.nan_to_num(offsets))
    in_utc = offsets == 0
    return np.where(in_utc, _from_utc(clocks, zone), clocks) if zone and in_utc.any() else clocks


def knows_summer_time(zone: str) -> bool:
    """A region does. A time that is converted to a bare offset may land an hour off the local clock."""
    return zone != _UTC and not zone.startswith(("+", "-"))


def _from_utc(instants: Floats, zone: str) -> Floats:
    if zone == _UTC:
        return instants
    whole = np.floor(instants)
    try:
        clocks = pc.local_timestamp(to_timestamps(whole).cast(pa.timestamp("us", zone)))
    except pa.ArrowInvalid:
        raise InputError(f"The time zone {zone[:60]!r} is not known.") from None
    return _shifted(instants, to_seconds(clocks) - whole)


def _shifted(seconds: Floats, shifts: Floats) -> Floats:
    """Added as whole microseconds, so that the sum is what parsing the shifted time would give."""
    return np.where(shifts == 0, seconds, (np.rint(seconds * 1e6) + shifts * 1e6) / 1e6)
