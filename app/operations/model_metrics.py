"""Prometheus metrics by model. A label is a model's name, and there is a limit to how many there are."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import INF, floatToGoString

from app.drift.service import worst_distances
from app.models.traffic import LATENCY_BUCKETS, MOST_NAMES, Traffic
from app.storage import Storage


def usage_metrics(traffic: Traffic) -> Iterator[Metric]:
    rows = CounterMetricFamily("treeserve_model_rows", "Rows that this server predicted.", labels=["model"])
    times = HistogramMetricFamily(
        "treeserve_model_seconds", "Time to predict a call's rows, once they are read.", labels=["model"]
    )
    bounds = [floatToGoString(bound) for bound in (*LATENCY_BUCKETS, INF)]  # type: ignore[no-untyped-call]
    for name, usage in traffic.usage().items():
        rows.add_metric([name], usage.n_rows)
        times.add_metric(
            [name], list(zip(bounds, accumulate(usage.calls_by_bucket), strict=True)), usage.seconds
        )
    yield from (rows, times)


def drift_metric(storage: Storage) -> Metric:
    drift = GaugeMetricFamily(
        "treeserve_model_drift", "The largest distance of any column, over the last day.", labels=["model"]
    )
    for name, distance in worst_distances(storage, MOST_NAMES).items():
        drift.add_metric([name], distance)
    return drift
