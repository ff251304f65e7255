"""Whether it is working, in one reply."""

import shutil
import time
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from deciban.core.events import Label
from deciban.core.model.interface import LESSONS_WANTED
from deciban.history.history import History
from deciban.monitoring import counters
from deciban.monitoring.warnings import traffic_warnings
from deciban.replies import Reply
from deciban.store.database import FORMAT
from deciban.training.rebuild import Rebuilder, RebuildState
from deciban.training.trainer import Trainer

_LOPSIDED = 1.25
_DAMAGED_NAMED = 3
_USERS_NAMED = 5


class GroupStatus(Struct):
    connected: bool
    halted: bool
    lag_seconds: float
    queued: int
    peers: int
    error: str | None


class Status(Reply):
    lessons: dict[Label, int]
    lessons_wanted: int
    damaged_lessons: int
    model: str
    model_ready: bool
    prior: float | str
    prior_db: float
    unsure_db: float
    spam_db: float
    quarantine_db: float | Literal["off"]
    reject_db: float | Literal["off"]
    header_prefix: str
    milter: str
    metrics: str
    workers: int
    uptime_seconds: float
    messages: dict[str, int]
    corrections: dict[str, int]
    errors: dict[str, int]
    rebuild: RebuildState
    format: int
    database_bytes: int
    disk_free_bytes: int
    storage_failing: bool
    max_lessons: int
    max_lesson_days: float
    expired_lessons: int
    history_days: float
    history_bytes: int
    history_dropped: int
    contradicted_users: dict[str, int]
    """How many lessons of each the site's model holds back."""
    replication: GroupStatus | None
    warnings: list[str]


def status_of(
    trainer: Trainer, rebuilder: Rebuilder, history: History, group: GroupStatus | None
) -> Status:
    """Reads no transaction, so the thread that serves the metrics may call it."""
    settings, totals = trainer.settings, trainer.counters.totals()

    def counted(cells: dict[str, int]) -> dict[str, int]:
        return {name: int(totals[cell]) for name, cell in cells.items()}

    status = Status(
        lessons=trainer.lesson_counts(),
        lessons_wanted=LESSONS_WANTED,
        damaged_lessons=len(trainer.progress.damaged),
        model=settings.model,
        model_ready=trainer.can_judge,
        prior=settings.prior,
        prior_db=trainer.prior_db,
        unsure_db=settings.unsure_db,
        spam_db=settings.spam_db,
        quarantine_db=settings.quarantine_db,
        reject_db=settings.reject_db,
        header_prefix=settings.header_prefix,
        milter=settings.milter,
        metrics=settings.metrics,
        workers=trainer.counters.live_workers(),
        uptime_seconds=time.monotonic() - trainer.counters.started,
        messages=counted(counters.MESSAGES),
        corrections=counted(counters.CORRECTIONS),
        errors=counted(counters.ERRORS),
        rebuild=rebuilder.state,
        format=FORMAT,
        database_bytes=trainer.database.size(),
        disk_free_bytes=shutil.disk_usage(settings.state).free,
        storage_failing=trainer.failure is not None,
        max_lessons=settings.max_lessons,
        max_lesson_days=settings.max_lesson_days,
        expired_lessons=trainer.progress.expired,
        history_days=settings.history_hours / 24,
        history_bytes=history.size(),
        history_dropped=int(totals[counters.HISTORY_DROPPED]),
        contradicted_users=trainer.classifier.contradicted.named(time.time_ns()),
        replication=group,
        warnings=[],
    )
    status.warnings += _warnings(status, trainer, rebuilder)
    return status


def _warnings(status: Status, trainer: Trainer, rebuilder: Rebuilder) -> Iterator[str]:
    lessons = status.lessons
    if not status.model_ready:
        yield "there is no model to score with until it is rebuilt, so mail is deferred"
    if rebuilder.failure:
        yield f"the rebuild failed, and will be tried again: {rebuilder.failure}"
    for label, count in lessons.items():
        if not count:
            yield f"no {label} has been taught yet: run `deciban learn {label} PATH`"
    if status.model == "bayes" and max(lessons.values()) > _LOPSIDED * min(lessons.values()) > 0:
        yield "model bayes tilts when the classes differ in size: even them out, or use corrected"
    if trainer.failure:
        yield f"lessons cannot be stored: {trainer.failure}"
    if damaged := sorted(trainer.progress.damaged):
        yield (
            f"{len(damaged)} lessons are damaged and skipped: teach them again, or run "
            f"`deciban forget --digest` on {' '.join(d.hex() for d in damaged[:_DAMAGED_NAMED])}"
        )
    for user, count in list(status.contradicted_users.items())[:_USERS_NAMED]:
        yield (
            f"the rest contradict {count:,} lessons of {user}, which count for that user alone: "
            "see `deciban lessons --by`, then `deciban rollback --by` or `deciban bar`"
        )
    if status.history_dropped:
        yield f"{status.history_dropped} messages are missing from the history: see the log"
    yield from traffic_warnings(trainer.counters)
    if status.replication and status.replication.error:
        yield f"replication: {status.replication.error}"
