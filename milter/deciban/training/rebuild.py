"""Makes the model anew from the surviving lessons, while the old one goes on working."""

import asyncio
import ctypes
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from deciban.core.classifier import Classifier, Taught
from deciban.core.lessons import Opinions, canonical_order, opinions_of
from deciban.core.model.interface import Model
from deciban.core.model.registry import MODELS
from deciban.errors import DecibanError
from deciban.monitoring import counters
from deciban.monitoring.log import describe, log
from deciban.store.log import Change, Lesson
from deciban.training.pacing import Pacer
from deciban.training.trainer import Applied, Trainer

RebuildState = Literal["running", "scheduled", "not needed"]


class _Snapshot:
    """The lessons as they were when a rebuild began, and the changes to them since."""

    def __init__(self, trainer: Trainer, model: Model) -> None:
        self._read, self._taught, self._model = trainer.read_committed, trainer.taught, model
        self._order = list(canonical_order(self._read.lessons()))
        self._originals: dict[bytes, Lesson | None] = {}
        self.changes: deque[Change] = deque()
        self.lost = False
        """True after more changes than were listed."""

    def follow(self, batch: Sequence[Applied]) -> None:
        for _, outcome, _ in batch:
            self.lost |= outcome.wholesale
            if change := outcome.change:
                self.changes.append(change)
                self._originals.setdefault(change.digest, change.before)

    def __iter__(self) -> Iterator[Opinions]:
        for digest in self._order:
            if self.lost:
                return
            original = self._originals.get(digest)
            yield original.opinions if original else opinions_of(self._read.history(digest))

    def taught(self, opinions: Opinions) -> Taught | None:
        lesson = self._originals.get(opinions[-1].digest)
        lesson = lesson or Lesson(opinions, self._read.packed(opinions[-1]))
        return None if self.lost else self._taught.read(self._model, lesson)


class Rebuilder:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._lock = asyncio.Lock()
        self._snapshot: _Snapshot | None = None
        self._last_start = -math.inf
        self.failure: str | None = None
        """Why the last rebuild failed, until one succeeds."""
        trainer.subscribe(self._follow)

    @property
    def state(self) -> RebuildState:
        if self._lock.locked():
            return "running"
        return "scheduled" if self._trainer.staleness.is_stale else "not needed"

    async def rebuild_if_due(self) -> None:
        if self._trainer.staleness.is_due and not self._lock.locked():
            # A failure has been logged, and has set the time of the next attempt.
            with suppress(DecibanError):
                await self.rebuild()

    async def rebuild(self) -> None:
        """Returns once a rebuild that began after this call is in force."""
        asked = time.monotonic()
        async with self._lock:
            while self._last_start < asked:
                began = time.monotonic()
                try:
                    if await self._attempt():
                        self._last_start, self.failure = began, None
                        log(f"rebuilt the model in {time.monotonic() - began:.1f} s")
                except Exception as error:
                    raise self._failed(error) from None
                finally:
                    self._snapshot = None
                    _return_free_memory()

    async def _attempt(self) -> bool:
        trainer, pacer = self._trainer, Pacer()
        classifier = Classifier(MODELS[trainer.settings.model])
        trainer.batch.commit()
        trainer.staleness.rebuild_began()
        self._snapshot = snapshot = _Snapshot(trainer, classifier.model)
        for _ in classifier.rebuild(snapshot, trainer.is_barred):
            await pacer.give_way()
        while not snapshot.lost:
            if snapshot.changes:
                if trainer.taught.follow(classifier, snapshot.changes.popleft()):
                    trainer.staleness.mark_relabelled()
                await pacer.give_way()
            elif trainer.batch.committed:
                trainer.batch.commit()
            else:
                damaged = trainer.progress.damaged
                damaged -= {digest for digest in damaged if not trainer.read.history(digest)}
                trainer.adopt(classifier)
                return True
        return False

    def _failed(self, error: Exception) -> DecibanError:
        trainer = self._trainer
        self.failure = str(error) if isinstance(error, DecibanError) else describe(error)
        trainer.staleness.rebuild_failed()
        trainer.count(counters.ERRORS["rebuild"])
        log(f"error: the rebuild failed, and will be tried again: {self.failure}")
        if isinstance(error, DecibanError):
            return error
        return DecibanError(f"the rebuild failed: {self.failure}")

    def _follow(self, batch: Sequence[Applied]) -> None:
        if self._snapshot:
            self._snapshot.follow(batch)


def _return_free_memory() -> None:
    """glibc would keep what the old model and the reading of the lessons have used."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
