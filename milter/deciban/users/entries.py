"""Makes entries, and lets go of those that traffic has made when they are old or too many."""

import time
from array import array
from collections import defaultdict

from deciban.core.entries import Fact
from deciban.core.events import DAY, Entry, Erasure, Teacher, entry_digest
from deciban.core.users.correspondents import CORRESPONDENT, DOMAIN, LIKENESS, SENT
from deciban.core.users.people import ALIAS, HOME
from deciban.training.trainer import Trainer
from deciban.training.upkeep import every

# The days that an entry lasts after its last use. An address stays a user's for good.
_DAYS = {SENT: 60, CORRESPONDENT: 730, DOMAIN: 730, LIKENESS: 730, ALIAS: 0, HOME: 0}
MOST_OF_A_KIND = 500_000
# An erasure reads the whole log, so it waits until it has this much to do.
_SLACK_DAYS, _FILL_AFTER_EXPIRY = 7, 0.9
_SECONDS_BETWEEN_CHECKS = 6 * 3600


def value_of(trainer: Trainer, fact: Fact) -> str:
    """The value that this entry has now."""
    with trainer.entries() as entries:
        return entries.get(fact.kind, fact.name, fact.user)


def put(trainer: Trainer, fact: Fact, maker: Teacher, always: bool = False) -> bool:
    """Whether it is news. With `always` it is recorded anyway, to prevail over other hosts."""
    news = value_of(trainer, fact) != fact.value
    if news or always:
        kind, name, value, user = fact
        stamp, teacher = trainer.log.new_stamp(), Teacher(maker.uid, maker.account, user)
        digest = entry_digest(kind, name, user)
        trainer.apply(Entry(stamp, digest, kind, name, value, time.time_ns(), teacher))
    return news


async def keep_entries_bounded(trainer: Trainer) -> None:
    async def expire_old_entries() -> None:
        await expire_entries(trainer)

    await every(_SECONDS_BETWEEN_CHECKS, expire_old_entries)


async def expire_entries(trainer: Trainer) -> None:
    hosts, now = frozenset(trainer.log.hosts), trainer.clock.now()
    times: dict[str, array[int]] = defaultdict(lambda: array("q"))
    async for entry in trainer.read.all_entries():
        if entry.kind in _DAYS:
            times[entry.kind].append(entry.time)
    for kind, own in times.items():
        until = 0
        if _DAYS[kind] and min(own) < now - (_DAYS[kind] + _SLACK_DAYS) * DAY:
            until = now - _DAYS[kind] * DAY
        if len(own) > MOST_OF_A_KIND:
            until = max(until, sorted(own)[-int(MOST_OF_A_KIND * _FILL_AFTER_EXPIRY) - 1])
        if until:
            stamp = trainer.log.new_stamp()
            trainer.apply(Erasure(stamp, hosts=hosts, until=until, kinds=frozenset({kind})))
