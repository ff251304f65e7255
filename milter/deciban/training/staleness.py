"""Whether the model needs a rebuild, and how soon. No other code decides that."""

import math
import time

from deciban.core.events import Entry, Erasure, Event
from deciban.core.users.admission import BARRED
from deciban.store.log import Outcome
from deciban.store.progress import Progress

_AFTER_FORGET_SECONDS = 2
_AFTER_RELABEL_SECONDS = 3600
_AFTER_FAILURE_SECONDS = 60
# So many of one class in a row, as in a first import, are better learned again among the others.
_LONG_RUN = 200
# Waiting in proportion to the work keeps a run of forgets from taking more than a fifth of a core.
_WAIT_SECONDS_A_LESSON = 0.003


class Staleness:
    """The mark is in `progress`, so it is stored with the event that set it."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._due = 0.0 if progress.stale else math.inf
        self._run = (True, 0)
        """The label of the latest lessons, and how many in a row had it."""

    @property
    def is_stale(self) -> bool:
        return self._progress.stale

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def mark(self, within_seconds: float = 0) -> None:
        self._progress.stale = True
        self._due = min(self._due, time.monotonic() + within_seconds)

    def mark_relabelled(self) -> None:
        self.mark(_AFTER_RELABEL_SECONDS)

    def mark_soon(self, lessons: int) -> None:
        self.mark(_AFTER_FORGET_SECONDS + lessons * _WAIT_SECONDS_A_LESSON)

    def follow(self, event: Event, outcome: Outcome, approximate: bool, lessons: int) -> None:
        """`approximate` says that the model could not take the event's change exactly."""
        change = outcome.change
        if outcome.wholesale or (outcome.new and isinstance(event, Entry) and event.kind == BARRED):
            self.mark()
        elif approximate and isinstance(event, Erasure):
            self.mark_soon(lessons)
        elif approximate:
            self.mark_relabelled()
        elif change and change.after and not change.before:
            spam, (last, length) = change.after.opinions[-1].spam, self._run
            self._run = (spam, length + 1 if spam == last else 1)
            if self._run[1] % _LONG_RUN == 0:
                self.mark_relabelled()

    def rebuild_began(self) -> None:
        self._due = math.inf

    def rebuild_ended(self) -> None:
        """The model stays stale if something marked it while the rebuild ran."""
        self._progress.stale = self._due < math.inf

    def rebuild_failed(self) -> None:
        self._due = math.inf
        self.mark(_AFTER_FAILURE_SECONDS)
