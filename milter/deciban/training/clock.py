"""The time by which lessons and backups grow old. A wrong system clock cannot make it leap."""

import time

from deciban.core.events import DAY
from deciban.store.progress import Progress

# The daemon may really have been down for long. This clock then catches up at twice the speed.
_MOST_AT_A_START = DAY
_SPEED = 2


class SteadyClock:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._read_at = time.monotonic_ns()
        now = time.time_ns()
        self._now = min(now, (progress.clock or now) + _MOST_AT_A_START)
        progress.clock = max(self._now, progress.clock or 0)

    def now(self) -> int:
        """In nanoseconds, and never ahead of the system clock."""
        elapsed = time.monotonic_ns() - self._read_at
        self._read_at += elapsed
        # The stored reading never goes back, so a clock that was wrongly early leaves no lag.
        latest = max(self._now + _SPEED * elapsed, self._progress.clock or 0)
        self._now = min(time.time_ns(), latest)
        self._progress.clock = max(self._now, self._progress.clock or 0)
        return self._now
