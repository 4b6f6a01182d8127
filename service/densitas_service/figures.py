"""Figures on fits and the queue, for Prometheus. They come from the database, so they cover the whole cluster."""

import time
from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from densitas_service.errors import UnavailableError
from densitas_service.records import UNFINISHED, Status
from densitas_service.registry import Registry
from densitas_service.storage import catalog, leftovers


class FitCollector(Collector):
    """Reads the figures afresh at each scrape."""

    def __init__(self, registry: Registry) -> None:
        self._stores = registry.stores

    def collect(self) -> Iterator[Metric]:
        """Only `densitas_database_up`, if the database is down."""
        try:
            with self._stores.transaction() as connection:
                census, totals = catalog.census(connection), catalog.totals(connection)
                undeleted = len(leftovers.due(connection, time.time()))
        except UnavailableError:
            census, totals = {}, {}
        yield GaugeMetricFamily("densitas_database_up", "Whether the database answers", bool(totals))
        if not totals:
            return

        models = GaugeMetricFamily("densitas_models", "Stored models", labels=["status"])
        ended = CounterMetricFamily("densitas_fits", "Fits that have ended", labels=["status"])
        for status in get_args(Status):
            models.add_metric([status], census[status][0] if status in census else 0)
            if status not in UNFINISHED:
                ended.add_metric([status], totals[status])
        yield from (models, ended)
        yield CounterMetricFamily("densitas_fits_accepted", "Fits accepted", totals["accepted"])
        seconds = totals["fit_milliseconds"] / 1000
        yield CounterMetricFamily("densitas_fit_seconds", "Time spent on the fits that ended ready", seconds)
        wait = time.time() - census["queued"][1] if "queued" in census else 0.0
        yield GaugeMetricFamily("densitas_queue_wait_seconds", "How long the oldest queued fit has waited", wait)
        yield GaugeMetricFamily("densitas_files_to_delete", "Files that the storage has yet to delete", undeleted)
