"""The names of the users whose lessons the rest contradict most, for `status` and the alert."""

from heapq import nsmallest

import msgspec
import numpy as np

from deciban.core.events import DAY, Teaching
from deciban.core.model.table import Table

CONTRADICTED_TABLE = "contradicted-1"

_ROWS = 4096
_MOST_USERS = 100
_LONGEST_NAME = 128
# Somebody who tidies away a few newsletters is no cause for an alert.
_LESSONS_TO_NAME = 30
_DAYS_NAMED = 7


class Contradicted:
    """Kept as MessagePack in a table's bytes, so that it is stored and rebuilt with the model."""

    def __init__(self, table: Table | None = None) -> None:
        self._table = table or Table(_ROWS)
        size = int(self._table.rows[0, 0])
        packed = self._table.rows[1:].tobytes()[:size]
        self._users: dict[str, tuple[int, int]] = (
            msgspec.msgpack.decode(packed, type=dict[str, tuple[int, int]]) if size else {}
        )
        self._changed = False

    def count(self, teaching: Teaching, step: int) -> int:
        """For a lesson that a run holds back. Returns how many such its user has."""
        user = teaching.teacher.user[:_LONGEST_NAME]
        lessons, latest = self._users.pop(user, (0, 0))
        if lessons + step > 0:
            self._users[user] = (lessons + step, max(latest, teaching.time))
        self._changed = True
        return lessons + step

    def named(self, now: int) -> dict[str, int]:
        """How many of each one's lessons are held back, the most first."""
        return {
            user: lessons
            for user, (lessons, latest) in self._worst(now).items()
            if lessons >= _LESSONS_TO_NAME and latest > now - _DAYS_NAMED * DAY
        }

    def table(self) -> Table:
        if self._changed:
            newest = max((latest for _, latest in self._users.values()), default=0)
            packed = msgspec.msgpack.encode(self._worst(newest))
            rows = np.zeros_like(self._table.rows)
            rows[0, 0] = len(packed)
            rows[1:].reshape(-1).view(np.uint8)[: len(packed)] = np.frombuffer(packed, np.uint8)
            self._table.touch(np.flatnonzero((rows != self._table.rows).any(1)).astype(np.uint32))
            self._table.rows[:] = rows
            self._changed = False
        return self._table

    def _worst(self, now: int) -> dict[str, tuple[int, int]]:
        # A copy, because the thread that serves the metrics comes here too.
        users = self._users.copy()

        def rank(user: str) -> tuple[bool, int, str]:
            lessons, latest = users[user]
            return latest <= now - _DAYS_NAMED * DAY, -lessons, user

        return {user: users[user] for user in nsmallest(_MOST_USERS, users, key=rank)}
