"""Lets the oldest lessons go, when there are too many or they are too old."""

import time
from array import array

from deciban.core.events import DAY, Erasure, Teaching
from deciban.core.expiry import expiry_cutoffs
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.training.pacing import all_histories
from deciban.training.trainer import Trainer


async def expire(trainer: Trainer) -> None:
    settings = trainer.settings
    hosts = frozenset(trainer.log.hosts)
    times = {True: array("q"), False: array("q")}
    relabelled: list[Teaching] = []
    async for history in all_histories(trainer):
        lesson = history[-1]
        times[lesson.spam].append(lesson.time)
        if len(history) > 1:
            relabelled.append(lesson)
    days = settings.max_lesson_days
    oldest_allowed = time.time_ns() - int(days * DAY) if days else 0
    ordered = {spam: sorted(own) for spam, own in times.items()}
    cutoffs = expiry_cutoffs(ordered, settings.max_lessons, oldest_allowed)
    if not cutoffs:
        return
    before = sum(trainer.log.counts.values())
    # Else the label that a lesson overwrote would come back when it expires.
    for lesson in relabelled:
        if lesson.time <= cutoffs.get(lesson.spam, -1):
            trainer.apply(Erasure(trainer.log.new_stamp(), lesson.digest, until=lesson.time))
    for spam, until in cutoffs.items():
        trainer.apply(Erasure(trainer.log.new_stamp(), hosts=hosts, until=until, spam=spam))
    expired = before - sum(trainer.log.counts.values())
    trainer.notes.expired += expired
    trainer.commit()
    trainer.count(counters.EXPIRED, expired)
    log(f"expired {expired} lessons")
