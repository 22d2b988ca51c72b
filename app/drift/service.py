"""Saving a server's counts, and measuring drift on those of all servers."""

import threading
from collections import defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.drift.schemas import LiveDrift, Period
from app.errors import NotFound
from app.models.service import distribution_of, resolve
from app.models.tables import ModelVersion, TrafficRow
from app.models.traffic import Traffic, current_hour
from app.storage import Storage
from ensembles.drift import DRIFTED, Counts, column_distances, measure_drift

SAVE_SECONDS, EXPIRE_SECONDS = 5, 600
DEFAULT_HOURS = 24

_saving = threading.Lock()  # or older counts could be written over newer ones


def save_counts(storage: Storage, traffic: Traffic) -> None:
    """Each server writes whole hours to rows of its own, so a write that is repeated counts nothing twice."""
    with _saving:
        unsaved = traffic.unsaved()
        if unsaved:
            with storage.database.write() as session:
                for (name, version, hour), _, counts in unsaved:
                    if session.get(ModelVersion, (name, version)):  # unless it has been deleted
                        session.merge(
                            TrafficRow(
                                name=name, version=version, hour=hour, writer=traffic.writer, counts=counts
                            )
                        )
        traffic.mark_saved(unsaved)


def expire_counts(storage: Storage) -> None:
    if days := storage.settings.drift_days:
        with storage.database.write() as session:
            session.execute(sa.delete(TrafficRow).where(TrafficRow.hour < current_hour() - 24 * days))


def live_drift(storage: Storage, ref: str, hours: int) -> LiveDrift:
    if not storage.settings.drift_days:
        raise NotFound("This server does not watch for drift, because TREESERVE_DRIFT_DAYS is 0.")
    with storage.database.read() as session:
        version = resolve(session, ref)
        total, by_hour = _read_counts(session, version, hours)
    periods = [_period(hour, counts) for hour, counts in sorted(by_hour.items())]
    return LiveDrift(**dict(measure_drift(total)), model=version.ref, periods=periods)


def worst_distances(storage: Storage, most_versions: int) -> dict[str, float]:
    """By name, the largest distance of any column, among the versions that have had rows lately."""
    last_hour = sa.func.max(TrafficRow.hour)
    asked = sa.select(TrafficRow.name, TrafficRow.version).where(
        TrafficRow.hour >= current_hour() - DEFAULT_HOURS
    )
    latest = asked.group_by(TrafficRow.name, TrafficRow.version).order_by(last_hour.desc(), TrafficRow.name)
    worst: dict[str, float] = {}
    with storage.database.read() as session:
        for name, number in session.execute(latest.limit(most_versions)).all():
            if version := session.get(ModelVersion, (name, number)):
                total, _ = _read_counts(session, version, DEFAULT_HOURS)
                worst[name] = max(worst.get(name, 0), float(column_distances(total).max()))
    return worst


def _read_counts(session: Session, version: ModelVersion, hours: int) -> tuple[Counts, dict[int, Counts]]:
    """All servers' counts for this hour and the `hours` before it: their sum, and each hour's."""
    distribution = distribution_of(version)
    if distribution is None:
        raise NotFound(why_no_drift(version.ref))
    query = sa.select(TrafficRow.hour, TrafficRow.counts).filter_by(
        name=version.name, version=version.version
    )
    total = Counts(distribution)
    by_hour: defaultdict[int, Counts] = defaultdict(lambda: Counts(distribution))
    for hour, stored in session.execute(query.where(TrafficRow.hour >= current_hour() - hours)):
        total.add_stored(stored)
        by_hour[hour].add_stored(stored)
    return total, by_hour


def why_no_drift(ref: str) -> str:
    return (
        f"Drift cannot be measured for {ref}, because nothing is stored about its training rows: it was "
        "uploaded as a file, or trained by an earlier release. Train a new version to get it."
    )


def _period(hour: int, counts: Counts) -> Period:
    distances = column_distances(counts)
    return Period(
        start=datetime.fromtimestamp(3600 * hour, UTC),
        n_rows=counts.n_rows,
        distance=distances.max(),
        n_drifted=(distances >= DRIFTED).sum(),
        expected_error=counts.expected_error,
    )
