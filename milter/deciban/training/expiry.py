"""Lets the oldest lessons go, when there are too many or they are too old."""

from array import array
from collections import defaultdict

from deciban.core.events import DAY, TOMBSTONE, Entry, Erasure, Teaching
from deciban.core.expiry import Group, expiry_cutoffs, group_of
from deciban.core.lessons import opinions_of
from deciban.monitoring import counters
from deciban.monitoring.log import log
from deciban.store.log import BUCKETS
from deciban.training.backups import keep_backup
from deciban.training.pacing import Pacer
from deciban.training.trainer import Trainer

# A host that was away for longer brings back the lessons that were forgotten meanwhile.
_TOMBSTONE_DAYS = 90


async def expire_lessons(trainer: Trainer) -> None:
    settings, hosts = trainer.settings, frozenset(trainer.log.hosts)
    times: dict[Group, array[int]] = defaultdict(lambda: array("q"))
    overriding: list[tuple[Teaching, int]] = []
    async for history in trainer.read.all_histories():
        for teaching in history:
            times[group_of(teaching)].append(teaching.time)
        if len(history) > len(opinions := opinions_of(history)):
            # A teaching that was renewed can be older than one that it overrides.
            newest = {t.teacher.user: t.time for t in sorted(history, key=lambda t: t.time)}
            overriding += ((t, newest[t.teacher.user]) for t in opinions)
    days = settings.max_lesson_days
    oldest_allowed = trainer.clock.now() - int(days * DAY) if days else 0
    ordered = {group: sorted(own) for group, own in times.items()}
    cutoffs = expiry_cutoffs(ordered, settings.max_lessons, oldest_allowed)
    if not cutoffs:
        return
    # Else the label that a lesson overwrote would come back when it expires.
    narrow = {
        (t.digest, t.teacher.user): Erasure(
            trainer.log.new_stamp(), t.digest, until=until, user=t.teacher.user
        )
        for t, until in overriding
        if t.time <= cutoffs.get(group_of(t), -1)
    }
    wide = {
        group: Erasure(trainer.log.new_stamp(), hosts=hosts, until=until, **group._asdict())
        for group, until in cutoffs.items()
    }

    def expires(event: Teaching | Entry) -> bool:
        if isinstance(event, Entry):
            return False
        erasures = (wide.get(group_of(event)), narrow.get((event.digest, event.teacher.user)))
        return any(erasure and erasure.voids(event) for erasure in erasures)

    backup = await keep_backup(trainer, "before-expiry", expires)
    before = trainer.log.teachings
    # The wide ones go first, since the other hosts back up only what those take.
    for erasure in (*wide.values(), *narrow.values()):
        trainer.apply_unlearned(erasure)
    expired = before - trainer.log.teachings
    trainer.batch.commit()
    trainer.progress.expired += expired
    trainer.count(counters.EXPIRED, expired)
    log(f"expired {expired} lessons; they are in {backup}")


async def expire_tombstones(trainer: Trainer) -> None:
    """By an event, so that every host of a group drops the same ones."""
    until = trainer.clock.now() - _TOMBSTONE_DAYS * DAY
    sweep = Erasure(trainer.log.new_stamp(), until=until, kinds=frozenset({TOMBSTONE}))
    pacer = Pacer()
    for bucket in range(BUCKETS):
        if any(sweep.voids(event) for event in trainer.read.events(bucket) if any(event.digest)):
            trainer.apply(sweep)
            return
        await pacer.give_way()
