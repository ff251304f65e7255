"""Makes the model anew from the surviving lessons, while the old one goes on working."""

import asyncio
import math
import time
from collections import deque

from deciban.core.classifier import Classifier, Taught
from deciban.core.delivery import Delivery
from deciban.core.events import Erasure, Event
from deciban.core.lessons import canonical_order
from deciban.errors import StorageError
from deciban.monitoring.log import log
from deciban.store.copies import unpack
from deciban.store.log import Change, Outcome
from deciban.training.pacing import Pacer
from deciban.training.trainer import Trainer, follow

_AFTER_FORGET_SECONDS = 2
_AFTER_RELABEL_SECONDS = 3600
# So many of one class in a row, as in a first import, are better learned again among the others.
_LONG_RUN = 200
_AFTER_FAILURE_SECONDS = 60
# Waiting in proportion to the work keeps a run of forgets from taking more than a fifth of a core.
_WAIT_SECONDS_A_LESSON = 0.003


class _Journal:
    """What happens to the lessons during a rebuild."""

    def __init__(self) -> None:
        self.changes: deque[Change] = deque()
        self.displaced: dict[bytes, bytes] = {}
        """The copies, by stamp, of lessons that may have left the log since."""
        self.broken = False


class Rebuilder:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._lock = asyncio.Lock()
        self._journal: _Journal | None = None
        self._last_start = -math.inf
        self._run = (True, 0)
        """The label of the latest lessons, and how many in a row had it."""
        self.due = 0.0 if trainer.notes.stale else math.inf
        """When the next one should start, on the monotonic clock."""
        trainer.on_apply.append(self._observe)
        trainer.on_reload.append(self._start_over)

    @property
    def state(self) -> str:
        if self._lock.locked():
            return "running"
        return "scheduled" if self._trainer.notes.stale or self.due < math.inf else "not needed"

    async def rebuild(self) -> None:
        """Returns once a rebuild that began after this call is in force."""
        asked = time.monotonic()
        async with self._lock:
            while self._last_start < asked:
                began = time.monotonic()
                self.due, self._journal = math.inf, _Journal()
                try:
                    if await self._attempt(self._journal):
                        self._last_start = began
                        log(f"rebuilt the model in {time.monotonic() - began:.1f} s")
                except StorageError:
                    self.due = time.monotonic() + _AFTER_FAILURE_SECONDS
                    raise
                finally:
                    self._journal = None

    async def _attempt(self, journal: _Journal) -> bool:
        trainer, pacer = self._trainer, Pacer()
        classifier = Classifier(trainer.model)
        with trainer.reading() as txn:
            lessons = {lesson.digest: lesson for lesson in trainer.log.lessons(txn)}
        for digest in canonical_order(lessons.values()):
            stamp = lessons[digest].stamp
            with trainer.reading() as txn:
                copy = journal.displaced.get(stamp) or trainer.log.copy(txn, stamp)
            features = trainer.model.features(Delivery(unpack(copy)))
            classifier.change(None, Taught(features, (lessons[digest],)))
            await pacer.breathe()
            if journal.broken:
                return False
        while journal.changes and not journal.broken:
            follow(classifier, journal.changes.popleft())
            await pacer.breathe()
        if not journal.broken:
            trainer.adopt(classifier, stale=bool(journal.displaced))
        return not journal.broken

    def _observe(self, event: Event, outcome: Outcome) -> None:
        change = outcome.change
        if change is None:
            if outcome.wholesale:
                self._start_over()
                self.due = 0.0
            return
        if change.before:
            lessons = sum(self._trainer.log.counts.values())
            soon = _AFTER_FORGET_SECONDS + lessons * _WAIT_SECONDS_A_LESSON
            wait = soon if isinstance(event, Erasure) else _AFTER_RELABEL_SECONDS
            self.due = min(self.due, time.monotonic() + wait)
        elif change.after:
            spam, (last, length) = change.after.teaching.spam, self._run
            self._run = (spam, length + 1 if spam == last else 1)
            if self._run[1] % _LONG_RUN == 0:
                self.due = min(self.due, time.monotonic() + _AFTER_RELABEL_SECONDS)
        if self._journal:
            self._journal.changes.append(change)
            if change.before:
                self._journal.displaced[change.before.teaching.stamp] = change.before.copy

    def _start_over(self) -> None:
        if self._journal:
            self._journal.broken = True
