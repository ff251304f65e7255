"""Whether it is working, in one reply."""

import shutil
import time
from collections.abc import Iterator
from typing import Any

from deciban.monitoring import counters
from deciban.monitoring.warnings import traffic_warnings
from deciban.store.database import FORMAT
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Trainer

_LOPSIDED = 1.25


def status_of(
    trainer: Trainer, rebuilder: Rebuilder, replication: dict[str, Any] | None
) -> dict[str, Any]:
    """Reads no transaction, so the thread that serves the metrics may call it."""
    settings, totals = trainer.settings, trainer.counters.totals()

    def counted(cells: dict[str, int]) -> dict[str, int]:
        return {name: int(totals[cell]) for name, cell in cells.items()}

    status = {
        "lessons": trainer.lesson_counts(),
        "model": settings.model,
        "prior": settings.prior,
        "prior_db": trainer.prior_db,
        "unsure_db": settings.unsure_db,
        "spam_db": settings.spam_db,
        "quarantine_db": settings.quarantine_db,
        "reject_db": settings.reject_db,
        "header_prefix": settings.header_prefix,
        "milter": settings.milter,
        "metrics": settings.metrics,
        "workers": trainer.counters.live_workers(),
        "uptime_seconds": time.monotonic() - trainer.counters.started,
        "messages": counted(counters.MESSAGES),
        "corrections": counted(counters.CORRECTIONS),
        "errors": counted(counters.ERRORS),
        "rebuild": rebuilder.state,
        "format": FORMAT,
        "database_bytes": trainer.database.size(),
        "disk_free_bytes": shutil.disk_usage(settings.state).free,
        "storage_failing": trainer.failure is not None,
        "max_lessons": settings.max_lessons,
        "max_lesson_days": settings.max_lesson_days,
        "expired_lessons": trainer.notes.expired,
        "replication": replication,
    }
    return status | {"warnings": list(_warnings(trainer, status))}


def _warnings(trainer: Trainer, status: dict[str, Any]) -> Iterator[str]:
    lessons = status["lessons"]
    for label, count in lessons.items():
        if not count:
            yield f"no {label} has been taught yet: run `deciban learn {label} PATH`"
    if status["model"] == "bayes" and max(lessons.values()) > _LOPSIDED * min(lessons.values()) > 0:
        yield "model bayes tilts when the classes differ in size: even them out, or use corrected"
    if trainer.failure:
        yield f"lessons cannot be stored: {trainer.failure}"
    yield from traffic_warnings(trainer.counters)
    if status["replication"] and status["replication"]["error"]:
        yield f"replication: {status['replication']['error']}"
