"""The trainer's chores, each in a loop of its own so that a long one delays no other."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from deciban.core.events import NANOSECONDS
from deciban.core.model.prior import can_judge_traffic
from deciban.errors import DecibanError
from deciban.history.history import History
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.store.backup_files import prune_by_age
from deciban.training.compaction import compact
from deciban.training.expiry import expire_lessons, expire_tombstones
from deciban.training.pacing import next_beat
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Applied, Trainer

_AFTER_FAILURE_SECONDS = 60
_AGE_CHECK_SECONDS = 6 * 3600


class Upkeep:
    def __init__(self, trainer: Trainer, rebuilder: Rebuilder, history: History) -> None:
        self._trainer, self._rebuilder, self._history = trainer, rebuilder, history
        self._observed = self._evidence_counts()
        self._unsaved = False
        self._age_checked = (0.0, 0.0)
        trainer.subscribe(self._drop_forgotten_text)

    async def run(self) -> None:
        await asyncio.gather(
            every(0.25, self._rebuilder.rebuild_if_due),
            every(0.25, self._fill_history),
            every(1, self._follow_traffic),
            every(1, self._expire_when_due),
            every(1, self._compact_when_due),
            every(10, self._free_dead_readers),
            every(60, self.save_progress),
            every(60, self._sweep_history),
            every(3600, self._let_the_old_go),
        )

    async def save_progress(self) -> None:
        if self._unsaved:
            self._unsaved = False
            self._trainer.save()

    async def _follow_traffic(self) -> None:
        trainer, counts = self._trainer, self._evidence_counts()
        fresh, self._observed = np.subtract(counts, self._observed), counts
        if fresh.any() and can_judge_traffic(*trainer.log.counts.values()):
            trainer.progress.traffic.observe(fresh)
            trainer.publish_prior()
            self._unsaved = True

    async def _fill_history(self) -> None:
        self._history.catch_up_when_due()

    def _evidence_counts(self) -> list[float]:
        totals = self._trainer.counters.totals()
        return [totals[cell] for cell in counters.EVIDENCE]

    async def _free_dead_readers(self) -> None:
        self._trainer.database.free_dead_readers()

    async def _expire_when_due(self) -> None:
        settings, now = self._trainer.settings, time.monotonic()
        days, (checked_days, checked) = settings.max_lesson_days, self._age_checked
        age_due = days and (days != checked_days or now - checked > _AGE_CHECK_SECONDS)
        if age_due or self._trainer.log.teachings > settings.max_lessons:
            # A host that has missed an erasure would count lessons that are gone.
            if self._trainer.group and await self._trainer.group.lag(exact=True):
                return
            await expire_lessons(self._trainer)
            self._age_checked = (days, now)

    async def _compact_when_due(self) -> None:
        erased_at, hours = self._trainer.progress.erased_at, self._trainer.settings.compact_hours
        if erased_at is not None and abs(time.time() - erased_at) >= hours * 3600:
            await compact(self._trainer, self._rebuilder)

    async def _sweep_history(self) -> None:
        self._history.sweep()

    async def _let_the_old_go(self) -> None:
        trainer = self._trainer
        now = trainer.clock.now() / NANOSECONDS
        prune_by_age(trainer.settings.state, trainer.settings.keep_backup_days, now)
        await expire_tombstones(trainer)
        self._unsaved = True

    def _drop_forgotten_text(self, batch: Sequence[Applied]) -> None:
        for event, outcome, _ in batch:
            if outcome.change and outcome.change.after is None:
                self._history.drop_text(event.digest)


async def every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Exception as error:
            reason = error if isinstance(error, DecibanError | OSError) else describe(error)
            log(f"error: {chore.__name__.strip('_').replace('_', ' ')}: {reason}")
            await asyncio.sleep(_AFTER_FAILURE_SECONDS)
        await next_beat(seconds)
