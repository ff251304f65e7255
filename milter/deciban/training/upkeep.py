"""The trainer's chores, each in a loop of its own so that a long one delays no other."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import numpy as np

from deciban.core.events import Event
from deciban.core.model.prior import can_judge_traffic
from deciban.errors import DecibanError
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.store.log import Outcome
from deciban.store.recent import RecentMail
from deciban.training.compaction import compact
from deciban.training.expiry import expire
from deciban.training.rebuild import Rebuilder
from deciban.training.trainer import Trainer

_AFTER_FAILURE_SECONDS = 60
_AGE_CHECK_SECONDS = 6 * 3600


class Upkeep:
    def __init__(self, trainer: Trainer, rebuilder: Rebuilder) -> None:
        self._trainer = trainer
        self._rebuilder = rebuilder
        self._observed = self._evidence_counts()
        self._prior_unsaved = False
        self._age_checked = (0.0, 0.0)
        self._recent = RecentMail(trainer.settings.state)
        trainer.on_apply.append(self._drop_recent_copy)

    async def run(self) -> None:
        await asyncio.gather(
            _every(0.25, self._rebuild_when_due),
            _every(0.25, self._follow_traffic),
            _every(1, self._tidy),
            _every(1, self._expire_when_due),
            _every(1, self._compact_when_due),
            _every(60, self.save_prior),
            _every(60, self._sweep_recent_mail),
        )

    async def save_prior(self) -> None:
        if self._prior_unsaved:
            self._prior_unsaved = False
            self._trainer.save_notes()

    async def _rebuild_when_due(self) -> None:
        if time.monotonic() >= self._rebuilder.due:
            await self._rebuilder.rebuild()

    async def _follow_traffic(self) -> None:
        trainer, counts = self._trainer, self._evidence_counts()
        fresh, self._observed = np.subtract(counts, self._observed), counts
        if fresh.any() and can_judge_traffic(*trainer.log.counts.values()):
            trainer.traffic.observe(fresh)
            trainer.publish_prior()
            self._prior_unsaved = True

    def _evidence_counts(self) -> list[float]:
        totals = self._trainer.counters.totals()
        return [totals[cell] for cell in counters.EVIDENCE]

    async def _tidy(self) -> None:
        try:
            # An open batch is left to fill, since an import pays for each commit with a new table.
            if self._trainer.committed:
                await asyncio.shield(self._trainer.committed)
            self._trainer.release_memory()
        except DecibanError:
            return  # The batch that failed has told its clients.
        self._trainer.database.free_dead_readers()

    async def _expire_when_due(self) -> None:
        settings, now = self._trainer.settings, time.monotonic()
        days, (checked_days, checked) = settings.max_lesson_days, self._age_checked
        age_due = days and (days != checked_days or now - checked > _AGE_CHECK_SECONDS)
        if age_due or sum(self._trainer.log.counts.values()) > settings.max_lessons:
            await expire(self._trainer)
            self._age_checked = (days, now)

    async def _compact_when_due(self) -> None:
        erased_at, hours = self._trainer.notes.erased_at, self._trainer.settings.compact_hours
        if erased_at is not None and time.time() >= erased_at + hours * 3600:
            await compact(self._trainer, self._rebuilder)

    async def _sweep_recent_mail(self) -> None:
        settings, sweep = self._trainer.settings, self._recent.sweep
        await asyncio.to_thread(sweep, settings.keep_recent_hours, settings.keep_recent_mb << 20)

    def _drop_recent_copy(self, event: Event, outcome: Outcome) -> None:
        if outcome.change and outcome.change.after is None:
            self._recent.drop(event.digest)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Exception as error:
            reason = error if isinstance(error, DecibanError | OSError) else describe(error)
            log(f"error: {chore.__name__.strip('_').replace('_', ' ')}: {reason}")
            await asyncio.sleep(_AFTER_FAILURE_SECONDS)
        await asyncio.sleep(seconds)
