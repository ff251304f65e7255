"""Numbers that the processes share, in memory that outlives any one of them.

Each process writes only its own row, so none needs a lock.
"""

import mmap
import time
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from deciban.core.model.prior import EVIDENCE_BINS

SCORE_BOUNDS = (-60, -40, -30, -20, -10, -5, 0, 5, 10, 15, 20, 25, 30, 40, 60)
SECONDS_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)

_cells = 0


def _cell() -> int:
    global _cells
    _cells += 1
    return _cells - 1


def _cells_for(keys: Iterable[str]) -> dict[str, int]:
    return {key: _cell() for key in keys}


HEARTBEAT = _cell()
ORDERS_DONE = _cell()
PRIOR_DB = _cell()
FILE_NUMBER = _cell()
CAPPED = _cell()
EXPIRED = _cell()
PROBES = _cell()
HISTORY_DROPPED = _cell()
SCORE_SUM = _cell()
SECONDS_SUM = _cell()
MESSAGES = _cells_for(("spam", "unsure", "ham", "skipped", "deferred", "error"))
SKIPPED = _cells_for(("authenticated", "trusted"))
ACTIONS = _cells_for(("quarantine", "reject"))
LESSONS = _cells_for(("spam", "ham"))
CORRECTIONS = _cells_for(("spam", "ham"))
ERRORS = _cells_for(
    ("scoring", "storage", "control", "spamd", "replication", "reload", "log", "history", "rebuild")
)
RESTARTS = _cells_for(("worker", "trainer"))
SCORES = [_cell() for _ in range(len(SCORE_BOUNDS) + 1)]
SECONDS = [_cell() for _ in range(len(SECONDS_BOUNDS) + 1)]
EVIDENCE = [_cell() for _ in range(EVIDENCE_BINS)]

Row: TypeAlias = "memoryview[float]"


class Counters:
    """Made before the fork."""

    def __init__(self, workers: int) -> None:
        self.started = time.monotonic()
        self._memory = memoryview(mmap.mmap(-1, 8 * _cells * (2 + workers))).cast("d")
        self.supervisor, self.trainer, *self.workers = (
            self._memory[start : start + _cells] for start in range(0, len(self._memory), _cells)
        )

    def totals(self) -> list[float]:
        """Each cell, summed over the processes."""
        totals: list[float] = np.asarray(self._memory).reshape(-1, _cells).sum(axis=0).tolist()
        return totals

    def live_workers(self) -> int:
        """The supervisor clears the heartbeat of a worker that has died."""
        return sum(row[HEARTBEAT] > 0 for row in self.workers)
