"""The shared counters and the trainer's state, as Prometheus metrics."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from deciban.monitoring import counters
from deciban.monitoring.page import MetricsPage

Status = dict[str, Any]

_LABELLED_COUNTERS = (
    ("messages", "Messages, by any way in.", "verdict", counters.MESSAGES),
    ("skipped", "Messages passed on unscored, by design.", "reason", counters.SKIPPED),
    ("actions", "Messages held or refused.", "action", counters.ACTIONS),
    ("lessons", "Lessons taught at this host.", "label", counters.LESSONS),
    ("corrections", "Lessons that contradicted the verdict.", "label", counters.CORRECTIONS),
    ("errors", "Failures; the log has the details.", "kind", counters.ERRORS),
    ("restarts", "Processes replaced because they died or stuck.", "process", counters.RESTARTS),
)
_COUNTERS = (
    ("capped_lessons", "Lessons refused at a user's daily cap.", counters.CAPPED),
    ("expired_lessons", "Lessons let go for room or for age.", counters.EXPIRED),
    ("history_dropped", "Messages that the history missed.", counters.HISTORY_DROPPED),
)
_GAUGES = (
    ("prior_decibels", "The prior in force.", "prior_db"),
    ("database_bytes", "Size of the database file.", "database_bytes"),
    ("disk_free_bytes", "Room left on the database's file system.", "disk_free_bytes"),
    ("storage_failing", "1 while lessons cannot be stored.", "storage_failing"),
    ("model_ready", "0 while mail is deferred for want of a model.", "model_ready"),
    ("damaged_lessons", "Lessons whose stored message cannot be read.", "damaged_lessons"),
    ("history_bytes", "Size of the history's file.", "history_bytes"),
    ("workers", "Scoring processes that are alive.", "workers"),
)
_REPLICATION_GAUGES = (
    ("lag_seconds", "Time for which this host has been out of step with the group."),
    ("connected", "1 while Redis answers."),
    ("halted", "1 after an entry that this host cannot read."),
    ("queued", "Events of this host that wait to be published."),
)


class _Metrics(Collector):
    def __init__(self, shared: counters.Counters, status: Callable[[], Status]) -> None:
        self._counters = shared
        self._status = status

    def collect(self) -> Iterator[Metric]:
        yield from _counted(self._counters.totals())
        yield from _gauges(self._status())


def _counted(totals: list[float]) -> Iterator[Metric]:
    for name, text, label, cells in _LABELLED_COUNTERS:
        family = CounterMetricFamily(f"deciban_{name}", text, labels=[label])
        for value, cell in cells.items():
            family.add_metric([value], totals[cell])
        yield family
    for name, text, cell in _COUNTERS:
        yield CounterMetricFamily(f"deciban_{name}", text, totals[cell])

    def histogram(
        name: str, text: str, bounds: Sequence[float], cells: list[int], total: int
    ) -> Metric:
        counts = accumulate(totals[cell] for cell in cells)
        edges = [*(str(float(bound)) for bound in bounds), "+Inf"]
        buckets = list(zip(edges, counts, strict=True))
        family = HistogramMetricFamily(f"deciban_{name}", text, buckets)
        # The library leaves these two out when a bound is negative.
        family.add_sample(f"deciban_{name}_count", {}, buckets[-1][1])
        family.add_sample(f"deciban_{name}_sum", {}, totals[total])
        return family

    yield histogram(
        "score_decibels",
        "Scores given.",
        counters.SCORE_BOUNDS,
        counters.SCORES,
        counters.SCORE_SUM,
    )
    yield histogram(
        "scoring_seconds",
        "Time from the end of a message to its score.",
        counters.SECONDS_BOUNDS,
        counters.SECONDS,
        counters.SECONDS_SUM,
    )


def _gauges(status: Status) -> Iterator[Metric]:
    stored = GaugeMetricFamily("deciban_stored_lessons", "Lessons in force.", labels=["label"])
    for label, count in status["lessons"].items():
        stored.add_metric([label], count)
    yield stored
    held = GaugeMetricFamily(
        "deciban_contradicted_lessons",
        "A user's lessons that the rest contradict.",
        labels=["user"],
    )
    for user, count in status["contradicted_users"].items():
        held.add_metric([user], count)
    yield held
    for name, text, key in _GAUGES:
        yield GaugeMetricFamily(f"deciban_{name}", text, status[key])
    if status["replication"]:
        for key, text in _REPLICATION_GAUGES:
            yield GaugeMetricFamily(f"deciban_replication_{key}", text, status["replication"][key])


def serve_metrics(address: str, shared: counters.Counters, status: Callable[[], Status]) -> None:
    registry = CollectorRegistry()
    registry.register(_Metrics(shared, status))
    MetricsPage(address, lambda: generate_latest(registry)).start()
