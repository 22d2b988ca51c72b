"""Prometheus metrics. Those of jobs and drift come from the database, so every server reports the same."""

from collections.abc import Iterator
from contextlib import suppress
from http import HTTPMethod

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily

from app.jobs.service import live_workers
from app.jobs.tables import ACTIVE, JobRow, JobTotal
from app.models.cache import ModelCache
from app.models.traffic import LATENCY_BUCKETS
from app.operations.model_metrics import drift_metric, usage_metrics
from app.storage import Storage


class Metrics:
    def __init__(self, storage: Storage, models: ModelCache) -> None:
        self._storage = storage
        self._models = models
        self._registry = CollectorRegistry(auto_describe=False)
        self._requests = Histogram(
            "treeserve_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=LATENCY_BUCKETS,
            registry=self._registry,
        )
        self._series: dict[tuple[str, str, int], Histogram] = {}  # `labels` is slow for the predict path
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def observe_request(self, method: str, route: str, status: int, seconds: float) -> None:
        series = self._series.get((method, route, status))
        if series is None:
            method = method if method in HTTPMethod.__members__ else "OTHER"
            series = self._series[method, route, status] = self._requests.labels(method, route, status)
        series.observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        loaded = self._models.loaded
        yield GaugeMetricFamily("treeserve_loaded_models", "Models in this server's memory.", len(loaded))
        size = sum(each.model.memory_bytes for each in loaded)
        yield GaugeMetricFamily("treeserve_loaded_model_bytes", "Memory that they take.", size)
        yield from usage_metrics(self._models.traffic)
        stored: list[Metric] = []
        with suppress(sa.exc.OperationalError):
            stored = [*self._job_metrics(), drift_metric(self._storage)]
        yield GaugeMetricFamily("treeserve_database_up", "1 if the database answered.", bool(stored))
        yield from stored

    def _job_metrics(self) -> Iterator[Metric]:
        database = self._storage.database
        active = (
            sa.select(JobRow.status, sa.func.count()).where(JobRow.status.in_(ACTIVE)).group_by(JobRow.status)
        )
        with database.read() as session:
            counts = dict(session.execute(active).all())
            yield GaugeMetricFamily("treeserve_queued_jobs", "Jobs waiting.", counts.get("queued", 0))
            yield GaugeMetricFamily("treeserve_running_jobs", "Jobs running.", counts.get("running", 0))
            yield GaugeMetricFamily(
                "treeserve_workers", "Live workers.", len(live_workers(self._storage, session))
            )
            times = SummaryMetricFamily(
                "treeserve_job_seconds", "Run time of jobs.", labels=["kind", "status"]
            )
            for total in session.scalars(sa.select(JobTotal)):
                times.add_metric([total.kind, total.status], total.n_jobs, total.seconds)
            yield times
